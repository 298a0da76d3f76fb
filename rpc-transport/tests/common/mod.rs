//! A test helper that wraps a link, and collects every event that the link reports.
#![allow(dead_code, reason = "each test file uses a part")]

use std::time::Duration;

use bytes::Bytes;
use farcall_core::internal::link::{ClientLink, CloseCause, ConnId, LANES, Lane, LinkContext, LinkEvent, ServerLink};
use farcall_transport::{QuicLink, sim::SimLink};

pub(crate) const FIRST: ConnId = ConnId(0);

pub(crate) fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}

/// Returns pseudo-random bytes, so that a comparison notices any reordered, missing or repeated data.
pub(crate) fn noise(len: usize) -> Bytes {
    let mut bytes = vec![0; len];
    fastrand::Rng::with_seed(len as u64).fill(&mut bytes);
    bytes.into()
}

/// A link of either kind, which the tests use both as a server and as a client.
pub(crate) trait AnyLink: ServerLink + ClientLink + 'static {
    fn context(&self) -> LinkContext;
}

impl AnyLink for QuicLink {
    fn context(&self) -> LinkContext {
        self.context()
    }
}

impl AnyLink for SimLink {
    fn context(&self) -> LinkContext {
        self.context()
    }
}

pub(crate) struct Side {
    pub(crate) link: Box<dyn AnyLink>,
    pub(crate) opened: Vec<ConnId>,
    pub(crate) lanes: [Vec<u8>; LANES],
    pub(crate) datagrams: Vec<(Bytes, Duration)>,
    pub(crate) closed: Vec<CloseCause>,
}

impl Side {
    pub(crate) fn new(link: impl AnyLink) -> Self {
        Self { link: Box::new(link), opened: vec![], lanes: Default::default(), datagrams: vec![], closed: vec![] }
    }

    pub(crate) fn send(&mut self, lane: Lane, priority: i8, bytes: impl Into<Bytes>) {
        self.link.send(FIRST, lane, priority, bytes.into());
        self.link.commit();
    }

    pub(crate) fn queued(&self) -> usize {
        self.link.backpressure(FIRST).queued_bytes
    }

    pub(crate) fn poll(&mut self) {
        let mut events = Vec::new();
        self.link.context().wake.reset();
        self.link.receive(&mut events);
        for event in events {
            match event {
                LinkEvent::Opened(conn) => self.opened.push(conn),
                LinkEvent::Stream(_, lane, bytes) => self.lanes[usize::from(lane)].extend_from_slice(&bytes),
                LinkEvent::Datagram(_, bytes, arrival) => self.datagrams.push((bytes, arrival)),
                LinkEvent::Closed(_, cause) => self.closed.push(cause),
                LinkEvent::Seeking(_) => unreachable!("only a replay seeks"),
            }
        }
    }

    /// Polls until `done` returns true. Between polls it waits only for the wake signal, so a missed wake-up fails the
    /// test.
    #[track_caller]
    pub(crate) fn until(&mut self, done: impl Fn(&Self) -> bool) {
        let LinkContext { platform, wake: wake_signal } = self.link.context();
        self.poll();
        while !done(self) {
            platform.park(&wake_signal, Duration::from_secs(30));
            assert!(wake_signal.is_notified(), "nothing more came; closed: {:?}", self.closed);
            self.poll();
        }
    }

    #[track_caller]
    pub(crate) fn until_open(&mut self) {
        self.until(|side| !side.opened.is_empty());
    }

    #[track_caller]
    pub(crate) fn until_closed(&mut self) -> CloseCause {
        self.until(|side| !side.closed.is_empty());
        self.closed.remove(0)
    }
}
