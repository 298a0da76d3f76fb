//! The first message, in both directions.
#![no_main]

use farcall::{Limits, ServerOptions, sim::Net};
use farcall_fuzz::{game, wire};

libfuzzer_sys::fuzz_target!(|first: &[u8]| {
    let net = Net::new(1);
    let mut server = net.server_with(ServerOptions::new().game("g", "1").max_players(2)).unwrap();
    server.approve_with(|_, request| match request.credentials::<game::Tree>() {
        Ok(_) => request.account("a").accept(),
        Err(_) => request.accept(),
    });
    let mut links = [(); 2].map(|()| net.network().dial(&Limits::default()));
    for link in &mut links {
        wire::send(link, wire::with_length(first));
    }
    net.run(wire::FRAME, &mut server, []);
    drop(links);
    net.run(wire::FRAME, &mut server, []);
    assert_eq!(server.peers().len(), 0);

    let net = Net::new(1);
    let mut link = net.network().listen(&Limits::default());
    let mut client = net.client();
    wire::send(&mut link, wire::with_length(first));
    wire::draw(&net, &mut client);
    drop(link);
    wire::draw(&net, &mut client);
});
