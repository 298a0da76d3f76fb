//! An effect plays once on every machine, and at once for its caller.

use farcall::{Conditions, prelude::*};

use crate::{game::*, rig::*};

const CHEER: [(&str, u32); 4] = [("flash", 1), ("flash", 2), ("spark", 1), ("sing", 1)];

fn sorted(mut effects: Vec<(&'static str, u32)>) -> Vec<(&'static str, u32)> {
    effects.sort_unstable();
    effects
}

#[test]
fn the_caller_plays_an_effect_in_its_next_poll_and_never_again() {
    let mut rig = Rig::new(2, lag());
    let Player { client, hero } = &mut rig.players[0];
    let heard = client.inbox::<Fired>();
    client.at(*hero).cheer(1);
    rig.play(60, |player| assert_eq!(player.effects(), CHEER));
    assert_eq!(heard.drain().map(|heard| heard.event.tag).collect::<Vec<_>>(), [1, 2]);
    assert_eq!(sorted(rig.players[1].effects()), sorted(CHEER.to_vec()));
    assert_eq!(journal(&mut rig.server).effects, CHEER);
}

#[test]
fn an_effect_that_is_confirmed_before_any_replay_is_played_from_the_log() {
    let mut rig = Rig::new(1, Conditions::default());
    let Player { client, hero } = &mut rig.players[0];
    client.at(*hero).cheer(1);
    client.flush();
    rig.server.poll();
    rig.idle(10);
    assert_eq!(rig.players[0].effects(), CHEER);
}

#[test]
fn an_effect_that_the_caller_did_not_predict_is_played_from_the_log() {
    let mut rig = Rig::new(1, lag());
    let hero = rig.players[0].hero;
    rig.server.get_mut(hero).unwrap().ammo = 0;
    rig.idle(10);
    rig.server.get_mut(hero).unwrap().ammo = 1;
    // The log that brings the ammunition is as late as the confirmation.
    let reply = rig.players[0].client.at(hero).fire(5, FUEL);
    rig.players[0].client.flush();
    rig.net.advance(ms(60));
    rig.server.poll();
    rig.idle(30);
    assert_eq!(reply.try_take(), Some(Ok(true)));
    assert_eq!(rig.players[0].effects(), [("flash", 5)]);
}

#[test]
fn an_unreliable_effect_is_never_lost_for_its_caller() {
    let mut rig = Rig::new(1, Conditions::default().loss(0.3));
    let mut tag = 0;
    rig.run(200, |server, players| {
        tag += 2;
        players[0].client.at(players[0].hero).cheer(tag);
        players[0].client.flush();
        server.poll();
    });
    rig.idle(60);
    let played = sorted(rig.players[0].effects());
    assert_eq!(played.len(), 800);
    assert_eq!(played, sorted(journal(&mut rig.server).effects.clone()));
}

#[test]
fn an_effect_on_a_stand_in_is_not_played_again_on_the_real_object() {
    let mut rig = Rig::new(1, lag());
    rig.play(30, |player| _ = player.walk(0));
    let Player { client, hero } = &mut rig.players[0];
    drop(client.at(*hero).fire(1, 3));
    rig.play(60, |player| _ = player.walk(0));
    assert_eq!(rig.players[0].effects(), [("flash", 1), ("burst", 1)]);
    assert_eq!(rig.players[0].client.ids::<Rocket>().count(), 0);
}

#[test]
fn the_servers_own_call_plays_its_effects_for_the_owner_too() {
    let mut rig = Rig::new(1, lag());
    rig.server.at(rig.players[0].hero).cheer(1);
    rig.idle(30);
    assert_eq!(sorted(rig.players[0].effects()), sorted(CHEER.to_vec()));
    assert_eq!(journal(&mut rig.server).ran, [(PeerId::SERVER, 1)]);
}
