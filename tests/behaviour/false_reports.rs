//! A client's reports that a call failed, which the server must not simply believe.

use farcall::{LeaveReason, Limit, Reason, ServerOptions, prelude::*};

use crate::{
    game::*,
    raw::{Raw, batch, varint},
    rig::*,
};

/// The frame that says that `method` panicked, for a call that awaited no reply.
fn report_of_panic(method: &str) -> Vec<u8> {
    let types = farcall::schema().types().iter();
    let mut names = types.flat_map(|info| info.methods.iter().map(|method| format!("{}.{}", info.name, method.name)));
    let index = names.position(|name| name == method).unwrap() as u64;
    let reason = rmp_serde::to_vec_named(&Reason::Panicked("untrue".into())).unwrap();
    [[2, 0, index, 1].map(varint).concat(), reason].concat()
}

#[test]
fn a_report_about_a_method_that_the_server_never_sends_ends_the_connection() {
    let mut rig = Rig::new(0);
    let mut raw = Raw::join(&mut rig);
    let reported = rig.server.inbox::<Fault>();
    let events = rig.server.inbox::<PeerEvent>();
    raw.send(&batch(&report_of_panic("Ship.misfire")));
    rig.run(100);
    assert_eq!(faults(&reported), []);
    assert!(matches!(leaves(&events)[..], [LeaveReason::BadMessage(_)]));
}

#[test]
fn reports_about_calls_that_were_never_sent_count_as_calls() {
    let mut rig = Rig::with(ServerOptions::new().limits(limits(|limits| limits.calls_per_second = 10)), 0);
    let mut raw = Raw::join(&mut rig);
    let reported = rig.server.inbox::<Fault>();
    let events = rig.server.inbox::<PeerEvent>();
    raw.send(&batch(&report_of_panic("Ship.explode").repeat(200)));
    rig.run(100);
    assert_eq!(reported.drain().len(), 50, "five seconds' worth");
    assert_eq!(leaves(&events), [LeaveReason::OverLimit(Limit::CallsPerSecond)]);
}

#[test]
fn a_client_may_report_every_call_that_it_was_sent() {
    let mut rig = Rig::with(ServerOptions::new().limits(limits(|limits| limits.calls_per_second = 10)), 0);
    let mut raw = Raw::join(&mut rig);
    let id = rig.show(ship(1));
    let reported = rig.server.inbox::<Fault>();
    for _ in 0..200 {
        rig.server.at(id).say("hello".into());
    }
    rig.run(100);
    raw.send(&batch(&report_of_panic("Ship.say").repeat(200)));
    rig.run(100);
    assert_eq!(reported.drain().len(), 200);
    assert_eq!(rig.server.peers().len(), 1);
}
