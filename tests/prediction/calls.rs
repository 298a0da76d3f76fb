//! A predicted call runs at once, and is replayed until the server has confirmed it.

use farcall::{Conditions, Limit, Reason, prelude::*};

use crate::{game::*, rig::*};

#[test]
fn a_call_shows_at_once_and_its_reply_comes_from_the_server() {
    let mut rig = Rig::new(1, lag());
    let Player { client, hero } = &mut rig.players[0];
    let reply = client.at(*hero).fire(1, FUEL);
    assert_eq!(client.get(*hero).unwrap().ammo, 999);
    assert!(reply.try_take().is_none());
    assert_eq!(rig.truth(0).ammo, 1_000);
    rig.play(30, |player| assert_eq!(player.me().ammo, 999));
    assert_eq!(reply.try_take(), Some(Ok(true)));
    assert_eq!(rig.truth(0).ammo, 999);
    assert_eq!(rig.players[0].corrections(), 0);
}

#[test]
fn the_prediction_is_exact_in_every_frame_whatever_the_network_does() {
    for conditions in [Conditions::default(), lag(), lag().loss(0.2).jitter(ms(40))] {
        let mut rig = Rig::new(1, conditions);
        let mut steps = 0;
        rig.play(600, |player| {
            steps += player.walk(1);
            assert_eq!((player.me().x, player.me().steps), (steps as f32 * STRIDE, steps));
        });
        rig.play(120, |player| assert_eq!(player.me().x, steps as f32 * STRIDE));
        assert!(steps >= 590, "{steps}");
        assert_eq!(rig.truth(0).steps, steps);
        assert_eq!(rig.players[0].corrections(), 0);
    }
}

#[test]
fn predicted_and_ordinary_calls_run_once_and_in_order_among_latest_ones() {
    let mut rig = Rig::new(1, lag().loss(0.2).jitter(ms(30)));
    let mut tag = 0;
    rig.play(600, |Player { client, hero }| {
        tag += 1;
        match tag % 20 {
            // The call comes to rest before the next, and so is repeated on the main log.
            0 => client.at(*hero).point(tag),
            3 | 4 | 11 => drop(client.at(*hero).report(tag)),
            _ => client.at(*hero).walk(1, tag),
        }
    });
    rig.idle(120);
    assert_eq!(rig.tags(), (1..=600).filter(|tag| tag % 20 != 0).collect::<Vec<_>>());
    assert_eq!(rig.players[0].corrections(), 0);
}

#[test]
fn a_lost_packet_does_not_hold_up_the_calls_behind_it() {
    let mut rig = Rig::new(1, lag().loss(0.05));
    let (mut tag, mut late) = (0, 0);
    rig.run(1_200, |server, players| {
        tag += 1;
        players[0].client.at(players[0].hero).cheer(tag);
        late += u32::from(tag - journal(server).ran.len() as u32 > 6);
    });
    assert!(late < 12, "the server was behind in {late} frames");
}

#[test]
fn a_copy_does_not_count_as_a_second_call() {
    let mut rig = Rig::with(with_limits(|limits| limits.calls_per_second = 70), 1, lag().loss(0.1));
    let faults = rig.server.inbox::<Fault>();
    rig.play(1_200, |player| _ = player.walk(1));
    assert_eq!(faults.drain().count(), 0);
}

#[test]
fn a_call_that_fits_no_datagram_keeps_its_place() {
    let mut rig = Rig::new(1, lag().loss(0.1));
    let mut expected = String::new();
    rig.play(120, |player| {
        let line = if expected.len().is_multiple_of(7) { "x".repeat(3_001) } else { (expected.len() % 10).to_string() };
        expected += &line;
        player.client.at(player.hero).write(line);
        assert_eq!(player.me().diary, expected);
    });
    rig.play(300, |player| assert_eq!(player.me().diary, expected));
    assert_eq!(rig.truth(0).diary, expected);
    assert_eq!(rig.players[0].corrections(), 0);
}

#[test]
fn a_push_by_the_server_costs_one_correction() {
    let mut rig = Rig::new(1, lag().loss(0.1));
    let mut steps = 0;
    rig.play(60, |player| steps += player.walk(1));
    rig.server.get_mut(rig.players[0].hero).unwrap().x += 3.0;
    rig.play(120, |player| steps += player.walk(1));
    assert_eq!(rig.players[0].me().x, steps as f32 * STRIDE + 3.0);
    assert_eq!(rig.players[0].corrections(), 1);
}

#[test]
fn a_change_to_a_field_that_no_call_writes_is_no_correction() {
    let mut rig = Rig::new(1, lag());
    rig.run(120, |server, players| {
        players[0].walk(1);
        server.get_mut(players[0].hero).unwrap().health += 1;
    });
    assert!(rig.players[0].me().health > 200);
    assert_eq!(rig.players[0].corrections(), 0);
}

#[test]
fn a_refused_call_is_taken_back_with_one_correction_and_a_fault() {
    for (health, leaps, reason) in [(100, 3, Reason::OverLimit(Limit::Rate)), (10, 1, Reason::NotAllowed)] {
        let mut rig = Rig::new(1, lag());
        rig.server.get_mut(rig.players[0].hero).unwrap().health = health;
        let Player { client, hero } = &mut rig.players[0];
        let faults = client.inbox::<Fault>();
        for _ in 0..leaps {
            client.at(*hero).leap();
        }
        assert_eq!(rig.players[0].me().x, 10.0 * leaps as f32);
        rig.idle(30);
        assert_eq!(rig.players[0].me().x, 10.0 * (leaps - 1) as f32);
        assert_eq!(rig.players[0].corrections(), 1);
        assert_eq!(faults.drain().map(|heard| heard.event.error().reason().clone()).collect::<Vec<_>>(), [reason]);
    }
}

#[test]
fn listeners_see_the_servers_values_and_a_prediction_fires_no_event() {
    let mut rig = Rig::new(1, lag());
    let Player { client, hero } = &mut rig.players[0];
    client.insert_state(Vec::<u32>::new());
    client.on::<Lifecycle<Hero>>(*hero, |world, heard| {
        let ammo = world.get(heard.target).unwrap().ammo;
        world.state::<Vec<u32>>().push(ammo);
    });
    rig.play(3, |Player { client, hero }| drop(client.at(*hero).fire(1, FUEL)));
    assert_eq!(rig.players[0].me().ammo, 997);
    assert!(rig.players[0].client.state::<Vec<u32>>().is_empty());
    rig.idle(30);
    assert_eq!(*rig.players[0].client.state::<Vec<u32>>(), [999, 998, 997]);
}

#[test]
fn a_call_that_a_listener_makes_shows_after_that_poll_and_is_no_correction() {
    let mut rig = Rig::new(1, lag());
    let Player { client, hero } = &mut rig.players[0];
    let hero = *hero;
    client.on_any::<Lifecycle<Cart>>(move |world, _| {
        let before = world.get(hero).unwrap().x;
        world.at(hero).leap();
        assert_eq!(world.get(hero).unwrap().x, before);
    });
    let cart = rig.server.spawn(Cart::default());
    let mut steps = 0;
    rig.play(60, |player| {
        steps += player.walk(1);
        let leap = if player.client.get(cart).is_some() { 10.0 } else { 0.0 };
        assert_eq!(player.me().x, steps as f32 * STRIDE + leap);
    });
    assert!(rig.truth(0).x > 10.0);
    assert_eq!(rig.players[0].corrections(), 0);
}

#[test]
fn a_call_that_is_made_inside_with_runs_when_that_has_returned() {
    let mut rig = Rig::new(1, lag());
    let Player { client, hero } = &mut rig.players[0];
    client.with(*hero, |_, world| world.at(*hero).leap());
    assert_eq!(rig.players[0].me().x, 10.0);
}

#[test]
fn the_games_own_write_lasts_until_the_next_poll_also_beside_a_prediction() {
    let mut rig = Rig::new(2, lag());
    let other = rig.players[1].hero;
    rig.play(30, |player| {
        assert_eq!(player.client.get(other).unwrap().health, 100);
        player.client.get_mut(other).unwrap().health = 1;
        player.walk(1);
        assert_eq!(player.client.predicted().collect::<Vec<_>>(), [player.hero.any()]);
    });
}

#[test]
fn predicted_lists_an_object_until_the_poll_after_its_last_confirmation() {
    let mut rig = Rig::new(1, lag());
    let Player { client, hero } = &mut rig.players[0];
    assert_eq!(client.predicted().count(), 0);
    client.at(*hero).leap();
    let mut listed = Vec::new();
    rig.play(12, |player| listed.push(player.client.predicted().count()));
    assert_eq!(listed, [1, 1, 1, 1, 1, 1, 0, 0, 0, 0, 0, 0]);
}

#[test]
fn a_call_on_a_lost_object_is_no_longer_replayed() {
    let mut rig = Rig::new(1, lag());
    rig.server.set_owner(rig.players[0].hero, PeerId::SERVER);
    rig.idle(2);
    let Player { client, hero } = &mut rig.players[0];
    client.at(*hero).leap();
    assert_eq!(rig.players[0].me().x, 10.0);
    rig.idle(1);
    let Player { client, hero } = &mut rig.players[0];
    assert_eq!(client.owner(*hero), Some(PeerId::SERVER));
    assert_eq!((client.get(*hero).unwrap().x, client.steps_due(*hero)), (0.0, 0));
}

#[test]
fn a_panic_is_one_fault_and_the_server_still_runs_the_call() {
    let mut rig = Rig::new(1, lag());
    let Player { client, hero } = &mut rig.players[0];
    let faults = client.inbox::<Fault>();
    client.at(*hero).divide();
    rig.idle(30);
    assert!(matches!(faults.drain().map(|heard| heard.event).collect::<Vec<_>>()[..], [Fault::Panicked(_)]));
    assert_eq!(rig.players[0].me().health, 10);
}

#[test]
fn only_the_oldest_calls_are_predicted() {
    let mut rig = Rig::new(1, lag());
    rig.net.set_conditions(cut());
    rig.play(30, |Player { client, hero }| (0..10).for_each(|_| client.at(*hero).write("x".into())));
    assert_eq!(rig.players[0].me().diary.len(), 256);
    rig.net.set_conditions(lag());
    rig.idle(60);
    assert_eq!(rig.players[0].me().diary.len(), 300);
}

#[test]
#[should_panic(expected = "`steps_due` needs a method of `Rocket` that is marked `predict, pace = N`")]
fn steps_are_due_only_for_a_type_with_a_pace() {
    let mut rig = Rig::new(0, lag());
    let rocket = rig.server.spawn(Rocket::default());
    rig.server.steps_due(rocket);
}
