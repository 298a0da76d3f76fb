//! Clients that do not predict: one of wire version 1, one of another build, a recording, and one written by hand.

use farcall::{ClientOptions, Conditions, LeaveReason, Limits, Playback, prelude::*};
use farcall_core::internal::link::{ConnId, Link};
use farcall_transport::sim::SimLink;

use crate::{framing::*, game::*, rig::*};

#[test]
fn a_client_of_version_1_plays_at_the_pace_without_predicting() {
    let mut rig = Rig::new(0, lag());
    rig.join(ClientOptions::new().wire_version_1());
    rig.join(ClientOptions::new());
    let mut steps = rig.players[0].walk(1);
    assert_eq!((steps, rig.players[0].me().steps), (15, 0));
    rig.run(120, |_, players| {
        steps += players[0].walk(1);
        players[1].walk(1);
    });
    assert!((134..=136).contains(&steps), "{steps}");
    rig.play(1, |player| player.client.at(player.hero).cheer(1));
    rig.play(120, |Player { client, hero }| (0..3).for_each(|_| client.at(*hero).walk(1, 0)));
    rig.idle(30);
    assert!(rig.truth(0).steps <= steps + 121 + 76);
    assert_eq!(rig.players[0].effects().len(), 4);
    for player in 0..2 {
        assert_eq!(rig.players[0].drawn(rig.players[player].hero), rig.truth(player).x);
    }
}

fn play_to_the_end(recording: impl AsRef<std::path::Path>) -> Client {
    let playback = Playback::open(recording.as_ref()).unwrap();
    let mut viewer = playback.client().unwrap();
    viewer.insert_state(Journal::default());
    while !playback.is_finished() {
        playback.advance(FRAME);
        viewer.poll();
    }
    viewer
}

/// Later releases must keep reading this sample. It holds `Ran` and `Own` frames, and ages in lists and in motion.
#[test]
fn a_version_2_recording_of_a_predicting_client_plays() {
    let mut viewer = play_to_the_end(concat!(env!("CARGO_MANIFEST_DIR"), "/prediction/recording-2.farcall"));
    let hero = viewer.get(viewer.mine::<Hero>().unwrap()).unwrap();
    assert_eq!((hero.x, hero.steps, hero.ammo), (134.0 * STRIDE, 134, 997));
    assert_eq!(journal(&mut viewer).effects, [40, 80, 120].map(|tag| [("flash", tag), ("burst", tag)]).concat());
}

#[test]
fn a_recording_shows_the_servers_values_and_each_effect_once() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("recording");
    let mut rig = Rig::new(0, lag().loss(0.1));
    // The frames then fall between the turns, so that the changes have ages.
    rig.net.advance(ms(5));
    rig.join(ClientOptions::new().record(&file));
    rig.play(120, |player| {
        if player.walk(1) > 0 && player.me().steps % 40 == 0 {
            let tag = player.me().steps;
            drop(player.client.at(player.hero).fire(tag, 10));
        }
    });
    rig.idle(60);
    let mut viewer = play_to_the_end(&file);
    assert_eq!(viewer.get(rig.players[0].hero), Some(rig.players[0].me()));
    assert_eq!(journal(&mut viewer).effects.len(), 6);
    assert_eq!(journal(&mut viewer).effects, rig.players[0].effects());
}

/// A client that is written from docs/protocol.md. It has joined with an empty hello, and owns a hero.
struct ByHand {
    link: SimLink,
    hero: Id<Hero>,
}

impl ByHand {
    fn join(rig: &mut Rig) -> Self {
        let mut link = rig.net.network().dial(&Limits::default());
        rig.idle(10);
        link.receive(&mut Vec::new());
        link.send(ConnId(0), 0, 0, with_length(&[0x80]).into());
        link.commit();
        rig.idle(10);
        let peer = rig.server.peers().last().unwrap();
        Self { link, hero: rig.server.spawn_for(peer, hero()) }
    }

    fn call(&self, name: &str, args: &[u8]) -> Vec<u8> {
        let mut methods = farcall::schema().types().iter().flat_map(|of| &of.methods);
        let number = methods.position(|method| method.name == name).unwrap() as u64;
        let handle = serde_json::to_value(self.hero).unwrap().as_u64().unwrap() & 0xffff_ffff;
        [&varint(16 + 4 * number), &varint(handle), args].concat()
    }

    fn log(&mut self, frames: &[u8]) {
        self.link.send(ConnId(0), 0, 0, batch(frames).into());
        self.link.commit();
    }

    fn datagram(&mut self, frames: &[u8]) {
        self.link.send_datagram(ConnId(0), [&[0, 0, 0], frames].concat().into());
        self.link.commit();
    }
}

fn view(advance: u64) -> Vec<u8> {
    [vec![12, 3], varint(advance)].concat()
}

fn copies(first: u64, frames: &[u8]) -> Vec<u8> {
    [vec![12, 4], varint(first), with_length(frames)].concat()
}

#[test]
fn a_view_time_is_the_present_without_a_frame_and_never_goes_back_or_ahead() {
    let mut rig = Rig::new(1, Conditions::default());
    let mut client = ByHand::join(&mut rig);
    let look = client.call("look", &rmp_serde::to_vec(&(rig.players[0].hero,)).unwrap());
    let claimed = rig.server.server_time().as_millis() as u64 - 100;
    client.log(&[&look[..], &view(claimed), &look].concat());
    rig.idle(1);
    client.datagram(&copies(3, &[view(claimed - 50), look.clone(), view(u64::MAX), look].concat()));
    rig.idle(1);
    let looks = &journal(&mut rig.server).looks;
    let times: Vec<_> = looks.iter().map(|look| look.view_time).collect();
    assert_eq!(times, [looks[0].now, ms(claimed), ms(claimed), looks[3].now]);
}

#[test]
fn a_copy_is_taken_only_as_the_next_call_and_the_log_then_skips_it() {
    let mut rig = Rig::new(0, Conditions::default());
    let mut client = ByHand::join(&mut rig);
    let calls = [1, 2, 3, 4].map(|tag| client.call("cheer", &[0x91, tag]));
    client.datagram(&copies(2, &calls[1..3].concat()));
    rig.idle(1);
    assert_eq!(rig.tags(), [0; 0]);
    client.datagram(&copies(1, &calls[..2].concat()));
    client.datagram(&copies(1, &calls[..3].concat()));
    rig.idle(1);
    assert_eq!(rig.tags(), [1, 2, 3]);
    client.log(&calls.concat());
    rig.idle(1);
    assert_eq!(rig.tags(), [1, 2, 3, 4]);
}

#[test]
fn steps_in_datagrams_keep_the_pace_too() {
    let mut rig = Rig::new(0, Conditions::default());
    let mut client = ByHand::join(&mut rig);
    let steps = client.call("walk", &[0x92, 1, 0]).repeat(100);
    client.datagram(&steps);
    rig.idle(30);
    assert_eq!(rig.server.get(client.hero).unwrap().steps, 76);
}

#[test]
fn a_frame_in_the_wrong_place_ends_the_connection() {
    let on_log = [copies(1, &[]), vec![12, 5, 1], vec![12, 6, 0]].map(|frames| (true, frames));
    let in_datagram = [view(1), copies(1, &[13, 0]), copies(1, &copies(1, &[]))].map(|frames| (false, frames));
    for (is_on_log, frames) in on_log.into_iter().chain(in_datagram) {
        let mut rig = Rig::new(0, Conditions::default());
        let mut client = ByHand::join(&mut rig);
        let events = rig.server.inbox::<PeerEvent>();
        if is_on_log {
            client.log(&frames)
        } else {
            client.datagram(&frames)
        }
        rig.idle(2);
        let left = events.drain().next().unwrap().event;
        assert!(matches!(left, PeerEvent::Left { reason: LeaveReason::BadMessage(_), .. }), "{frames:?}");
    }
}

#[test]
fn a_client_predicts_only_where_the_servers_table_agrees() {
    for (predict, pace, expected_steps, is_predicted) in [
        (true, Some(60.0), 15, true),
        (true, Some(20.0), 5, false),
        (false, None, 15, false),
        (true, Some(-1.0), 15, false),
    ] {
        let mut table = serde_json::to_value(farcall::schema()).unwrap();
        let hero_type = farcall::schema().types().iter().position(|of| of.name == "Hero").unwrap();
        let methods = table["types"][hero_type]["methods"].as_array_mut().unwrap();
        let walk = methods.iter_mut().find(|method| method["name"] == "walk").unwrap();
        (walk["predict"], walk["pace"]) = (predict.into(), pace.into());
        let welcome = serde_json::json!({ "welcome": {
            "peer": 9, "name": "Ada", "origin": 0, "time_us": 0, "message_bytes": 1 << 20, "token": 1,
            "resume_grace_ms": 0, "table": table, "prediction_ms": 1_000,
        }});
        let net = farcall::sim::Net::new(1);
        let mut server = net.network().listen(&Limits::default());
        let mut client = net.client();
        client.poll();
        server.receive(&mut Vec::new());
        server.send(ConnId(0), 0, 0, with_length(&rmp_serde::to_vec_named(&welcome).unwrap()).into());
        server.send(ConnId(0), 0, 0, batch(&[4, 1, 9, 5, 1, 1, hero_type as u8, 0]).into());
        server.commit();
        client.poll();
        net.advance(ms(400));
        client.poll();
        let mut player = Player { hero: client.mine().unwrap(), client };
        assert_eq!([player.walk(1), player.walk(1)], [expected_steps, 0]);
        assert_eq!(player.me().steps > 0, is_predicted);
    }
}
