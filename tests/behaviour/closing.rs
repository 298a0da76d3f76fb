//! A server that is stopped with `close`.

use farcall::{CallError, Conditions, LeaveReason, ServerSide, World, prelude::*};

use crate::{game::*, rig::*};

/// Lets the clients receive what a server sent before it went.
fn settle(net: &farcall::sim::Net, clients: &mut [Client]) {
    for _ in 0..20 {
        net.advance(ms(10));
        for client in clients.iter_mut() {
            client.poll();
            client.flush();
        }
    }
}

#[test]
fn closing_runs_the_left_listeners_for_everyone_who_is_in() {
    let mut rig = Rig::new(3);
    let peers = [0, 1, 2].map(|client| rig.peer(client));
    for (hull, peer) in (0..).zip(peers) {
        rig.server.spawn_for(peer, ship(hull));
    }
    let events = rig.server.inbox::<PeerEvent>();
    rig.net.set_conditions_for(&rig.clients[1], Conditions::default().loss(1.0));
    rig.until(|_| events.drain().any(|heard| heard.event == PeerEvent::Interrupted));
    rig.server.kick(peers[2], "bye");
    rig.server.on_any::<PeerEvent>(|world, heard| {
        if let PeerEvent::Left { reason, .. } = heard.event {
            let hull = world.owned_by::<Ship>(heard.target).next().and_then(|id| world.get(id)).unwrap().hull;
            world.state::<Vec<(i32, LeaveReason)>>().push((hull, reason));
        }
    });

    let mut saved = Vec::<(i32, LeaveReason)>::new();
    rig.server.close_with(&mut saved);

    saved.sort_by_key(|(hull, _)| *hull);
    let kicked = LeaveReason::Kicked("bye".into());
    assert_eq!(saved, [(0, LeaveReason::ServerClosed), (1, LeaveReason::ServerClosed), (2, kicked)]);
}

#[test]
fn closing_delivers_the_calls_made_and_leaves_clients_their_objects() {
    let mut rig = Rig::new(2);
    let ships = [0, 1].map(|client| rig.peer(client)).map(|peer| rig.server.spawn_for(peer, ship(5)));
    rig.run(100);
    rig.server.at(ships[1]).tell(7);
    let Rig { server, net, mut clients } = rig;

    server.close();

    settle(&net, &mut clients);
    assert_eq!(log(&mut clients[1]), ["tell 7"]);
    for client in &clients {
        assert_eq!(closed(client), LeaveReason::ServerClosed);
        assert_eq!(client.ids::<Ship>().len(), 2);
    }
}

#[test]
fn closing_runs_what_the_listeners_queue() {
    let mut rig = Rig::new(1);
    let peer = rig.peer(0);
    let id = rig.server.spawn_for(peer, ship(5));
    let unanswered = rig.server.at(id).ask_hull();
    rig.server.on_reply(unanswered, |world, hull| log!(world, "answered: {}", hull.is_ok()));
    rig.server.on_any::<PeerEvent>(move |world, _| {
        let reply = world.at(id).refit();
        world.on_reply(reply, |world, hull| log!(world, "refitted to {}", hull.unwrap()));
    });

    let mut lines = Log::default();
    rig.server.close_with(&mut lines);

    assert_eq!(lines.0, ["answered: false", "refitted to 100"]);
}

#[test]
fn a_callback_that_retries_for_ever_does_not_keep_the_server_open() {
    fn ask(world: &mut World<ServerSide>, id: Id<Ship>) {
        let reply = world.at(id).ask_hull();
        world.on_reply(reply, move |world, _: Result<i32, CallError>| ask(world, id));
    }
    let mut rig = Rig::new(1);
    let peer = rig.peer(0);
    let id = rig.server.spawn_for(peer, ship(5));
    ask(&mut rig.server, id);
    let events = rig.server.inbox::<PeerEvent>();

    rig.server.close();

    assert_eq!(leaves(&events), [LeaveReason::ServerClosed]);
}

#[test]
fn dropping_runs_no_listeners() {
    let mut rig = Rig::new(1);
    let events = rig.server.inbox::<PeerEvent>();
    drop(rig.server);
    assert_eq!(leaves(&events), []);
}
