//! One server on several links.

use farcall::{ConnectionState, Limits, prelude::*, sim::Net};
use farcall_core::internal::link::ServerConfig;

use crate::{game::*, rig::*};

/// Two separate networks, with one client on each, and one server on both.
struct TwoLinks {
    clients: [Client; 2],
    server: Server,
    nets: [Net; 2],
}

impl TwoLinks {
    fn new() -> Self {
        let nets = [Net::new(1), Net::new(2)];
        nets[1].set_conditions(lag(30).loss(0.1));
        let first = nets[0].network().listen(&Limits::default());
        let context = first.context();
        let second = nets[1].network().listen_with(&Limits::default(), context.wake.clone());
        let mut server =
            Server::over(context, vec![Box::new(first), Box::new(second)], ServerConfig::default()).unwrap();
        let mut clients = nets.each_ref().map(Net::client);
        server.insert_state(Log::default());
        for client in &mut clients {
            client.insert_state(Log::default());
        }
        Self { clients, server, nets }
    }

    fn run(&mut self, millis: u64) {
        for _ in 0..millis / 10 {
            self.nets[1].advance(ms(10));
            self.nets[0].run(ms(10), &mut self.server, &mut self.clients);
        }
    }
}

#[test]
fn clients_on_two_links_play_in_one_world() {
    let mut rig = TwoLinks::new();
    let id = rig.server.spawn(ship(100));
    rig.run(2_000);
    // Each link calls its first connection 0, so a mix-up would give both clients the same answer.
    let replies = rig.clients.each_mut().map(|client| client.at(id).whoami());
    rig.clients[0].at(id).hit(1);
    rig.clients[1].at(id).hit(10);
    rig.run(2_000);
    assert_eq!(rig.server.peers().len(), 2);
    for (client, reply) in rig.clients.iter_mut().zip(replies) {
        assert_eq!(reply.try_take(), client.peer_id().map(Ok));
        assert_eq!(client.get(id).unwrap().hull, 89);
        assert_eq!(log(client), ["hit 1", "hit 10"]);
    }
}

#[test]
fn a_kick_closes_the_connection_on_its_own_link_only() {
    let mut rig = TwoLinks::new();
    rig.run(2_000);
    rig.server.kick(rig.clients[1].peer_id().unwrap(), "bye");
    rig.run(2_000);
    assert_eq!(rig.clients[0].connection(), ConnectionState::Connected);
    assert_eq!(closed(&rig.clients[1]), farcall::LeaveReason::Kicked("bye".into()));
}
