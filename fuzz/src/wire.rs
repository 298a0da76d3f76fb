//! Turns the fuzzer's bytes into traffic.

use std::time::Duration;

use bytes::Bytes;
use farcall::{Limits, Schema, prelude::*, sim::Net};
use farcall_core::internal::link::{ConnId, Link};
use farcall_transport::sim::SimLink;

use crate::game::{Grown, Unit};

const CONN: ConnId = ConnId(0);
pub const FRAME: Duration = Duration::from_millis(20);

pub fn with_length(body: &[u8]) -> Bytes {
    let mut out = Vec::new();
    let mut len = body.len();
    while len >= 0x80 {
        out.push(len as u8 | 0x80);
        len >>= 7;
    }
    out.push(len as u8);
    out.extend(body);
    out.into()
}

pub fn send(link: &mut SimLink, bytes: Bytes) {
    link.receive(&mut Vec::new());
    link.send(CONN, 0, 0, bytes);
    link.commit();
}

/// Reads `script` as a list of pieces, each with a kind, a length and bytes. It calls `frame` where the script says
/// that time passes.
pub fn play(link: &mut SimLink, mut script: &[u8], mut frame: impl FnMut()) {
    while let [kind, len, rest @ ..] = script {
        let (piece, rest) = rest.split_at(rest.len().min(usize::from(*len)));
        script = rest;
        let lane = kind >> 4;
        match kind % 8 {
            0..=2 => link.send(CONN, 0, 0, with_length(&[&[lane], piece].concat())),
            3 => link.send(CONN, lane, 0, with_length(piece)),
            4 => link.send(CONN, lane, 0, Bytes::copy_from_slice(piece)),
            5 | 6 => link.send_datagram(CONN, Bytes::copy_from_slice(piece)),
            _ => frame(),
        }
        link.commit();
    }
    frame();
}

/// A client that a hand-driven server has welcomed with this table.
pub fn welcomed(net: &Net, table: Option<&Schema>) -> (SimLink, Client) {
    let mut link = net.network().listen(&Limits::default());
    let mut client = net.client();
    client.on_any::<Grown>(|_, _| {});
    client.on_any::<Lifecycle<Unit>>(|world, heard| drop(world.at(heard.target).relay()));
    let welcome = serde_json::json!({ "welcome": {
        "peer": 101, "name": "a", "origin": 100, "time_us": 0, "message_bytes": 1000, "token": 1,
        "resume_grace_ms": 100, "table": table,
    }});
    send(&mut link, with_length(&rmp_serde::to_vec_named(&welcome).unwrap()));
    client.poll();
    (link, client)
}

/// One frame of a client's game.
pub fn draw(net: &Net, client: &mut Client) {
    net.advance(FRAME);
    client.poll();
    for id in client.ids::<Unit>() {
        client.interpolated(id, |unit| &unit.at);
        client.get_mut(id);
    }
    client.flush();
    client.wait(Duration::ZERO);
}
