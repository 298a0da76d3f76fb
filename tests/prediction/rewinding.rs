//! `seen` gives both sides what the caller drew.

use std::time::Duration;

use farcall::{Conditions, prelude::*};

use crate::{game::*, rig::*};

/// The second player runs to and fro, and the first looks at it. Returns how far each look on the server was from what
/// the first player had drawn.
fn errors(conditions: Conditions, stick: impl Fn(u32) -> i8) -> Vec<f32> {
    let mut rig = Rig::new(2, conditions);
    let (mut frame, mut drawn) = (0, Vec::new());
    rig.run(900, |_, players| {
        let [watcher, runner] = players else { unreachable!() };
        frame += 1;
        runner.walk(stick(frame));
        let x = watcher.drawn(runner.hero);
        if frame > 300 {
            drawn.push(x);
            watcher.client.at(watcher.hero).look(runner.hero);
        }
    });
    rig.idle(60);
    let looks = &journal(&mut rig.server).looks;
    assert_eq!(looks.len(), drawn.len());
    let mut errors: Vec<f32> = looks.iter().zip(drawn).map(|(look, x)| (look.seen.unwrap() - x).abs()).collect();
    errors.sort_by(f32::total_cmp);
    errors
}

#[test]
fn the_server_sees_what_the_caller_drew() {
    let to_and_fro = |frame| if frame / 20 % 2 == 0 { 1 } else { -1 };
    let stop_and_go = |frame| i8::from(frame / 25 % 2 == 0);
    // A view time is cut to whole milliseconds, and a value at rest is drawn exactly but seen rounded.
    assert!(errors(lag(), to_and_fro)[599] < 0.006);
    assert!(errors(lag(), stop_and_go)[599] < 0.011);
    assert!(errors(lag().loss(0.05).jitter(ms(10)), to_and_fro)[590] < 0.02);
}

#[test]
fn the_server_sees_what_the_caller_drew_although_it_flushes_between_the_turns() {
    let mut rig = Rig::new(2, lag());
    let mut drawn = Vec::new();
    for frame in 0..1_200 {
        rig.net.advance(ms(7));
        if frame % 4 == 0 {
            rig.server.poll();
            rig.server.flush();
        }
        let [watcher, runner] = &mut rig.players[..] else { unreachable!() };
        watcher.client.poll();
        runner.client.poll();
        runner.walk(2);
        if (600..1_100).contains(&frame) {
            drawn.push(watcher.drawn(runner.hero));
            watcher.client.at(watcher.hero).look(runner.hero);
        }
        watcher.client.flush();
        runner.client.flush();
    }
    let looks = &journal(&mut rig.server).looks;
    assert_eq!(looks.len(), drawn.len());
    assert!(looks.iter().zip(drawn).all(|(look, x)| (look.seen.unwrap() - x).abs() < 0.012));
}

#[test]
fn the_server_sees_what_the_caller_drew_although_two_flushes_stand_for_one_moment() {
    let mut rig = Rig::new(1, lag());
    let (target, mut drawn) = (rig.server.spawn(hero()), Vec::new());
    let Player { client, hero } = &mut rig.players[0];
    for frame in 0..600 {
        if frame % 5 == 0 {
            rig.server.get_mut(target).unwrap().x += 3.0;
        }
        rig.net.run(ms(10), &mut rig.server, [&mut *client]);
        if (300..500).contains(&frame) {
            drawn.push(client.interpolated(target, |hero| &hero.x).unwrap());
            client.at(*hero).look(target);
        }
    }
    let looks = &journal(&mut rig.server).looks;
    assert_eq!(looks.len(), drawn.len());
    assert!(looks.iter().zip(drawn).all(|(look, x)| (look.seen.unwrap() - x).abs() < 0.07));
}

#[test]
fn every_replay_and_the_server_get_the_same_view_time_and_the_same_value() {
    let mut rig = Rig::new(2, lag());
    for frames in [300, 12] {
        rig.run(frames, |_, players| _ = players[1].walk(1));
        if frames == 300 {
            let other = rig.players[1].hero;
            let Player { client, hero } = &mut rig.players[0];
            client.at(*hero).look(other);
            let view_time = Duration::from_millis(client.render_time().as_millis() as u64);
            assert_eq!(journal(client).looks[0].view_time, view_time);
        }
    }
    let on_server = journal(&mut rig.server).looks[0];
    let replays = &journal(&mut rig.players[0].client).looks;
    assert!(replays.len() >= 6);
    for replay in replays {
        assert_eq!((replay.seen, replay.view_time), (on_server.seen, on_server.view_time));
    }
}

#[test]
fn nobody_rewinds_beyond_the_limit() {
    let mut rig = Rig::with(with_limits(|limits| limits.rewind = ms(200)), 2, Conditions::default().delay(ms(200)));
    rig.run(120, |server, players| {
        let now = server.server_time().as_secs_f32();
        server.get_mut(players[1].hero).unwrap().x = now;
        players[0].client.at(players[0].hero).look(players[1].hero);
    });
    let look = *journal(&mut rig.server).looks.last().unwrap();
    assert_eq!(look.now - look.view_time, ms(200));
    assert!((look.seen.unwrap() - look.view_time.as_secs_f32()).abs() < 0.011);
}

#[test]
fn an_object_that_has_been_teleported_since_is_not_seen() {
    let mut rig = Rig::new(2, lag());
    let other = rig.players[1].hero;
    let look = |player: &mut Player| player.client.at(player.hero).look(other);
    rig.play(10, look);
    rig.server.teleport(other);
    rig.server.get_mut(other).unwrap().x = 50.0;
    rig.play(60, look);
    let mut seen: Vec<_> = journal(&mut rig.server).looks.iter().map(|look| look.seen).collect();
    seen.dedup();
    assert_eq!(seen, [Some(0.0), None, Some(50.0)]);
}

#[test]
fn the_servers_own_call_sees_the_present() {
    let mut rig = Rig::new(2, lag());
    let (hero, other) = (rig.players[0].hero, rig.players[1].hero);
    rig.play(10, |player| player.client.at(hero).look(other));
    rig.server.get_mut(other).unwrap().x = 0.123;
    rig.server.at(hero).look(other);
    let now = rig.server.server_time();
    assert_eq!(journal(&mut rig.server).looks.last(), Some(&Look { seen: Some(0.123), view_time: now, now }));
}

#[derive(Remote, Default)]
struct Spy {
    #[remote(latest)]
    x: f32,
}

#[farcall::methods]
impl Spy {
    #[rpc(to = server, predict)]
    fn peek(&self, cx: &mut PredictCx<Self>, at: Id<Spy>) {
        cx.seen(at, |spy| &spy.x);
    }
}

#[test]
fn seen_names_the_attribute_that_a_field_lacks() {
    let mut rig = Rig::new(0, lag());
    let faults = rig.server.inbox::<Fault>();
    let [one, other] = [(); 2].map(|()| rig.server.spawn(Spy::default()));
    rig.server.at(one).peek(other);
    rig.idle(1);
    let fault = faults.drain().next().unwrap().event.to_string();
    assert!(fault.contains("a whole field of `Spy` that is marked `#[remote(latest, rewind)]`"), "{fault}");
}
