//! Interpolation at different update rates, and where a value that stops is drawn.

use farcall::{ClientOptions, Conditions, ConnectionState, prelude::*};

use crate::{game::*, rig::*};

const FRAME_MS: u64 = 4;
/// From 250 to 2 updates a second.
const PERIODS_MS: [u64; 7] = [4, 16, 48, 100, 132, 248, 500];

/// A ship whose position is the server's time in seconds, until it reaches its wall.
#[derive(Clone, Copy)]
struct Mover {
    id: Id<Ship>,
    period_ms: u64,
    wall: f32,
    by_broadcast: bool,
}

fn mover(rig: &mut Rig, period_ms: u64) -> Mover {
    Mover { id: rig.server.spawn(ship(1)), period_ms, wall: f32::INFINITY, by_broadcast: false }
}

fn rig_on(conditions: Conditions) -> Rig {
    let mut rig = Rig::new(0);
    rig.net.set_conditions(conditions);
    rig.join(ClientOptions::new());
    rig
}

/// Moves the ships, and calls `check` with each ship and the place where it is drawn in each frame.
fn play(rig: &mut Rig, movers: &[Mover], millis: u64, mut check: impl FnMut(&Client, &Mover, f32)) {
    for now in (0..millis).step_by(FRAME_MS as usize) {
        for mover in movers.iter().filter(|mover| now.is_multiple_of(mover.period_ms)) {
            let center = [rig.server.server_time().as_secs_f32().min(mover.wall), 0.0];
            if mover.by_broadcast {
                rig.server.at(mover.id).set_center(center);
            } else {
                rig.server.get_mut(mover.id).unwrap().center = center;
            }
        }
        let before = rig.clients[0].render_time();
        rig.run(FRAME_MS);
        let client = &rig.clients[0];
        assert!(client.render_time() >= before);
        for mover in movers {
            if let Some([x, _]) = client.interpolated(mover.id, |ship| &ship.center) {
                check(client, mover, x);
            }
        }
    }
}

/// After 10 s, returns the share of frames in which a ship is not where it was at the render time.
fn share_off_time(rig: &mut Rig, movers: &[Mover]) -> f64 {
    let mut errors = Vec::new();
    play(rig, movers, 10_000, |_, _, _| {});
    let start = rig.clients[0].render_time();
    // The first updates of a new `play` come early, so they are not judged.
    play(rig, movers, 6_000, |client, _, x| {
        if client.render_time() > start + ms(2_000) {
            errors.push((x - client.render_time().as_secs_f32()).abs());
        }
    });
    errors.iter().filter(|&&error| error > 0.01).count() as f64 / errors.len() as f64
}

fn delay(rig: &Rig) -> std::time::Duration {
    rig.clients[0].server_time() - rig.clients[0].render_time()
}

#[test]
fn every_rate_shows_the_render_time_with_no_more_delay_than_it_needs() {
    for period_ms in PERIODS_MS {
        for by_broadcast in [false, true] {
            let mut rig = rig_on(lag(30));
            let movers = [Mover { by_broadcast, ..mover(&mut rig, period_ms) }];
            assert_eq!(share_off_time(&mut rig, &movers), 0.0, "{period_ms} ms");
            assert!(delay(&rig) < ms(45 + 2 * period_ms), "{period_ms} ms: {:?}", delay(&rig));
        }
    }
}

#[test]
fn all_rates_in_one_world_show_the_same_moment() {
    for (conditions, allowed) in [(lag(30), 0.0), (lag(30).jitter(ms(40)), 0.0), (lag(30).loss(0.05), 0.03)] {
        let mut rig = rig_on(conditions);
        let movers = PERIODS_MS.map(|period_ms| mover(&mut rig, period_ms));
        let share = share_off_time(&mut rig, &movers);
        assert!(share <= allowed, "{share} under {conditions:?}");
    }
}

#[test]
fn the_delay_shrinks_when_the_slow_value_stops() {
    let mut rig = rig_on(lag(30));
    let movers = [16, 500].map(|period_ms| mover(&mut rig, period_ms));
    play(&mut rig, &movers, 10_000, |_, _, _| {});
    assert!(delay(&rig) > ms(530));
    play(&mut rig, &movers[..1], 12_000, |_, _, _| {});
    assert!(delay(&rig) < ms(80), "{:?}", delay(&rig));
}

#[test]
fn a_slow_field_that_is_never_interpolated_adds_no_delay() {
    let mut rig = rig_on(lag(30));
    let movers = [mover(&mut rig, 16)];
    for _ in 0..20 {
        rig.server.get_mut(movers[0].id).unwrap().heading.0 += 1.0;
        play(&mut rig, &movers, 480, |_, _, _| {});
    }
    assert!(delay(&rig) < ms(80), "{:?}", delay(&rig));
}

#[test]
fn a_value_ends_where_it_rests_and_without_loss_never_passes_that_place() {
    for period_ms in PERIODS_MS {
        for (conditions, is_lossy) in [(lag(30), false), (lag(30).jitter(ms(40)), false), (lag(30).loss(0.3), true)] {
            for by_broadcast in [false, true] {
                let mut rig = rig_on(conditions);
                let wall = rig.server.server_time().as_secs_f32() + 3.0;
                let movers = [Mover { wall, by_broadcast, ..mover(&mut rig, period_ms) }];
                let mut last = 0.0;
                play(&mut rig, &movers, 7_000, |_, _, x| {
                    assert!(is_lossy || x <= wall + 1e-4, "{period_ms} ms: {x} is beyond {wall}");
                    last = x;
                });
                assert_eq!(last, wall, "{period_ms} ms under {conditions:?}");
            }
        }
    }
}

#[test]
fn a_teleport_is_a_jump_at_every_rate() {
    for period_ms in PERIODS_MS {
        let mut rig = rig_on(lag(30));
        let movers = [mover(&mut rig, period_ms)];
        play(&mut rig, &movers, 2_000, |_, _, _| {});
        rig.server.teleport(movers[0].id);
        let far = [Mover { wall: -1_000.0, ..movers[0] }];
        play(&mut rig, &far, 2_000, |_, _, x| assert!(x >= 0.0 || x == -1_000.0, "{period_ms} ms: {x}"));
    }
}

#[test]
fn a_client_that_is_short_of_memory_keeps_fewer_updates_and_stays_connected() {
    let mut rig = Rig::new(0);
    rig.join(ClientOptions::new().limits(limits(|limits| limits.world_bytes = 60_000)));
    let movers = [500, 4, 4, 4, 4, 4, 4, 4, 4].map(|period_ms| mover(&mut rig, period_ms));
    assert!(share_off_time(&mut rig, &movers) < 0.01);
    assert_eq!(rig.clients[0].connection(), ConnectionState::Connected);
}
