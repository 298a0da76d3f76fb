//! The credit that a client's rate limits get for the time in which the server could not hear it.

use farcall::{ClientOptions, Conditions, ConnectionState, prelude::*};

use crate::{game::*, rig::*};

fn cut() -> Conditions {
    Conditions::default().loss(1.0)
}

fn successes(replies: &[Reply<bool>]) -> usize {
    replies.iter().filter(|reply| reply.try_take() == Some(Ok(true))).count()
}

#[test]
fn a_client_that_resumes_again_and_again_keeps_to_a_methods_rate() {
    let mut rig = Rig::new(0);
    rig.join(ClientOptions::new().limits(limits(|limits| limits.idle_timeout = ms(50))));
    let id = rig.show(ship(1));
    let events = rig.server.inbox::<PeerEvent>();
    let mut replies = Vec::new();
    for _ in 0..40 {
        replies.extend((0..30).map(|_| rig.clients[0].at(id).horn()));
        rig.run(20);
        rig.net.set_conditions(cut());
        rig.run(60);
        rig.net.set_conditions(Conditions::default());
        rig.run(420);
    }
    let resumes = events.drain().filter(|heard| heard.event == PeerEvent::Resumed).count();
    assert!(resumes >= 20, "the client resumed only {resumes} times");
    // `horn` allows two calls a second, and two more at the start.
    let ran = successes(&replies);
    assert!((30..=42).contains(&ran), "{ran} calls ran in 20 s");
}

#[test]
fn calls_that_kept_to_the_rate_during_an_outage_all_run_after_the_resume() {
    let mut rig = Rig::new(1);
    let id = rig.show(ship(1));
    let mut replies = Vec::new();
    for call in 0..40 {
        rig.net.set_conditions(if (4..34).contains(&call) { cut() } else { Conditions::default() });
        replies.push(rig.clients[0].at(id).horn());
        rig.run(510);
    }
    rig.until(|rig| rig.clients[0].connection() == ConnectionState::Connected);
    rig.run(1_000);
    assert_eq!(successes(&replies), 40);
}
