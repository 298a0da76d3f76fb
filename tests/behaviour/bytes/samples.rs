//! Version 2 of the wire and of recordings, byte for byte. Later releases must keep reading these samples.

use std::fs;

use farcall::{ClientOptions, sim::Net};

use super::precision::{Kite, Rigged, Rigging, flight};
use crate::{
    raw::{Raw, with_length},
    replay::paused,
    rig::*,
    wire::messages,
};

fn rigging(angle: f64, is_taut: bool) -> Rigging {
    Rigging { angle, is_taut, knots: vec![] }
}

#[test]
fn a_client_reads_a_version_2_server_whose_struct_has_another_order() {
    let [welcome, first, datagrams @ ..] = &messages(include_str!("../samples/wire-2-server.txt"))[..] else {
        panic!()
    };
    let (mut raw, mut client) = Raw::greet(&Net::new(1), ClientOptions::new(), &with_length(welcome));
    let calls = client.inbox::<Rigged>();
    raw.send(&with_length(first));
    client.poll();
    let [one, other] = client.ids::<Kite>().collect::<Vec<_>>()[..] else { panic!() };
    assert_eq!(client.get(one).unwrap().history, [rigging(1.0, false), rigging(2.0, true)]);
    assert_eq!(calls.drain().next().unwrap().event.rigging, rigging(3.0, true));

    let places = datagrams.iter().map(|datagram| {
        raw.send_datagram(datagram);
        client.poll();
        client.get(one).unwrap().at
    });
    assert_eq!(places.collect::<Vec<_>>(), [[1.0, 0.0, -0.25], [1.5, 0.0, -0.25], [2.5, 0.0, 0.0]]);
    assert_eq!([one, other].map(|id| client.get(id).unwrap().spin[0]), [1.0, 2.0]);

    client.at(one).rig(rigging(0.0, true));
    client.flush();
    raw.poll();
    let call = [&[0x10, 5, 0x91, 0x83, 2, 0xcb][..], &[0; 8], &[1, 0xc3, 0, 0x90]].concat();
    assert!(raw.received.ends_with(&call), "the members go by the server's numbers: {:?}", raw.received);
}

#[test]
fn a_version_2_recording_plays_its_patches_and_its_motion() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("sample");
    fs::write(&path, include_bytes!("../samples/recording-2.farcall")).unwrap();
    let (playback, mut client) = paused(&path);
    let mut places = Vec::new();
    while playback.position() < playback.length() {
        playback.advance(ms(10));
        client.poll();
        places.extend(client.iter::<Kite>().take(1).map(|(_, kite)| kite.at));
    }
    places.dedup();
    assert!(places.len() > 35, "{places:?}");
    for (number, id) in client.ids::<Kite>().enumerate() {
        let kite = client.get(id).unwrap();
        assert!(kite.at.iter().zip(flight(number, 40)).all(|(held, exact)| (held - exact).abs() < 1e-5));
        assert_eq!(kite.spin, [40.0, number as f32, 0.0, 0.0]);
        assert_eq!(kite.history, (1..=40).map(|tick| rigging(tick.into(), tick % 2 == 0)).collect::<Vec<_>>());
    }
    assert_eq!(client.ids::<Kite>().len(), 3);
}
