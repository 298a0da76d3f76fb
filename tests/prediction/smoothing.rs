//! What `interpolated` draws: for the player who predicts, and for those who watch.

use std::time::Duration;

use farcall::prelude::*;

use crate::{game::*, rig::*};

/// Runs frames of 4 ms on the clients, and gives the server a frame whenever `server_frame` says so.
fn run_fast(
    rig: &mut Rig,
    frames: u32,
    mut server_frame: impl FnMut(&mut Server),
    mut game: impl FnMut(&mut [Player]),
) {
    for _ in 0..frames {
        rig.net.advance(ms(4));
        server_frame(&mut rig.server);
        rig.players.iter_mut().for_each(|player| player.client.poll());
        game(&mut rig.players);
        rig.players.iter_mut().for_each(|player| player.client.flush());
    }
}

/// Returns a server's loop whose frames take from 8 to 40 ms.
fn uneven(mut frame: impl FnMut(&mut Server)) -> impl FnMut(&mut Server) {
    let (mut rng, mut wait) = (fastrand::Rng::with_seed(1), 0);
    move |server| {
        if wait == 0 {
            wait = rng.u32(2..=10);
            server.poll();
            frame(server);
        }
        wait -= 1;
    }
}

const PER_FAST_FRAME: f32 = STRIDE * 60.0 * 0.004;

#[test]
fn a_predicted_hero_moves_evenly_between_its_steps() {
    let mut rig = Rig::new(1, lag().loss(0.05));
    let mut drawn = Vec::new();
    run_fast(&mut rig, 1_000, uneven(Server::flush), |players| {
        players[0].walk(1);
        drawn.push(players[0].drawn(players[0].hero));
        assert!((0.0..=STRIDE).contains(&(players[0].me().x - drawn.last().unwrap())));
    });
    let (low, high) = speeds(&drawn[1..], PER_FAST_FRAME);
    assert!(low > 0.94 && high < 1.06, "{low} to {high}");
}

#[test]
fn others_see_an_even_speed_although_flushes_hold_more_or_fewer_steps() {
    let mut rig = Rig::new(2, lag());
    let cart = rig.server.spawn(Cart::default());
    let (mut heroes, mut carts) = (Vec::new(), Vec::new());
    let server_frame = uneven(|server| {
        (0..server.steps_due(cart)).for_each(|_| server.at(cart).roll());
        server.flush();
    });
    run_fast(&mut rig, 3_000, server_frame, |players| {
        players[1].walk(8);
        // The render time itself speeds up and slows down while its delay adapts.
        let time = players[0].client.render_time().as_secs_f32();
        heroes.push((time, players[0].drawn(players[1].hero) / (8.0 * STRIDE * 60.0)));
        carts.push((time, players[0].client.interpolated(cart, |cart| &cart.x).unwrap_or(0.0) / 20.0));
    });
    for drawn in [heroes, carts] {
        let speeds = drawn[1_000..].windows(2).map(|pair| (pair[1].1 - pair[0].1) / (pair[1].0 - pair[0].0));
        let uneven = speeds.filter(|speed| !(0.9..1.1).contains(speed)).count();
        assert!(uneven < 40, "{uneven} of 2,000 frames");
    }
}

#[test]
fn a_fixed_tick_in_an_uneven_loop_is_drawn_evenly_if_the_flush_names_its_moment() {
    let [plain, dated] = [false, true].map(|names_moment| {
        let mut rig = Rig::new(1, lag());
        let cart = rig.server.spawn(Cart::default());
        let mut ticked_until = rig.server.server_time();
        let server_frame = uneven(|server| {
            while ticked_until + FRAME <= server.server_time() {
                ticked_until += FRAME;
                server.get_mut(cart).unwrap().x += FRAME.as_secs_f32();
            }
            if names_moment { server.flush_at(ticked_until) } else { server.flush() }
        });
        let mut drawn = Vec::new();
        run_fast(&mut rig, 2_000, server_frame, |players| {
            let client = &players[0].client;
            drawn.push((client.render_time().as_secs_f32(), client.interpolated(cart, |cart| &cart.x).unwrap_or(0.0)));
        });
        let speeds = drawn[1_000..].windows(2).map(|pair| (pair[1].1 - pair[0].1) / (pair[1].0 - pair[0].0));
        speeds.map(|speed| (speed - 1.0).abs()).fold(0.0, f32::max)
    });
    assert!(plain > 0.3, "{plain}");
    assert!(dated < 0.06, "{dated}");
}

#[test]
fn a_moment_far_from_the_present_does_no_harm() {
    for moment in [Duration::ZERO, Duration::MAX] {
        let mut rig = Rig::new(1, lag());
        let hero = rig.players[0].hero;
        rig.run(60, |server, _| {
            server.get_mut(hero).unwrap().x += 1.0;
            server.flush_at(moment);
        });
        rig.idle(240);
        assert_eq!(rig.players[0].drawn(hero), 60.0);
        assert!(rig.players[0].client.server_time().abs_diff(rig.server.server_time()) < ms(20));
    }
}

#[test]
fn a_correction_fades_in_over_150_ms() {
    let mut rig = Rig::new(1, lag());
    rig.play(60, |player| _ = player.walk(0));
    rig.server.get_mut(rig.players[0].hero).unwrap().x = 9.0;
    let mut drawn = Vec::new();
    rig.play(30, |player| {
        player.walk(0);
        drawn.push(player.drawn(player.hero));
    });
    assert_eq!((drawn[0], drawn[29]), (0.0, 9.0));
    assert!((8..=9).contains(&drawn.iter().filter(|x| (0.01..8.99).contains(*x)).count()), "{drawn:?}");
    let (low, high) = speeds(&drawn, 1.0);
    assert!(low > -0.001 && high < 1.06, "{drawn:?}");
}

#[test]
fn a_teleport_and_a_long_frame_are_not_smoothed() {
    for is_teleport in [true, false] {
        let mut rig = Rig::new(1, lag());
        let hero = rig.players[0].hero;
        rig.play(60, |player| _ = player.walk(0));
        if is_teleport {
            rig.server.teleport(hero);
        }
        rig.server.get_mut(hero).unwrap().x = 9.0;
        if !is_teleport {
            rig.net.run(ms(300), &mut rig.server, []);
        }
        rig.play(30, |player| {
            player.walk(0);
            assert_eq!(player.drawn(hero), player.me().x);
        });
        assert_eq!(rig.players[0].me().x, 9.0);
    }
}

#[test]
fn the_switches_to_and_from_prediction_make_no_jump() {
    let mut rig = Rig::new(1, lag());
    let (mut frame, mut drawn, mut ahead) = (0, Vec::new(), Vec::new());
    rig.run(400, |server, players| {
        frame += 1;
        let player = &mut players[0];
        server.get_mut(player.hero).unwrap().x += 1.0;
        if frame == 200 {
            player.client.at(player.hero).write("x".into());
        }
        drawn.push(player.drawn(player.hero));
        ahead.push(player.me().x - player.drawn(player.hero));
    });
    let (low, high) = speeds(&drawn[100..], 1.0);
    assert!(low > -0.01 && high < 2.0, "{low} to {high}");
    assert!((ahead[399] - ahead[190]).abs() < 1.0, "ordinary interpolation has taken over again");
}

#[test]
fn a_real_object_goes_on_where_its_stand_in_was_drawn() {
    let mut rig = Rig::new(1, lag());
    rig.play(60, |player| _ = player.walk(0));
    // The rocket starts 3 further on than the client expects.
    rig.server.get_mut(rig.players[0].hero).unwrap().x = 3.0;
    rig.play(1, |player| {
        player.walk(0);
        drop(player.client.at(player.hero).fire(1, 1_000));
    });
    let mut drawn = Vec::new();
    rig.play(40, |player| {
        player.walk(0);
        drawn.push(player.client.interpolated(player.client.mine::<Rocket>().unwrap(), |rocket| &rocket.x).unwrap());
    });
    let (low, high) = speeds(&drawn, 1.0);
    assert!(low > 0.94 && high < 1.4, "{drawn:?}");
    assert!((42.0..=43.0).contains(&drawn[39]), "{drawn:?}");
}
