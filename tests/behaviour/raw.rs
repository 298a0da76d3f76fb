//! A client written by hand from docs/protocol.md, which can send what the API would not.

use bytes::Bytes;
use farcall::{AnyId, Limits};
use farcall_core::link::{CloseCause, ConnId, Link, LinkEvent};
use farcall_transport::sim::SimLink;

use crate::rig::Rig;

const CONN: ConnId = ConnId(0);

pub(crate) fn varint(mut number: u64) -> Vec<u8> {
    let mut out = Vec::new();
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
    out
}

pub(crate) fn with_length(body: &[u8]) -> Vec<u8> {
    [&varint(body.len() as u64), body].concat()
}

/// A batch of the main log, sent at time 0.
pub(crate) fn batch(frames: &[u8]) -> Vec<u8> {
    with_length(&[&[0], frames].concat())
}

/// The frame of a plain call to an object's first part.
pub(crate) fn call(method: &str, target: impl Into<AnyId>, args: &[u8]) -> Vec<u8> {
    let names = farcall::schema()
        .types()
        .iter()
        .flat_map(|of| of.methods.iter().map(move |method| format!("{}.{}", of.name, method.name)));
    let index = names.into_iter().position(|name| name == method).unwrap() as u64;
    let handle = serde_json::to_value(target.into()).unwrap().as_u64().unwrap() & 0xffff_ffff;
    [&varint(16 + 4 * index)[..], &varint(handle), args].concat()
}

pub(crate) struct Raw {
    link: SimLink,
    /// All that the server has sent on the main log.
    pub(crate) received: Vec<u8>,
    pub(crate) closed: Option<CloseCause>,
}

impl Raw {
    /// Connects, and says nothing.
    pub(crate) fn dial(rig: &mut Rig) -> Self {
        let mut raw = Self { link: rig.net.network().dial(&Limits::default()), received: Vec::new(), closed: None };
        rig.until(|_| raw.poll());
        raw
    }

    /// Joins with an empty hello.
    pub(crate) fn join(rig: &mut Rig) -> Self {
        let mut raw = Self::dial(rig);
        raw.send(&with_length(&[0x80]));
        rig.until(|_| raw.poll());
        raw
    }

    pub(crate) fn send(&mut self, bytes: &[u8]) {
        self.send_on(0, bytes);
    }

    pub(crate) fn send_on(&mut self, lane: u8, bytes: &[u8]) {
        self.link.send(CONN, lane, 0, Bytes::copy_from_slice(bytes));
        self.link.commit();
    }

    pub(crate) fn send_datagram(&mut self, bytes: &[u8]) {
        self.link.send_datagram(CONN, Bytes::copy_from_slice(bytes));
        self.link.commit();
    }

    /// Says whether anything came.
    pub(crate) fn poll(&mut self) -> bool {
        let mut events = Vec::new();
        self.link.receive(&mut events);
        for event in &events {
            match event {
                LinkEvent::Stream(_, 0, bytes) => self.received.extend(bytes),
                LinkEvent::Closed(_, cause) => self.closed = Some(cause.clone()),
                _ => {}
            }
        }
        !events.is_empty()
    }

    pub(crate) fn has_received(&mut self, text: &str) -> bool {
        self.poll();
        self.received.windows(text.len()).any(|window| window == text.as_bytes())
    }
}
