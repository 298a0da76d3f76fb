//! Fuzzes what a client can send after it has joined. Another client must still end with the server's world.
#![no_main]

use farcall::{ConnectionState, Limits, sim::Net};
use farcall_fuzz::{game, wire};

libfuzzer_sys::fuzz_target!(|script: &[u8]| {
    let net = Net::new(1);
    let mut server = net.server();
    game::host(&mut server);
    let mut link = net.network().dial(&Limits::default());
    let mut other = net.client();
    wire::send(&mut link, wire::with_length(&[0x80]));
    net.run(wire::FRAME, &mut server, [&mut other]);
    wire::play(&mut link, script, || net.run(wire::FRAME, &mut server, [&mut other]));
    drop(link);
    net.run(wire::FRAME * 10, &mut server, [&mut other]);
    assert_eq!((other.connection(), server.peers().len()), (ConnectionState::Connected, 1));
    assert!(other.ids::<game::Unit>().all(|id| server.get(id).is_some()));
    assert_eq!(server.usage().pending_replies, 0);
});
