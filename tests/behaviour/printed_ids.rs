//! Ids as `Display` and `Debug` write them.

use std::collections::HashSet;

use farcall::{prelude::*, sim::Net};

use crate::{game::*, rig::ms};

#[derive(Remote, Default)]
#[remote(singleton)]
struct Almanac;

#[test]
fn no_two_objects_or_peers_print_alike_even_from_different_starts() {
    let mut printed = HashSet::from([Game::ID.any().to_string()]);
    assert!(printed.insert(Almanac::ID.any().to_string()));
    for seed in 1..=3 {
        let net = Net::new(seed);
        let mut server = net.server();
        let mut client = net.client();
        let id = server.spawn(ship(1));
        net.run(ms(500), &mut server, [&mut client]);
        let peer = client.peer_id().unwrap();
        assert_eq!(format!("{id:?} {peer:?}"), format!("{id} {peer}"));
        for text in [id.to_string(), id.any().to_string(), peer.to_string()] {
            assert!(printed.insert(text.clone()), "{text} was printed before");
        }
    }
}
