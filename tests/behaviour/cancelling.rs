//! Cancellation, and handlers that await.

use std::sync::{
    Arc,
    atomic::{AtomicU32, Ordering::Relaxed},
};

use farcall::{ClientOptions, Limit, Reason, Responder, ServerOptions, prelude::*};

use crate::rig::*;

#[derive(Remote, Default)]
struct Clerk {
    served: u32,
    #[remote(skip)]
    kept: Vec<Responder<u32>>,
    #[remote(skip)]
    dropped_futures: Arc<AtomicU32>,
}

struct CountsDrop(Arc<AtomicU32>);

impl Drop for CountsDrop {
    fn drop(&mut self) {
        self.0.fetch_add(1, Relaxed);
    }
}

#[farcall::methods]
impl Clerk {
    #[rpc(to = server, from = anyone)]
    fn later(&mut self) -> Reply<u32> {
        let (responder, reply) = Reply::pending();
        self.kept.push(responder);
        reply
    }

    #[rpc(to = server, from = anyone, channel = "chat")]
    fn later_aside(&mut self) -> Reply<u32> {
        self.later()
    }

    #[rpc(to = peer)]
    fn later_there(&mut self) -> Reply<u32> {
        self.later()
    }

    #[rpc(to = server, from = anyone)]
    fn pass_on(&self, cx: &mut ServerCx<Self>, to: PeerId) -> Reply<u32> {
        let id = cx.id();
        cx.to(to).at(id).later_there()
    }

    /// The responder in `kept` plays the database. It panics for 0, and `then` does for 1.
    #[rpc(to = server, from = anyone)]
    fn look_up(&mut self, cx: &mut ServerCx<Self>) -> Reply<u32> {
        let (id, row, guard) = (cx.id(), self.later(), CountsDrop(self.dropped_futures.clone()));
        let query = async move {
            let _guard = guard;
            100 / row.await.unwrap()
        };
        cx.run_when(query, move |world, row| {
            assert_ne!(row, 100);
            world.get_mut(id).unwrap().served += row;
            row
        })
    }
}

fn rig(clients: usize) -> (Rig, Id<Clerk>) {
    let mut rig = Rig::with(ServerOptions::new().limits(limits(|limits| limits.pending_replies = 2)), clients);
    rig.net.set_conditions(lag(20));
    let clerk = rig.show(Clerk::default());
    (rig, clerk)
}

fn cancelled(world: &farcall::Objects, clerk: Id<Clerk>) -> Vec<bool> {
    world.get(clerk).unwrap().kept.iter().map(Responder::is_cancelled).collect()
}

fn answer(rig: &mut Rig, clerk: Id<Clerk>, row: u32) {
    rig.server.get_mut(clerk).unwrap().kept.remove(0).send(row);
    rig.run(100);
}

#[test]
fn a_cancelled_call_tells_its_handler_and_frees_its_place() {
    let (mut rig, clerk) = rig(1);
    let [first, _second, third] = [(); 3].map(|()| rig.clients[0].at(clerk).later());
    assert_eq!(rig.failure(third), Reason::OverLimit(Limit::PendingReplies));
    let faults = [rig.server.inbox::<Fault>(), rig.clients[0].inbox()];

    first.cancel();
    let error = first.try_take().unwrap().unwrap_err();
    assert_eq!(error.reason(), &Reason::Cancelled);
    assert!(error.may_have_run());
    let _fourth = rig.clients[0].at(clerk).later();
    rig.run(100);
    assert_eq!(cancelled(&rig.server, clerk), [true, false, false]);
    answer(&mut rig, clerk, 1);
    assert_eq!(faults.map(|inbox| inbox.drain().count()), [0, 0]);
    assert_eq!(rig.server.usage().pending_replies, 2);
}

#[test]
fn a_call_right_after_a_cancellation_gets_the_place() {
    let (mut rig, clerk) = rig(1);
    for _ in 0..10 {
        rig.clients[0].at(clerk).later().cancel();
    }
    let _last = rig.clients[0].at(clerk).later();
    rig.run(100);
    assert_eq!(cancelled(&rig.server, clerk), [&[true; 10][..], &[false]].concat());
}

#[test]
fn a_deadline_cancels_and_a_drop_does_not() {
    let (mut rig, clerk) = rig(1);
    let hurried = rig.clients[0].within(ms(200)).at(clerk).later();
    drop(rig.clients[0].at(clerk).later());
    assert_eq!(rig.failure(hurried), Reason::TimedOut);
    rig.run(100);
    assert_eq!(cancelled(&rig.server, clerk), [true, false]);
}

#[test]
fn a_cancellation_does_not_overtake_its_call_on_a_channel() {
    let (mut rig, clerk) = rig(1);
    rig.net.set_conditions(lag(20).jitter(ms(50)).loss(0.3));
    for _ in 0..20 {
        rig.clients[0].at(clerk).later_aside().cancel();
        rig.run(20);
    }
    rig.run(5_000);
    assert_eq!(cancelled(&rig.server, clerk), [true; 20]);
}

#[test]
fn a_call_that_is_cancelled_before_it_was_sent_never_runs() {
    let (mut rig, clerk) = rig(0);
    let client = rig.dial(ClientOptions::new());
    rig.clients[client].at(clerk).later().cancel();
    rig.run(1_000);
    assert_eq!(cancelled(&rig.server, clerk), [false; 0]);
}

#[test]
fn cancelling_a_reply_that_has_ended_keeps_its_value() {
    let (mut rig, clerk) = rig(1);
    let reply = rig.clients[0].at(clerk).later();
    rig.run(100);
    answer(&mut rig, clerk, 7);
    reply.cancel();
    assert_eq!(reply.try_take(), Some(Ok(7)));
}

#[test]
fn a_cancellation_follows_a_reply_that_was_passed_on() {
    let (mut rig, clerk) = rig(2);
    let other = rig.peer(1);
    let reply = rig.clients[0].at(clerk).pass_on(other);
    rig.run(200);
    assert_eq!(cancelled(&rig.clients[1], clerk), [false]);
    reply.cancel();
    rig.run(200);
    assert_eq!(cancelled(&rig.clients[1], clerk), [true]);
    assert_eq!(rig.server.usage().pending_replies, 0);
}

#[test]
fn the_server_can_cancel_its_own_call() {
    let (mut rig, clerk) = rig(0);
    rig.server.at(clerk).later().cancel();
    rig.run(10);
    assert_eq!(cancelled(&rig.server, clerk), [true]);
    assert_eq!(rig.server.usage().pending_replies, 0);
}

#[test]
fn a_client_of_version_1_is_sent_no_cancellation() {
    let (mut rig, clerk) = rig(0);
    let old = rig.join(ClientOptions::new().wire_version_1());
    let peer = rig.peer(old);
    rig.server.to(peer).at(clerk).later_there().cancel();
    rig.run(200);
    assert_eq!(cancelled(&rig.clients[old], clerk), [false]);
    assert_eq!(rig.server.usage().pending_replies, 0);
}

#[test]
fn a_handler_awaits_and_its_effects_arrive_before_its_answer() {
    let (mut rig, clerk) = rig(1);
    let reply = rig.clients[0].at(clerk).look_up();
    rig.clients[0].insert_state(None::<(u32, u32)>);
    rig.clients[0]
        .on_reply(reply, move |world, row| *world.state() = Some((row.unwrap(), world.get(clerk).unwrap().served)));
    rig.run(500);
    assert_eq!(rig.clients[0].get_state::<Option<(u32, u32)>>(), Some(&None));
    answer(&mut rig, clerk, 4);
    assert_eq!(rig.clients[0].get_state(), Some(&Some((25_u32, 25_u32))));
    assert_eq!(rig.server.usage().pending_replies, 0);
}

#[test]
fn a_cancellation_drops_the_future() {
    let (mut rig, clerk) = rig(1);
    let reply = rig.clients[0].at(clerk).look_up();
    rig.run(100);
    reply.cancel();
    rig.run(100);
    assert_eq!(rig.server.get(clerk).unwrap().dropped_futures.load(Relaxed), 1);
    answer(&mut rig, clerk, 4);
    assert_eq!(rig.server.get(clerk).unwrap().served, 0);
    assert_eq!(rig.server.usage().pending_replies, 0);
}

#[test]
fn the_work_of_a_caller_who_has_left_goes_on_until_the_reply_timeout() {
    let (mut rig, clerk) = rig(1);
    drop([(); 2].map(|()| rig.clients[0].at(clerk).look_up()));
    rig.clients.clear();
    rig.run(1_000);
    answer(&mut rig, clerk, 4);
    assert_eq!(rig.server.get(clerk).unwrap().served, 25);
    assert_eq!(rig.server.usage().pending_replies, 1);
    rig.run(30_000);
    assert_eq!(rig.server.usage().pending_replies, 0);
}

#[test]
fn a_responder_knows_that_its_caller_has_left() {
    let (mut rig, clerk) = rig(1);
    drop(rig.clients[0].at(clerk).later());
    rig.clients.clear();
    rig.run(100);
    let mut responder = rig.server.get_mut(clerk).unwrap().kept.remove(0);
    let noticed = rig.server.run_when(async move { responder.cancelled().await }, |_, ()| true);
    assert_eq!(rig.finish(noticed), Ok(true));
}

#[test]
fn a_panic_in_the_future_or_after_it_fails_only_that_call() {
    let (mut rig, clerk) = rig(1);
    for row in [0, 1] {
        let reply = rig.clients[0].at(clerk).look_up();
        rig.run(100);
        answer(&mut rig, clerk, row);
        assert!(matches!(rig.failure(reply), Reason::Panicked(_)));
    }
    assert_eq!(rig.server.usage().pending_replies, 0);
}
