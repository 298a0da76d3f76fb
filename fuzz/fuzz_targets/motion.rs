//! Fuzzes the `Motion` and `Repeat` frames that a server can send, and the acknowledgements that a client can send.
#![no_main]

use farcall::{Limits, sim::Net};
use farcall_core::internal::link::{ConnId, Link};
use farcall_fuzz::{
    game::{self, Unit},
    wire,
};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let net = Net::new(1);
    let (mut link, mut client) = wire::with_a_unit(&net);
    let pieces = || input.split(|&byte| byte == 0xfe).filter(|piece| piece.len() < 0x80).take(0x7f).zip(1_u8..);
    for (piece, tick) in pieces() {
        let Some((&kind, rest)) = piece.split_first() else { continue };
        let frames = if kind < 0x80 {
            [&[12, 1, tick, tick, kind % 4, rest.len() as u8], rest].concat()
        } else {
            let (fields, entries) = rest.split_at(rest.len().min(usize::from(kind % 32)));
            [&[6, 1], fields, &[0, 12, 0, entries.len() as u8], entries].concat()
        };
        link.send_datagram(ConnId(0), [&[tick, 1, tick], &frames[..]].concat().into());
        link.commit();
        wire::draw(&net, &mut client);
    }

    let net = Net::new(1);
    let mut server = net.server();
    game::host(&mut server);
    let mut link = net.network().dial(&Limits::default());
    wire::send(&mut link, wire::hello_of_version_2());
    net.run(wire::FRAME, &mut server, []);
    for (piece, tick) in pieces().take(8) {
        for (_, unit) in server.iter_mut::<Unit>() {
            unit.at = [f32::from(tick), piece.first_chunk().copied().map_or(0.0, f32::from_le_bytes)];
        }
        link.send_datagram(ConnId(0), [&[0, 0, 0, 12, 2], piece].concat().into());
        link.commit();
        net.run(wire::FRAME, &mut server, []);
    }
});
