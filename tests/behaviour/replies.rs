//! A reply always ends.

use std::{sync::mpsc, thread};

use farcall::{LeaveReason, Reason, ServerOptions, prelude::*};

use crate::{game::*, rig::*};

/// Makes `look_up` hand its responders to the test.
fn defer(server: &mut Server) -> mpsc::Receiver<(u32, farcall::Responder<String>)> {
    let (hand_over, responders) = mpsc::channel();
    server.handle::<LookUp>(move |_, _, LookUp { key }| {
        let (responder, reply) = Reply::pending();
        hand_over.send((key, responder)).unwrap();
        reply
    });
    responders
}

#[test]
fn an_answer_can_come_later_from_another_thread() {
    let mut rig = Rig::new(1);
    let id = rig.show(ship(1));
    let responders = defer(&mut rig.server);
    let replies = [rig.clients[0].at(id).look_up(1), rig.server.at(id).look_up(2)];
    rig.run(100);
    assert!(replies.iter().all(|reply| reply.try_take().is_none()));
    thread::spawn(move || {
        for (key, responder) in responders.try_iter() {
            responder.send(format!("row {key}"));
        }
    })
    .join()
    .unwrap();
    assert_eq!(replies.map(|reply| rig.finish(reply).unwrap()), ["row 1", "row 2"]);
    assert_eq!(rig.server.usage().pending_replies, 0);
}

#[test]
fn a_dropped_responder_fails_the_reply() {
    let mut rig = Rig::new(1);
    let id = rig.show(ship(1));
    let responders = defer(&mut rig.server);
    let reply = rig.clients[0].at(id).look_up(1);
    rig.run(50);
    drop(responders.recv().unwrap());
    assert_eq!(rig.failure(reply), Reason::Unanswered);
}

#[test]
fn a_deadline_ends_a_reply_and_says_that_the_call_may_have_run() {
    let mut rig = Rig::new(1);
    let id = rig.show(ship(1));
    let _responders = defer(&mut rig.server);
    let quick = rig.clients[0].within(ms(200)).at(id).look_up(1);
    let usual = rig.clients[0].at(id).look_up(2);
    let start = rig.net.now();
    let error = rig.finish(quick).unwrap_err();
    assert_eq!((error.reason(), rig.net.now() - start), (&Reason::TimedOut, ms(200)));
    assert!(error.may_have_run());
    assert!(error.to_string().contains("may have run"));
    assert_eq!((rig.failure(usual), rig.net.now() - start), (Reason::TimedOut, ms(30_000)));
}

#[test]
fn the_end_of_the_connection_ends_every_reply() {
    let mut rig = Rig::new(1);
    let id = rig.show(ship(1));
    let _responders = defer(&mut rig.server);
    let sent = rig.clients[0].at(id).look_up(1);
    rig.run(50);
    let Rig { server, mut clients, .. } = rig;
    drop(server);
    clients[0].poll();
    assert_eq!(sent.try_take().unwrap().unwrap_err().reason(), &Reason::Disconnected(LeaveReason::ServerClosed));
    let unsent = clients[0].at(id).whoami().try_take().unwrap().unwrap_err();
    assert_eq!((unsent.reason(), unsent.may_have_run()), (&Reason::NotConnected(LeaveReason::ServerClosed), false));
}

#[test]
fn dropping_the_client_ends_its_replies() {
    let mut rig = Rig::new(1);
    let id = rig.show(ship(1));
    let reply = rig.clients[0].at(id).whoami();
    rig.clients.clear();
    assert_eq!(reply.try_take().unwrap().unwrap_err().reason(), &Reason::Disconnected(LeaveReason::Left));
}

#[test]
fn the_failure_of_a_dropped_reply_becomes_a_fault() {
    let mut rig = Rig::new(1);
    let id = rig.show(ship(0));
    let heard = rig.clients[0].inbox::<Fault>();
    let kept = rig.clients[0].at(id).board();
    drop(rig.clients[0].at(id).board());
    assert_eq!(rig.failure(kept), Reason::NotAllowed);
    assert_eq!(faults(&heard), [("Ship.board".into(), Reason::NotAllowed)]);
}

#[test]
fn block_on_fails_where_nobody_could_poll_the_server() {
    let mut server = ServerOptions::new().offline().unwrap();
    server.spawn(Game::default());
    let mut client = server.local_client();
    let reply = client.at(Game::ID).next_round();
    assert_eq!(client.block_on(reply).unwrap_err().reason(), &Reason::WouldDeadlock);
}

#[test]
fn a_handler_can_pass_on_the_reply_of_another_call() {
    let mut rig = Rig::new(1);
    let id = rig.show(ship(1));
    rig.server.handle::<LookUp>(|_, cx, LookUp { key }| match key {
        0 => Reply::ready("the end".into()),
        _ => cx.at(cx.id()).look_up(key - 1),
    });
    let reply = rig.clients[0].at(id).look_up(3);
    assert_eq!(rig.finish(reply), Ok("the end".into()));
}

#[test]
fn a_failure_that_is_dropped_unread_is_a_fault_and_one_that_is_read_is_not() {
    let mut rig = Rig::new(1);
    let id = rig.show(ship(1));
    rig.server.despawn(id);
    rig.run(100);
    let on_client = rig.clients[0].inbox::<Fault>();
    let on_server = rig.server.inbox::<Fault>();
    rig.clients[0].at(id).whoami();
    rig.server.at(id).refit();
    let [read, dropped_later] = [(); 2].map(|()| rig.clients[0].at(id).board());
    rig.run(100);
    assert_eq!(faults(&on_client), [("Ship.whoami".into(), Reason::NoTarget)]);
    assert_eq!(faults(&on_server), [("Ship.refit".into(), Reason::NoTarget)]);
    assert_eq!(rig.failure(read), Reason::NoTarget);
    drop(dropped_later);
    rig.run(100);
    assert_eq!(faults(&on_client), [("Ship.board".into(), Reason::NoTarget)]);
}
