//! Any value must arrive whole in its compact form, and no compact value from a peer may harm either side.
#![no_main]

use farcall::{
    __private::{CodecOptions, decode, encode},
    Limits, PeerEvent,
    sim::Net,
};
use farcall_fuzz::{
    game::{self, Tree, Unit},
    wire,
};

/// The values are compared as text, because NaN is not equal to itself.
fn text_after_a_round_trip(tree: &Tree) -> Option<String> {
    let mut bytes = Vec::new();
    encode(tree, &mut bytes, CodecOptions::default()).ok()?;
    Some(format!("{:?}", decode::<Tree>(&bytes, CodecOptions::default()).ok()?))
}

libfuzzer_sys::fuzz_target!(|value: &[u8]| {
    let net = Net::new(1);
    let (mut link, mut client) = wire::with_a_unit(&net);
    wire::send(&mut link, wire::with_length(&[&[0, 6, 1, 4], value, &[0]].concat()));
    wire::draw(&net, &mut client);
    let unit = client.ids::<Unit>().next().and_then(|id| client.get_mut(id));
    let tree = unit.map(|unit| std::mem::take(&mut unit.tree)).unwrap_or_default();

    let net = Net::new(1);
    let mut server = net.server();
    game::host(&mut server);
    let mut other = net.client();
    let expected = text_after_a_round_trip(&tree);
    let id = server.spawn(Unit::with_tree(tree));
    server.on_any::<PeerEvent>(move |world, heard| _ = world.reveal(heard.target, id));
    let mut link = net.network().dial(&Limits::default());
    wire::send(&mut link, wire::hello_of_version_2());
    net.run(wire::FRAME * 2, &mut server, [&mut other]);
    if let Some(expected) = expected {
        assert_eq!(format!("{:?}", other.get(id).unwrap().tree), expected);
    }
    wire::send(&mut link, wire::with_length(&[&[0, wire::code_of("grow"), 1, 0x91], value].concat()));
    net.run(wire::FRAME, &mut server, [&mut other]);
});
