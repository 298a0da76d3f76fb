//! Any change to a value must arrive whole as a patch, and no patch from a server may harm a client.
#![no_main]

use farcall::{PeerEvent, sim::Net};
use farcall_fuzz::{game::Unit, wire};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let net = Net::new(1);
    let mut server = net.server();
    let mut client = server.local_client();
    let id = server.spawn(Unit::default());
    server.on_any::<PeerEvent>(move |world, heard| _ = world.reveal(heard.target, id));
    net.run(wire::FRAME * 2, &mut server, [&mut client]);
    for cargo in input.split(|&byte| byte == 0xff) {
        server.get_mut(id).unwrap().cargo = cargo.to_vec();
        server.flush();
        client.poll();
        assert_eq!(client.get(id).unwrap().cargo, cargo);
    }

    let net = Net::new(1);
    let (mut link, mut client) = wire::with_a_unit(&net);
    for (field, patch) in input.split(|&byte| byte == 0xff).filter_map(<[u8]>::split_first) {
        wire::send(&mut link, wire::with_length(&[&[0, 6, 1, 0x82 + field % 8, 1], patch, &[0]].concat()));
        wire::draw(&net, &mut client);
    }
});
