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
        "resume_grace_ms": 100, "table": table, "patches": true, "shapes": true, "motion": true,
        "prediction_ms": 1000,
    }});
    send(&mut link, with_length(&rmp_serde::to_vec_named(&welcome).unwrap()));
    client.poll();
    (link, client)
}

/// A client that has one unit, with the handle 1. The unit's tree and its cargo are long enough for a patch.
pub fn with_a_unit(net: &Net) -> (SimLink, Client) {
    let (mut link, mut client) = welcomed(net, None);
    let unit = farcall::schema().types().iter().position(|info| info.name == "Unit").unwrap() as u8;
    let tree = [&[4, 0x81, 1, 0xdc, 0, 20][..], &[0; 20]].concat();
    let cargo = [&[12, 0xc4, 40][..], &[7; 40]].concat();
    send(&mut link, with_length(&[&[0, 4, 1, 1, 5, 1, 1, unit][..], &tree, &cargo, &[0]].concat()));
    client.poll();
    assert_eq!(client.iter::<Unit>().map(|(_, unit)| unit.cargo.len()).sum::<usize>(), 40);
    (link, client)
}

/// A hello that asks for every capability.
pub fn hello_of_version_2() -> Bytes {
    let hello = serde_json::json!({ "patches": 1000, "shapes": 0, "motion": true, "predicts": true });
    with_length(&rmp_serde::to_vec_named(&hello).unwrap())
}

/// The code of a plain call of one of the unit's methods.
pub fn code_of(method: &str) -> u8 {
    let mut methods = farcall::schema().types().iter().flat_map(|info| &info.methods);
    16 + 4 * methods.position(|info| info.name == method).unwrap() as u8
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
