//! A client or a server written by hand from docs/protocol.md, which can send what the API would not.

use bytes::Bytes;
use farcall::{AnyId, Client, ClientOptions, Limits, sim::Net};
use farcall_core::internal::link::{CloseCause, ConnId, Link, LinkEvent};
use farcall_transport::sim::SimLink;

pub(crate) use crate::framing::{batch, varint, with_length};
use crate::rig::Rig;

const CONN: ConnId = ConnId(0);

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

/// The frames that make an object of a type appear, with its number as its handle.
pub(crate) fn appear(number: u64, type_name: &str, fields: &[u8]) -> Vec<u8> {
    let of = farcall::schema().types().iter().position(|of| of.name == type_name).unwrap() as u64;
    [&[4, number, 0, 5, number, number, of].map(varint).concat(), fields, &[0]].concat()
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

    /// Listens, and greets a new client with `greeting`.
    pub(crate) fn greet(net: &Net, options: ClientOptions, greeting: &[u8]) -> (Self, Client) {
        let mut raw = Self { link: net.network().listen(&Limits::default()), received: Vec::new(), closed: None };
        let mut client = net.client_with(options).unwrap();
        client.insert_state(crate::game::Log::default());
        client.poll();
        raw.poll();
        raw.send(greeting);
        client.poll();
        (raw, client)
    }

    /// Like `greet`, but with the welcome of a server that has the same build and the origin 0.
    pub(crate) fn welcome(net: &Net, options: ClientOptions) -> (Self, Client) {
        let welcome = serde_json::json!({ "welcome": {
            "peer": 9, "name": "\u{1b}[2J", "origin": 0, "time_us": 0, "message_bytes": 1 << 20, "token": 1,
            "resume_grace_ms": 0, "table": null,
        }});
        Self::greet(net, options, &with_length(&rmp_serde::to_vec_named(&welcome).unwrap()))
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

    /// Receives, and returns whether anything came.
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
