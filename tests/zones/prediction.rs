//! A player who predicts crosses from one zone to another.

use farcall::prelude::*;

use crate::rig::*;

#[derive(Remote, Default)]
#[remote(durable)]
struct Runner {
    /// The number of each step that has run.
    steps: Vec<u32>,
}

#[farcall::methods]
impl Runner {
    #[rpc(to = server, predict, pace = 60)]
    fn step(&mut self, number: u32) {
        self.steps.push(number);
    }
}

on_both!(no_step_runs_twice_or_is_taken_back_once_it_has_run);

fn no_step_runs_twice_or_is_taken_back_once_it_has_run(mut rig: Rig) {
    rig.start("north");
    rig.start("south");
    let (ada, hero) = rig.join("ada", "north");
    let peer = rig.clients[ada].peer_id().unwrap();
    let runner = rig.zone("north").spawn_for(peer, Runner::default());
    let lives = rig.zone("north").inbox::<Lifecycle<Runner>>();
    let mut made = 0;
    let mut run_until = |rig: &mut Rig, zone: &str, count: usize| {
        rig.until(|rig| {
            let client = &mut rig.clients[ada];
            for _ in 0..client.steps_due(runner) {
                made += 1;
                client.at(runner).step(made);
                assert_eq!(client.get(runner).unwrap().steps.last(), Some(&made));
            }
            rig.zone(zone).get(runner).filter(|runner| runner.steps.len() >= count).map(|runner| runner.steps.clone())
        })
    };
    run_until(&mut rig, "north", 10);
    drop(rig.clients[ada].at(hero).travel("south".into()));
    let arrived = run_until(&mut rig, "south", 1);
    let later = run_until(&mut rig, "south", arrived.len() + 10);

    let Some(Lifecycle::Gone { last, .. }) = lives.drain().last().map(|heard| heard.event) else { panic!() };
    assert!(later.starts_with(&last.steps));
    assert!(later.is_sorted_by(|one, next| one < next), "{later:?}");
}
