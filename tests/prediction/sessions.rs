//! Unconfirmed calls survive a resume, and end with their session.

use farcall::{ClientOptions, ConnectionState, prelude::*};

use crate::{game::*, rig::*};

#[test]
fn a_resume_keeps_the_count_and_the_unconfirmed_calls() {
    let mut rig = Rig::new(1, lag());
    let events = rig.players[0].client.inbox::<PeerEvent>();
    let mut steps = 0;
    for (conditions, frames) in [(lag(), 60), (cut(), 720), (lag().loss(0.1), 300)] {
        rig.net.set_conditions(conditions);
        rig.play(frames, |player| {
            steps += player.walk(1);
            assert_eq!(player.me().steps, steps);
        });
    }
    rig.idle(60);
    assert!(events.drain().any(|heard| matches!(heard.event, PeerEvent::Resumed)));
    assert!(steps > 300);
    assert_eq!(rig.truth(0).steps, steps);
}

#[test]
fn a_hand_off_runs_the_buffered_steps_and_forgets_those_on_their_way() {
    let mut rig = Rig::new(1, lag());
    rig.server.insert_state(0_u32);
    let hero = rig.players[0].hero;
    rig.server.on_any::<PeerEvent>(move |world, heard| {
        if let PeerEvent::Left { .. } = heard.event {
            *world.state() = world.get(hero).unwrap().steps;
        }
    });
    rig.play(1, |player| (1..=6).for_each(|tag| player.client.at(hero).walk(1, tag)));
    rig.idle(3);
    assert!(rig.truth(0).steps < 3);
    drop(rig.players[0].client.at(hero).fire(7, FUEL));
    hand_off(&mut rig.server, rig.players[0].peer());
    rig.idle(60);
    assert_eq!(*rig.server.state::<u32>(), 6);
    assert_eq!(rig.players[0].client.ids::<Rocket>().count(), 0);

    let hero = rig.server.spawn_for(rig.players[0].peer(), crate::game::hero());
    rig.idle(10);
    let mut tag = 7;
    rig.play(60, |player| {
        tag += 1;
        player.client.at(hero).walk(1, tag);
        assert_eq!(player.client.get(hero).unwrap().steps, tag - 7);
    });
    rig.idle(30);
    assert_eq!(rig.tags(), (1..=67).filter(|&tag| tag != 7).collect::<Vec<_>>());
}

#[test]
fn the_steps_of_a_player_who_leaves_or_whose_server_closes_still_run() {
    for does_player_leave in [true, false] {
        let mut rig = Rig::new(1, lag());
        let hero = rig.players[0].hero;
        let (sender, at_leaving) = std::sync::mpsc::channel();
        rig.server.on_any::<PeerEvent>(move |world, _| sender.send(world.get(hero).unwrap().steps).unwrap());
        rig.play(1, |player| (0..6).for_each(|_| player.client.at(hero).walk(1, 0)));
        if does_player_leave {
            rig.players[0].client.disconnect();
            rig.idle(10);
        } else {
            rig.idle(3);
            rig.server.close();
        }
        assert_eq!(at_leaving.try_recv(), Ok(6));
    }
}

#[test]
fn a_disconnection_takes_the_prediction_back() {
    let mut rig = Rig::new(1, lag());
    rig.server.kick(rig.players[0].peer(), "goodbye");
    rig.play(2, |player| drop(player.client.at(player.hero).fire(1, FUEL)));
    rig.idle(30);
    let player = &rig.players[0];
    assert!(matches!(player.client.connection(), ConnectionState::Closed(_)));
    assert_eq!((player.me().ammo, player.client.ids::<Rocket>().count()), (1_000, 0));
    assert_eq!(player.client.steps_due(player.hero), 0);
}

#[derive(Remote, Default)]
#[remote(singleton)]
struct Tally(u32);

#[farcall::methods]
impl Tally {
    #[rpc(to = server, from = anyone, predict)]
    fn add(&mut self) {
        self.0 += 1;
    }
}

#[test]
fn a_call_that_was_held_until_the_join_is_predicted_when_it_is_sent() {
    let mut rig = Rig::new(0, lag());
    rig.server.spawn_singleton(Tally(10));
    let mut client = rig.net.client_with(ClientOptions::new()).unwrap();
    client.at(Tally::ID).add();
    while client.get(Tally::ID).is_none() {
        rig.net.run(ms(10), &mut rig.server, [&mut client]);
    }
    assert_eq!((client.get(Tally::ID).unwrap().0, rig.server.get(Tally::ID).unwrap().0), (11, 10));
}

#[test]
fn a_singleton_that_is_spawned_again_is_not_predicted_by_the_calls_to_the_old_one() {
    let mut rig = Rig::new(1, lag());
    rig.server.spawn_singleton(Tally(10));
    rig.idle(10);
    rig.server.spawn_singleton(Tally(50));
    rig.players[0].client.at(Tally::ID).add();
    let mut shown = Vec::new();
    rig.play(30, |player| shown.push(player.client.get(Tally::ID).unwrap().0));
    shown.dedup();
    assert_eq!(shown, [11, 50]);
}
