//! A test helper that wraps a link, and collects every event that the link reports.
#![allow(dead_code, reason = "each test file uses a part")]

use std::time::Duration;

use bytes::Bytes;
use farcall_core::link::{CloseCause, ConnId, LANES, Lane, Link, LinkEvent};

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

pub(crate) struct Side {
    pub(crate) link: Box<dyn Link>,
    pub(crate) opened: Vec<ConnId>,
    pub(crate) lanes: [Vec<u8>; LANES],
    pub(crate) datagrams: Vec<(Bytes, Duration)>,
    pub(crate) closed: Vec<CloseCause>,
}

impl Side {
    pub(crate) fn new(link: impl Link + 'static) -> Self {
        Self { link: Box::new(link), opened: vec![], lanes: Default::default(), datagrams: vec![], closed: vec![] }
    }

    pub(crate) fn send(&mut self, lane: Lane, priority: i8, bytes: impl Into<Bytes>) {
        self.link.send(FIRST, lane, priority, bytes.into());
        self.link.commit();
    }

    pub(crate) fn queued(&self) -> usize {
        self.link.pressure(FIRST).queued_bytes
    }

    pub(crate) fn poll(&mut self) {
        let mut events = Vec::new();
        self.link.bell().silence();
        self.link.receive(&mut events);
        for event in events {
            match event {
                LinkEvent::Opened(conn) => self.opened.push(conn),
                LinkEvent::Stream(_, lane, bytes) => self.lanes[usize::from(lane)].extend_from_slice(&bytes),
                LinkEvent::Datagram(_, bytes, arrival) => self.datagrams.push((bytes, arrival)),
                LinkEvent::Closed(_, cause) => self.closed.push(cause),
            }
        }
    }

    /// Polls until `done` returns true. Between polls it waits only for the wake signal, so a missed wake-up fails the
    /// test.
    #[track_caller]
    pub(crate) fn until(&mut self, done: impl Fn(&Self) -> bool) {
        let platform = self.link.platform();
        let wake_signal = self.link.bell();
        self.poll();
        while !done(self) {
            platform.park(&wake_signal, Duration::from_secs(30));
            assert!(wake_signal.has_rung(), "nothing more came; closed: {:?}", self.closed);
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
