//! Closures that the server runs later.

use std::time::Duration;

use farcall::{Fault, Reason, ServerSide, World};

use crate::rig::*;

#[test]
fn tasks_run_once_in_the_order_of_their_times_and_a_panic_stops_none() {
    let mut rig = Rig::new(0);
    let heard = rig.server.inbox::<Fault>();
    rig.server.insert_state(Vec::<u64>::new());
    rig.server.run_after(ms(50), |_| panic!("on purpose"));
    rig.server.run_after(Duration::MAX, |world| world.state::<Vec<u64>>().clear());
    for millis in [300, 102, 101] {
        rig.server.run_after(ms(millis), move |world| world.state::<Vec<u64>>().push(millis));
    }
    rig.run(200);
    assert_eq!(*rig.server.state::<Vec<u64>>(), [101, 102]);
    rig.run(1_000);
    assert_eq!(*rig.server.state::<Vec<u64>>(), [101, 102, 300]);
    assert!(matches!(&faults(&heard)[..], [(_, Reason::Panicked(_))]));
}

#[test]
fn a_task_ends_the_wait_and_runs_once_in_a_poll_if_it_schedules_itself() {
    fn count(world: &mut World<ServerSide>) {
        *world.state::<u32>() += 1;
        world.run_after(Duration::ZERO, |world| count(world));
    }
    let mut rig = Rig::new(0);
    rig.server.insert_state(0_u32);
    rig.server.poll();
    rig.server.run_after(ms(500), |world| count(world));
    rig.server.wait(ms(60_000));
    assert_eq!(rig.net.now(), ms(500));
    rig.server.poll();
    assert_eq!(*rig.server.state::<u32>(), 1);
}
