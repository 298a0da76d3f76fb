//! Many calls of one method in one flush. They take quicker paths, which must behave as single calls do.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    time::Duration,
};

use farcall::{LeaveReason, Limit, Reason, Responder, ServerOptions, Spawn, prelude::*};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{
    game::log,
    raw::{Raw, batch, call},
    rig::*,
};

const BAD: u32 = 13;

/// A number that panics when [`BAD`] is read, and when 0 is written.
struct Fragile(u32);

impl Serialize for Fragile {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        assert_ne!(self.0, 0);
        serializer.serialize_u32(self.0)
    }
}

impl<'de> Deserialize<'de> for Fragile {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let number = u32::deserialize(deserializer)?;
        assert_ne!(number, BAD);
        Ok(Self(number))
    }
}

/// A pair that swallows errors, and so may leave bytes unread.
#[derive(Serialize)]
struct Tolerant((u8, u8));

impl<'de> Deserialize<'de> for Tolerant {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(Deserialize::deserialize(deserializer).unwrap_or_default()))
    }
}

#[derive(Remote, Default, Debug, PartialEq)]
struct Till {
    /// It depends on every call, and on their order.
    sum: u32,
    label: String,
}

#[farcall::methods]
impl Till {
    #[rpc(to = server, from = anyone)]
    fn add(&mut self, amount: u32) {
        self.sum = self.sum.wrapping_mul(3).wrapping_add(amount);
        assert_ne!(amount, BAD);
    }

    #[rpc(to = server)]
    fn add_as_owner(&mut self, amount: u32) {
        self.add(amount);
    }

    #[rpc(to = server, from = anyone)]
    fn add_fragile(&mut self, amount: Fragile) {
        self.add(amount.0);
    }

    #[rpc(to = server, from = anyone)]
    fn add_tolerant(&mut self, pair: Tolerant) {
        self.add(pair.0.0.into());
    }

    #[rpc(to = server, from = anyone)]
    fn add_float(&mut self, amount: f32) {
        self.add(amount as u32);
    }

    #[rpc(to = server, from = anyone)]
    fn relabel(&mut self, label: String, amount: Option<Option<u32>>, wide: [f64; 2]) {
        self.label = label;
        self.add(amount.flatten().unwrap_or(wide[1] as u32));
    }

    #[rpc(to = server, from = anyone)]
    fn add_and_tell(&mut self, amount: u32) -> u32 {
        self.add(amount);
        self.sum
    }

    #[rpc(to = server, from = anyone)]
    fn tell(&self) -> u32 {
        self.sum
    }

    #[rpc(to = server, from = anyone, event = TillAdded)]
    fn add_loudly(&mut self, amount: u32) {
        self.add(amount);
    }

    #[rpc(to = server, from = anyone)]
    fn close_at(&mut self, cx: &mut ServerCx<Self>, amount: u32) {
        log!(cx, "close {amount} at {}", self.sum);
        if amount == 1 {
            cx.despawn(cx.id());
        }
    }

    #[rpc(to = server, from = anyone)]
    fn kick_at(&mut self, cx: &mut ServerCx<Self>, amount: u32) {
        self.add(amount);
        if amount == 1 {
            let caller = cx.caller();
            cx.kick(caller, "enough");
        }
    }

    #[rpc(to = server, from = anyone)]
    fn never_answer(&self, cx: &mut ServerCx<Self>) -> Reply<u32> {
        let (responder, reply) = Reply::pending();
        cx.state::<Vec<Responder<u32>>>().push(responder);
        reply
    }
}

/// All that can be seen of a script of calls.
#[derive(Debug, PartialEq)]
struct Outcome {
    tills: Vec<Option<(u32, String)>>,
    replies: Vec<Result<u32, Reason>>,
    faults: [Vec<(String, Reason)>; 2],
    log: Vec<String>,
}

/// Plays random runs of calls. With `is_one_by_one`, each call has a batch of its own and takes the general path.
fn play(seed: u64, is_one_by_one: bool) -> Outcome {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut rig = Rig::new(2);
    let owners = [PeerId::SERVER, rig.peer(0), rig.peer(0), rig.peer(1), rig.peer(0), PeerId::SERVER, PeerId::SERVER];
    let tills = owners.map(|owner| rig.server.spawn_with(Spawn::new(Till::default()).owner(owner)));
    rig.server.on_any::<TillAdded>(|world, heard| {
        let sum = world.get(heard.target).unwrap().sum;
        log!(world, "added {} for {sum}", heard.event.amount);
    });
    rig.run(500);
    // The client still believes in these two.
    rig.server.despawn(tills[5]);
    rig.server.hide(owners[1], tills[6]);
    let inboxes = [rig.server.inbox::<Fault>(), rig.clients[0].inbox::<Fault>()];

    let mut replies = Vec::new();
    let client = &mut rig.clients[0];
    for _ in 0..30 {
        let method = random.u8(..7);
        for _ in 0..random.usize(1..25) {
            let till = tills[if random.u8(..5) == 0 { random.usize(..7) } else { random.usize(1..3) }];
            let amount = random.choice([BAD, 2, 127, 128, 255, 256, 70_000, random.clone().u32(2..)]).unwrap();
            let call = if is_one_by_one { client.within(Duration::from_secs(9)).at(till) } else { client.at(till) };
            match method {
                0 => call.add(amount),
                1 => call.add_as_owner(amount),
                2 => call.add_fragile(Fragile(amount)),
                3 => {
                    let maybe = random.choice([None, Some(None), Some(Some(amount))]).unwrap();
                    call.relabel("x".repeat(random.usize(..40)), maybe, [0.5, f64::from(amount)]);
                }
                4 => replies.push(call.add_and_tell(amount)),
                5 => call.add_loudly(amount),
                _ => call.close_at(if till == tills[4] { 1 } else { amount }),
            }
            if is_one_by_one {
                client.flush();
            }
        }
    }
    rig.run(1_000);
    for till in &tills[..5] {
        assert_eq!(rig.clients[1].get(*till), rig.server.get(*till), "seed {seed}");
    }
    Outcome {
        tills: tills.iter().map(|&id| rig.server.get(id).map(|till| (till.sum, till.label.clone()))).collect(),
        replies: replies.iter().map(|it| it.try_take().unwrap().map_err(|error| error.reason().clone())).collect(),
        faults: inboxes.each_ref().map(faults),
        log: log(&mut rig.server),
    }
}

#[test]
fn calls_in_one_flush_have_the_effects_faults_and_replies_of_single_calls() {
    for seed in 0..12 {
        let together = play(seed, false);
        assert!(together.faults[0].len() > 20, "seed {seed}");
        assert_eq!(together, play(seed, true), "seed {seed}");
    }
}

/// Sends calls of one method in one batch, by hand. Returns the till's sum, and the reasons of the server's faults.
fn send_by_hand(method: &str, arguments: &[&[u8]]) -> (u32, Vec<Reason>) {
    let mut rig = Rig::new(0);
    let till = rig.show(Till::default());
    let mut raw = Raw::join(&mut rig);
    rig.run(200);
    let inbox = rig.server.inbox::<Fault>();
    raw.send(&batch(&arguments.iter().flat_map(|args| call(method, till, args)).collect::<Vec<_>>()));
    rig.run(200);
    assert_eq!(rig.server.peers().len(), 1);
    (rig.server.get(till).unwrap().sum, faults(&inbox).into_iter().map(|(_, reason)| reason).collect())
}

#[test]
fn bad_arguments_in_a_run_are_refused_and_the_calls_around_them_run() {
    let one: &[u8] = &[0x91, 0xca, 0x3f, 0x80, 0, 0];
    let nan: &[u8] = &[0x91, 0xca, 0x7f, 0xc0, 0, 0];
    for bad in [nan, &[0x90], &[0x92, 1, 1], &[0x91, 0xa1, b'x'], &[0xc0]] {
        let (sum, reasons) = send_by_hand("Till.add_float", &[one, one, bad, one]);
        assert_eq!(sum, 13, "{bad:?}");
        assert!(matches!(reasons[..], [Reason::BadValue(_)]), "{reasons:?}");
    }
}

#[test]
fn arguments_in_a_rarer_form_still_run() {
    let one: &[u8] = &[0x91, 0xca, 0x3f, 0x80, 0, 0];
    assert_eq!(send_by_hand("Till.add_float", &[one, one, &[0xdc, 0, 1, 2], &[0x91, 2]]), (44, vec![]));
}

#[test]
fn a_type_that_leaves_its_bytes_unread_does_not_shift_the_next_call() {
    let good: &[u8] = &[0x91, 0x92, 1, 1];
    let (sum, reasons) = send_by_hand("Till.add_tolerant", &[good, good, &[0x91, 0x92, 0xc0, 1], good]);
    assert_eq!(sum, 13);
    assert!(matches!(reasons[..], [Reason::BadValue(_)]), "{reasons:?}");
}

#[test]
fn arguments_above_the_size_limit_are_refused_in_a_run() {
    let mut rig = Rig::with(ServerOptions::new().limits(limits(|limits| limits.message_bytes = 2_000)), 0);
    let till = rig.show(Till::default());
    let mut raw = Raw::join(&mut rig);
    let inbox = rig.server.inbox::<Fault>();
    let relabel = |len: usize| call("Till.relabel", till, &rmp_serde::to_vec(&("x".repeat(len), 1, [0, 0])).unwrap());
    raw.send(&batch(&[relabel(1), relabel(2), relabel(2_001)].concat()));
    rig.run(200);
    assert_eq!(rig.server.get(till).unwrap().label, "xx");
    assert_eq!(faults(&inbox), [("Till.relabel".into(), Reason::OverLimit(Limit::MessageBytes))]);
}

#[test]
fn a_run_gets_no_more_calls_through_than_the_rate_allows() {
    let mut rig = Rig::with(ServerOptions::new().limits(limits(|limits| limits.calls_per_second = 20)), 1);
    let till = rig.show(Till::default());
    let inbox = rig.server.inbox::<Fault>();
    for _ in 0..130 {
        rig.clients[0].at(till).add(2);
    }
    rig.run(200);
    assert_eq!(faults(&inbox), vec![("Till.add".into(), Reason::OverLimit(Limit::CallsPerSecond)); 30]);
}

#[test]
fn a_run_ends_when_its_caller_is_kicked() {
    let mut rig = Rig::new(1);
    let till = rig.show(Till::default());
    for amount in [2, 2, 1, 2, 2] {
        rig.clients[0].at(till).kick_at(amount);
    }
    rig.run(200);
    assert_eq!(rig.server.get(till).unwrap().sum, 25);
    assert_eq!(closed(&rig.clients[0]), LeaveReason::Kicked("enough".into()));
}

#[test]
fn the_callback_of_each_reply_sees_the_world_as_its_own_call_left_it() {
    let mut rig = Rig::new(1);
    let till = rig.show(Till::default());
    for _ in 0..4 {
        let reply = rig.clients[0].at(till).add_and_tell(2);
        rig.clients[0].on_reply(reply, move |world, answer| {
            let sum = world.get(till).unwrap().sum;
            log!(world, "{} {sum}", answer.unwrap());
        });
    }
    rig.run(200);
    assert_eq!(log(&mut rig.clients[0]), ["2 2", "8 8", "26 26", "80 80"]);
}

#[test]
fn the_callback_of_a_reply_runs_before_the_next_reply_ends() {
    let mut rig = Rig::new(1);
    let till = rig.show(Till::default());
    let [_, middle, last] = [(); 3].map(|()| rig.clients[0].at(till).tell());
    rig.clients[0].on_reply(middle, move |world, _| log!(world, "{:?}", last.try_take()));
    rig.run(200);
    assert_eq!(log(&mut rig.clients[0]), ["None"]);
}

#[test]
fn a_call_that_cannot_be_encoded_leaves_nothing_in_the_log() {
    let mut rig = Rig::new(1);
    let till = rig.show(Till::default());
    let inbox = rig.clients[0].inbox::<Fault>();
    let client = &mut rig.clients[0];
    client.at(till).add(2);
    assert!(catch_unwind(AssertUnwindSafe(|| client.at(till).add_fragile(Fragile(0)))).is_err());
    client.at(till).add_float(f32::NAN);
    client.at(till).relabel("x".repeat(2 << 20), None, [0.0; 2]);
    client.at(till).add(2);
    rig.run(200);
    assert_eq!(rig.server.get(till).unwrap().sum, 8);
    let reasons: Vec<_> = faults(&inbox).into_iter().map(|(_, reason)| reason).collect();
    assert!(matches!(reasons[..], [Reason::BadValue(_), Reason::OverLimit(Limit::MessageBytes)]), "{reasons:?}");
}

#[test]
fn a_reply_that_the_game_keeps_is_not_disturbed_by_later_ones() {
    let mut rig = Rig::new(1);
    let till = rig.show(Till::default());
    let kept = rig.clients[0].at(till).add_and_tell(2);
    drop(rig.clients[0].at(till).add_and_tell(2));
    rig.run(200);
    let later = [(); 3].map(|()| rig.clients[0].at(till).add_and_tell(2));
    assert!(later.iter().all(|reply| reply.try_take().is_none()));
    rig.run(200);
    assert_eq!(later.map(|reply| reply.try_take().unwrap().unwrap()), [26, 80, 242]);
    assert_eq!(kept.try_take(), Some(Ok(2)));
}

#[test]
fn among_many_answered_calls_the_others_time_out_or_are_cancelled_each_by_itself() {
    let mut rig = Rig::new(1);
    rig.server.insert_state(Vec::<Responder<u32>>::new());
    let till = rig.show(Till::default());
    let start = rig.net.now();
    let mut unanswered = Vec::new();
    for _ in 0..3 {
        unanswered.push(rig.clients[0].at(till).never_answer());
        unanswered.push(rig.clients[0].within(Duration::from_secs(100)).at(till).never_answer());
        let answered = [(); 50].map(|()| rig.clients[0].at(till).add_and_tell(2));
        rig.run(100);
        assert!(answered.iter().all(|reply| reply.try_take().unwrap().is_ok()));
    }
    // This call has the cell of an earlier one.
    unanswered[4].cancel();
    rig.run(100);
    let cancelled: Vec<_> = rig.server.state::<Vec<Responder<u32>>>().iter().map(Responder::is_cancelled).collect();
    assert_eq!(cancelled, [false, false, false, false, true, false]);

    assert_eq!(rig.failure(unanswered.remove(0)), Reason::TimedOut);
    let timeout = farcall::Limits::default().reply_timeout;
    assert!((timeout..timeout + ms(50)).contains(&(rig.net.now() - start)));
    assert!(unanswered[1].try_take().is_none());
    assert_eq!(rig.failure(unanswered.remove(1)), Reason::TimedOut);
    assert!(unanswered[0].try_take().is_none());
}
