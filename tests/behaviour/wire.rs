//! Version 1 of the wire, byte for byte. Later releases must keep reading these samples.

use farcall::{ClientOptions, ConnectionState, LeaveReason, ServerOptions, prelude::*, sim::Net};

use crate::{
    game::*,
    raw::{self, Raw, with_length},
    rig::*,
};

/// Reads a sample: one message a paragraph, as hex bytes and "MessagePack strings", with `#` comments.
pub(crate) fn messages(sample: &str) -> Vec<Vec<u8>> {
    let word = |word: &str| match word.strip_prefix('"') {
        Some(text) => rmp_serde::to_vec(text.trim_end_matches('"')).unwrap(),
        None => vec![u8::from_str_radix(word, 16).unwrap()],
    };
    let words = |paragraph: &str| {
        paragraph.lines().flat_map(|line| line.split('#').next().unwrap().split_whitespace()).flat_map(word).collect()
    };
    sample.replace("\r\n", "\n").split("\n\n").map(words).collect()
}

#[test]
fn a_client_reads_a_version_1_server() {
    let [welcome, first, channel, datagram, last] = &messages(include_str!("samples/wire-1-server.txt"))[..] else {
        panic!()
    };
    let (mut raw, mut client) = Raw::greet(&Net::new(1), ClientOptions::new(), &with_length(welcome));
    let hits = client.inbox::<Hit>();
    raw.send_on(1, &with_length(channel));
    raw.send(&with_length(first));
    raw.send_datagram(datagram);
    client.poll();
    let id = client.mine::<Ship>().unwrap();
    assert_eq!(client.get(id), Some(&Ship { center: [1.0, 2.0], ammo: 9, sprite: 2, ..ship(3) }));
    assert_eq!(log(&mut client), ["hit 3", "hit 0"]);
    let hit = hits.drain().next().unwrap();
    assert_eq!(
        (Some(hit.caller), hit.sent, client.connection()),
        (client.peer_id(), ms(1_000), ConnectionState::Connected)
    );

    let reply = client.at(id).whoami();
    client.flush();
    raw.poll();
    assert!(
        raw.received.ends_with(&[0x15, 5, 1, 0x90]),
        "method 1, asked of handle 5, as request 1: {:?}",
        raw.received
    );
    raw.send(&with_length(last));
    drop(raw);
    client.poll();
    assert_eq!((reply.try_take(), client.get(id)), (Some(Ok(PeerId::SERVER)), None));
    assert_eq!(closed(&client), LeaveReason::Kicked("bye".into()));
}

#[test]
fn a_server_reads_a_version_1_client() {
    let mut rig = Rig::with(ServerOptions::new().game("outpost", "1").password("sesame"), 0);
    rig.server.approve_with(|_, request| {
        let credentials = request.credentials::<u32>().unwrap();
        request.accept_with(credentials);
    });
    let id = rig.show(ship(1));
    let mut raw = Raw::dial(&mut rig);
    raw.send(&with_length(&messages(include_str!("samples/wire-1-client.txt"))[0]));
    rig.run(50);
    let peer = rig.server.peer_named("Ada").unwrap();
    assert!(rig.server.peer_data(peer) == Some(&7_u32));
    assert!(["welcome", "origin", "table", "methods"].iter().all(|key| raw.has_received(key)));

    let mut ask = raw::call("Ship.echo", id, &[9, 0x91, 0xc4, 1, 42]);
    ask[0] += 1;
    raw.send(&raw::batch(&ask));
    rig.run(50);
    raw.poll();
    assert!(raw.received.ends_with(&[1, 9, 0xc4, 1, 42]));
}
