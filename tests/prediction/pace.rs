//! Steps keep their pace: no client gains by hurrying, and the server steps for one that is silent.

use std::time::Duration;

use farcall::{Conditions, Limit, Reason, prelude::*};

use crate::{game::*, rig::*};

/// The window, the slack, and one more.
const ALLOWANCE: u32 = 60 + 15 + 1;

fn step_for_the_silent(server: &mut Server) {
    for id in server.ids::<Hero>() {
        for _ in 0..server.steps_due(id) {
            server.at(id).walk(0, 0);
        }
    }
}

fn steps_by_the_server(server: &mut Server) -> usize {
    journal(server).steps.iter().filter(|(_, caller, _)| *caller == PeerId::SERVER).count()
}

#[test]
fn steps_come_due_at_the_pace_and_asking_takes_none() {
    let mut rig = Rig::new(1, lag());
    let Player { client, hero } = &mut rig.players[0];
    assert_eq!([client.steps_due(*hero), client.steps_due(*hero)], [15, 15]);
    client.at(*hero).walk(0, 0);
    assert_eq!(client.steps_due(*hero), 14);
    rig.players[0].walk(0);
    let mut steps = 0;
    rig.play(600, |player| steps += player.walk(0));
    assert!((599..=601).contains(&steps), "{steps}");
}

#[test]
fn a_new_part_has_no_steps_to_catch_up_on() {
    let mut rig = Rig::new(1, lag());
    let cart = rig.server.spawn(Cart::default());
    rig.idle(6);
    assert!(rig.players[0].client.get(cart).is_some());
    assert!(rig.players[0].client.steps_due(cart) <= 1);
    assert_eq!(rig.server.steps_due(cart), 0);
}

#[test]
fn a_new_owner_has_no_steps_to_catch_up_on() {
    let mut rig = Rig::new(2, lag());
    let (hero, new_owner) = (rig.players[0].hero, rig.players[1].peer());
    rig.server.set_owner(hero, new_owner);
    while rig.players[1].client.owner(hero) != Some(new_owner) {
        rig.idle(1);
    }
    assert!(rig.players[1].client.steps_due(hero) <= 1);
    rig.idle(3);
    assert!(rig.players[1].client.steps_due(hero) >= 2);
}

#[test]
fn a_client_that_steps_too_fast_gains_only_its_allowance() {
    let mut rig = Rig::new(1, lag());
    let faults = rig.players[0].client.inbox::<Fault>();
    rig.play(600, |Player { client, hero }| (0..3).for_each(|_| client.at(*hero).walk(1, 0)));
    rig.idle(30);
    assert!((600..=600 + ALLOWANCE).contains(&rig.truth(0).steps), "{}", rig.truth(0).steps);
    assert_eq!(rig.players[0].me().steps, rig.truth(0).steps);
    let refusals = faults.drain().filter(|heard| *heard.event.error().reason() == Reason::OverLimit(Limit::Rate));
    assert_eq!(refusals.count() as u32, 1_800 - rig.truth(0).steps);
}

#[test]
fn a_client_cannot_spend_the_steps_of_another() {
    let mut rig = Rig::new(2, lag());
    let cart = rig.server.spawn(Cart::default());
    rig.idle(10);
    let faults = rig.players[0].client.inbox::<Fault>();
    rig.run(300, |_, players| {
        let [honest, cheat] = players else { unreachable!() };
        honest.walk(1);
        (0..honest.client.steps_due(cart)).for_each(|_| honest.client.at(cart).roll());
        for _ in 0..5 {
            cheat.client.at(honest.hero).walk(-1, 0);
            cheat.client.at(cart).roll();
        }
    });
    assert_eq!(faults.drain().count(), 0);
    assert_eq!(rig.truth(0).x, rig.truth(0).steps as f32 * STRIDE);
}

#[test]
fn an_outage_stops_the_steps_after_one_window_and_none_is_refused() {
    let mut rig = Rig::new(1, lag());
    let faults = rig.server.inbox::<Fault>();
    let mut steps = 0;
    rig.play(60, |player| steps += player.walk(1));
    rig.net.set_conditions(cut());
    rig.play(180, |player| steps += player.walk(1));
    assert!((50..=60).contains(&(steps - rig.truth(0).steps)), "{}", steps - rig.truth(0).steps);
    rig.net.set_conditions(lag());
    rig.play(30, |player| steps += player.walk(1));
    let before = steps;
    rig.play(60, |player| steps += player.walk(1));
    assert!((59..=61).contains(&(steps - before)));
    assert_eq!(faults.drain().count(), 0);
    assert_eq!(rig.players[0].corrections(), 0);
}

#[test]
fn the_lower_of_the_two_windows_holds() {
    for [on_server, on_client] in [[400, 1_000], [1_000, 400]] {
        let mut rig = Rig::with(with_limits(|limits| limits.prediction = ms(on_server)), 0, lag());
        let mut limits = farcall::Limits::default();
        limits.prediction = ms(on_client);
        rig.join(farcall::ClientOptions::new().limits(limits));
        rig.net.set_conditions(cut());
        for _ in 0..4 {
            rig.idle(15);
            rig.players[0].walk(1);
        }
        assert_eq!(rig.players[0].me().steps, 24);
    }
}

#[test]
fn steps_run_evenly_however_they_arrive() {
    let mut rig = Rig::new(1, lag().jitter(ms(50)));
    rig.play(120, |player| _ = player.walk(1));
    let (mut before, mut uneven) = (rig.truth(0).steps, 0);
    rig.run(600, |server, players| {
        players[0].walk(1);
        let steps = server.get(players[0].hero).unwrap().steps;
        uneven += u32::from(steps - std::mem::replace(&mut before, steps) != 1);
    });
    assert!(uneven < 30, "{uneven} of 600 frames did not have one step");
}

#[test]
fn the_buffer_holds_at_most_a_tenth_of_a_second_and_shrinks_again() {
    let mut rig = Rig::new(1, lag());
    let mut steps = rig.players[0].walk(1);
    assert_eq!(steps, 15);
    rig.play(3, |player| steps += player.walk(1));
    assert!((8..=10).contains(&rig.truth(0).steps), "{}", rig.truth(0).steps);
    rig.play(180, |player| steps += player.walk(1));
    // Three steps are on their way, and the newest has not been sent.
    assert!(steps - rig.truth(0).steps <= 4, "{}", steps - rig.truth(0).steps);
}

#[test]
fn an_ordinary_call_empties_the_buffer_first() {
    let mut rig = Rig::new(1, lag());
    let steps = rig.players[0].walk(1);
    let Player { client, hero } = &mut rig.players[0];
    let reply = client.at(*hero).report(1);
    rig.idle(6);
    assert_eq!(reply.try_take(), Some(Ok(steps)));
}

#[test]
fn the_turn_of_a_step_ends_the_servers_wait() {
    let mut rig = Rig::new(1, Conditions::default());
    let Player { client, hero } = &mut rig.players[0];
    (0..5).for_each(|_| client.at(*hero).walk(1, 0));
    client.flush();
    while rig.truth(0).steps < 5 {
        rig.server.wait(Duration::from_secs(10));
        rig.server.poll();
    }
    let times: Vec<_> = journal(&mut rig.server).steps.iter().map(|(_, _, time)| time.as_secs_f64()).collect();
    assert!(times[1..].windows(2).all(|pair| (pair[1] - pair[0] - 1.0 / 60.0).abs() < 0.001), "{times:?}");
}

#[test]
fn two_parts_keep_their_own_paces() {
    let mut rig = Rig::new(1, lag().loss(0.05));
    let cart = rig.server.spawn(Cart::default());
    rig.idle(20);
    rig.play(600, |player| {
        player.walk(1);
        (0..player.client.steps_due(cart)).for_each(|_| player.client.at(cart).roll());
    });
    rig.idle(60);
    assert!((613..=616).contains(&rig.truth(0).steps), "{}", rig.truth(0).steps);
    assert!((200.0..=206.0).contains(&rig.server.get(cart).unwrap().x));
    assert_eq!(rig.players[0].corrections(), 0);
}

#[test]
fn the_server_steps_only_for_a_player_who_is_silent() {
    let mut rig = Rig::new(1, lag().loss(0.05));
    assert_eq!(rig.server.steps_due(rig.players[0].hero), 15);
    rig.server.despawn(rig.players[0].hero);
    rig.players[0].hero = rig.server.spawn_for(rig.players[0].peer(), hero());
    rig.run(600, |server, players| {
        players[0].walk(1);
        step_for_the_silent(server);
    });
    assert_eq!(steps_by_the_server(&mut rig.server), 0);
    rig.run(120, |server, _| step_for_the_silent(server));
    assert!((100..=120).contains(&steps_by_the_server(&mut rig.server)));
}

#[test]
fn a_client_cannot_live_again_what_the_server_has_stepped_for_it() {
    let mut rig = Rig::new(1, lag());
    rig.play(60, |player| _ = player.walk(0));
    rig.play(1, |Player { client, hero }| (0..15).for_each(|_| client.at(*hero).walk(0, 0)));
    rig.idle(10);
    rig.run(120, |server, _| step_for_the_silent(server));
    let Player { client, hero } = &mut rig.players[0];
    (0..60).for_each(|_| client.at(*hero).walk(1, 0));
    rig.run(30, |server, _| step_for_the_silent(server));
    assert!((15.0..=17.0).contains(&(rig.truth(0).x / STRIDE)), "{}", rig.truth(0).x / STRIDE);
}

#[test]
fn play_is_normal_within_a_second_of_an_outage_through_which_the_server_stepped() {
    let mut rig = Rig::new(1, lag());
    let game = |server: &mut Server, players: &mut [Player]| {
        players[0].walk(1);
        step_for_the_silent(server);
    };
    rig.run(120, game);
    rig.net.set_conditions(cut());
    rig.run(120, game);
    rig.net.set_conditions(lag().loss(0.05).jitter(ms(10)));
    rig.run(60, game);
    let (corrections, x) = (rig.players[0].corrections(), rig.players[0].me().x);
    rig.run(600, game);
    assert_eq!(rig.players[0].corrections(), corrections);
    assert!((599.0..=601.0).contains(&((rig.players[0].me().x - x) / STRIDE)));
}

#[test]
fn nothing_is_kept_for_parts_that_have_gone() {
    let mut rig = Rig::new(1, lag());
    let before = rig.server.usage();
    let carts: Vec<_> = (0..10).map(|_| rig.server.spawn(Cart::default())).collect();
    rig.idle(10);
    rig.play(10, |player| carts.iter().for_each(|&cart| player.client.at(cart).roll()));
    assert!(rig.server.usage().other_entries > before.other_entries + 20);
    carts.into_iter().for_each(|cart| _ = rig.server.despawn(cart));
    rig.idle(120);
    assert_eq!(rig.server.usage(), before);
}
