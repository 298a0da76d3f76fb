//! Time, and smooth motion.

use std::f32::consts::{PI, TAU};

use farcall::{Angle, ClientOptions, ServerOptions, prelude::*, sim::Net};

use crate::{game::*, rig::*};

/// Runs a server at 10 Hz and a client at 100 Hz, and gives what `draw` returns for each frame.
fn film<V>(rig: &mut Rig, millis: u64, mut tick: impl FnMut(&mut Server), draw: impl Fn(&Client) -> V) -> Vec<V> {
    let frame = |now: u64| {
        if now.is_multiple_of(100) {
            rig.server.poll();
            tick(&mut rig.server);
            rig.server.flush();
        }
        rig.net.advance(ms(10));
        rig.clients[0].poll();
        rig.clients[0].flush();
        draw(&rig.clients[0])
    };
    (0..millis).step_by(10).map(frame).collect()
}

fn x_of(id: Id<Ship>) -> impl Fn(&Client) -> f32 {
    move |client| client.interpolated(id, |ship| &ship.center).map_or(f32::NAN, |center| center[0])
}

#[test]
fn a_lap_on_a_bad_network_is_never_drawn_backward_and_stays_on_its_path() {
    const RADIUS: f32 = 100.0;
    let place = |seconds: f32| [RADIUS * (seconds * TAU / 10.0).cos(), RADIUS * (seconds * TAU / 10.0).sin()];
    for seed in 0..40 {
        let net = Net::new(seed);
        net.set_conditions(lag(100).jitter(ms(30)).loss(0.05));
        let mut rig = Rig { server: net.server_with(ServerOptions::new()).unwrap(), net, clients: vec![] };
        rig.join(ClientOptions::new());
        let id = rig.server.spawn(Ship { center: place(rig.net.now().as_secs_f32()), ..ship(1) });
        let tick = |server: &mut Server| server.get_mut(id).unwrap().center = place(server.server_time().as_secs_f32());
        let frames = film(&mut rig, 12_000, tick, |client| {
            client.interpolated(id, |ship| &ship.center).map(|at| (at, client.render_time()))
        });
        let frames: Vec<_> = frames.into_iter().flatten().collect();
        for (number, pair) in frames.windows(2).enumerate() {
            let (before, _) = pair[0];
            let ([x, y], time) = pair[1];
            assert!(before[0] * y - before[1] * x >= -1e-2, "seed {seed}: frame {number} goes backward");
            assert!((x.hypot(y) - RADIUS).abs() < 0.02 * RADIUS, "seed {seed}: frame {number} is off the circle");
            // Until the drawn time has reached the first update, the object is shown where it appeared.
            let truth = place(time.as_secs_f32());
            assert!(
                number < 60 || (x - truth[0]).hypot(y - truth[1]) < 0.02 * RADIUS,
                "seed {seed}: frame {number} is off in time"
            );
        }
        let delay = rig.clients[0].server_time() - rig.clients[0].render_time();
        assert!(frames.len() > 1_100, "seed {seed}: {delay:?}");
        assert!(delay < ms(400), "seed {seed}: {delay:?}");
    }
}

#[test]
fn the_delay_adapts_to_jitter() {
    let mut rig = Rig::new(1);
    let id = rig.show(ship(1));
    let delays = [0, 150, 0].map(|jitter| {
        rig.net.set_conditions(lag(20).jitter(ms(jitter)));
        film(&mut rig, 8_000, |server| server.get_mut(id).unwrap().center[0] += 1.0, |_| ());
        rig.clients[0].server_time() - rig.clients[0].render_time()
    });
    assert!(delays[1] > delays[0] + ms(80), "{delays:?}");
    assert!(delays[2] < delays[0] + ms(20), "{delays:?}");
}

#[test]
fn a_teleport_is_not_drawn_as_a_slide_even_if_its_update_is_lost() {
    let mut rig = Rig::new(1);
    let id = rig.show(ship(1));
    rig.net.set_conditions(lag(50).loss(0.3));
    let mut ticks = 0;
    let tick = |server: &mut Server| {
        ticks += 1;
        let jump = if ticks % 20 == 0 && server.teleport(id) { 1_000.0 } else { 0.0 };
        server.get_mut(id).unwrap().center[0] += 1.0 + jump;
    };
    let drawn = film(&mut rig, 20_000, tick, x_of(id));
    assert!(drawn.iter().all(|x| x % 1_000.0 < 210.0));
    assert!(drawn[drawn.len() - 1] > 9_000.0);
}

#[test]
fn nothing_slides_at_first_sight_or_around_a_rest() {
    let mut rig = Rig::new(1);
    rig.net.set_conditions(lag(50));
    let id = rig.server.spawn(Ship { center: [500.0, 0.0], ..ship(1) });
    let still = film(&mut rig, 3_000, |_| {}, x_of(id));
    assert!(still[10..].iter().all(|&x| x == 500.0));

    let mut ticks = 0;
    let tick = |server: &mut Server| {
        ticks += 1;
        server.get_mut(id).unwrap().center[0] += if ticks <= 10 { 10.0 } else { 0.0 };
    };
    let drawn = film(&mut rig, 3_000, tick, x_of(id));
    let steps: Vec<f32> = [500.0].iter().chain(&drawn).zip(&drawn).map(|(before, after)| after - before).collect();
    assert!(
        steps.iter().all(|step| (0.0..1.3).contains(step)),
        "it sets off with no jump, and stops with no overshoot: {steps:?}"
    );
    assert_eq!(drawn.last(), Some(&600.0));
}

#[test]
fn extrapolation_is_bounded() {
    let mut rig = Rig::new(1);
    let id = rig.show(ship(1));
    let advance = |server: &mut Server| server.get_mut(id).unwrap().center[0] += 1.0;
    film(&mut rig, 2_000, advance, |_| ());
    rig.net.set_conditions(lag(0).loss(1.0));
    let last = *film(&mut rig, 3_000, advance, x_of(id)).last().unwrap();
    assert!(last > 21.0, "{last}");
    assert!(last <= 22.51, "{last}");
}

#[test]
fn an_angle_turns_the_short_way() {
    let mut rig = Rig::new(1);
    let id = rig.show(Ship { heading: Angle(PI - 0.1), ..ship(1) });
    let drawn = film(
        &mut rig,
        2_000,
        |server| server.get_mut(id).unwrap().heading.0 *= -1.0,
        |client| client.interpolated(id, |ship| &ship.heading).unwrap(),
    );
    assert!(drawn.iter().all(|angle| angle.0.cos() < -0.99));
    assert!(drawn.iter().any(|angle| angle.0.sin().abs() < 0.05));
}

#[test]
fn a_type_of_the_games_own_can_be_interpolated() {
    use farcall::Interpolate;

    #[derive(Default, serde::Serialize, serde::Deserialize)]
    struct Pose {
        height: f64,
    }
    impl Interpolate for Pose {
        fn interpolate(&self, to: &Self, t: f32) -> Self {
            Self { height: self.height.interpolate(&to.height, t) }
        }
    }
    #[derive(Remote, Default)]
    struct Lift(#[remote(latest)] Pose);

    let mut rig = Rig::new(1);
    let id = rig.show(Lift::default());
    let drawn = film(
        &mut rig,
        2_000,
        |server| server.get_mut(id).unwrap().0.height += 1.0,
        |client| client.interpolated(id, |lift| &lift.0).unwrap().height,
    );
    assert!(drawn[100..].windows(2).all(|pair| (0.08..0.12).contains(&(pair[1] - pair[0]))));
}

macro_rules! glam_test {
    ($name:ident, $glam:ident, $drone:ident) => {
        #[test]
        fn $name() {
            use $glam::{Quat, Vec3};

            #[derive(Remote, Default)]
            struct $drone {
                #[remote(latest, position)]
                at: Vec3,
                #[remote(latest)]
                facing: Quat,
                #[remote(latest, precision = 0.05)]
                rough_at: Vec3,
                #[remote(latest, precision = 0.05)]
                rough_facing: Quat,
            }
            let mut rig = Rig::new(1);
            let id = rig.server.spawn_for(rig.clients[0].peer_id().unwrap(), $drone::default());
            let tick = |server: &mut Server| {
                let drone = server.get_mut(id).unwrap();
                drone.at.x += 0.1;
                drone.facing = Quat::from_rotation_y(drone.at.x);
                (drone.rough_at, drone.rough_facing) = (drone.at, drone.facing);
            };
            let drawn = film(&mut rig, 2_000, tick, |client| {
                let at = [client.interpolated(id, |it| &it.at), client.interpolated(id, |it| &it.rough_at)];
                let facing = [client.interpolated(id, |it| &it.facing), client.interpolated(id, |it| &it.rough_facing)];
                (at.map(Option::unwrap), facing.map(Option::unwrap))
            });
            assert!(drawn[100..].windows(2).all(|pair| pair[1].0[0].x > pair[0].0[0].x));
            for ([at, rough_at], [facing, rough_facing]) in &drawn[100..] {
                assert!(facing.abs_diff_eq(Quat::from_rotation_y(at.x), 1e-3));
                assert!(rough_at.abs_diff_eq(*at, 0.05));
                assert!(rough_facing.abs_diff_eq(*facing, 0.05));
                assert!(rough_facing.is_normalized());
            }
        }
    };
}

glam_test!(glams_vectors_and_quaternions_can_be_interpolated, glam, Drone);
glam_test!(so_can_those_of_glam_0_27, glam_027, Drone27);
glam_test!(so_can_those_of_glam_0_32, glam_032, Drone32);
glam_test!(so_can_those_of_glam_0_33, glam_033, Drone33);

#[test]
#[should_panic = "takes a whole field of `Ship` that is marked `#[remote(latest)]`"]
fn interpolating_anything_but_a_latest_field_says_so() {
    let mut rig = Rig::new(1);
    let id = rig.show(ship(1));
    rig.clients[0].interpolated(id, |ship| &ship.center[0]);
}

#[test]
fn a_client_knows_the_servers_time_and_when_each_call_was_sent() {
    let mut rig = Rig::new(0);
    rig.run(5_000);
    rig.net.set_conditions(lag(100).jitter(ms(20)).loss(0.1));
    rig.join(ClientOptions::new());
    let id = rig.server.spawn(ship(1));
    let said = rig.server.inbox::<Said>();
    film(&mut rig, 20_000, |server| server.at(id).spark(0, vec![]), |_| ());
    assert!(rig.clients[0].server_time().abs_diff(rig.net.now()) <= ms(15));

    let sent = rig.net.now();
    rig.clients[0].at(id).say("now".into());
    rig.run(2_000);
    assert!(said.drain().next().unwrap().sent.abs_diff(sent) <= ms(15));
    let stats = rig.server.stats(rig.peer(0)).unwrap();
    assert!((ms(200)..ms(240)).contains(&stats.round_trip), "{stats:?}");
    assert!((0.03..0.2).contains(&stats.loss), "{stats:?}");
    assert!(stats.bytes_sent > stats.bytes_received);
    assert!(rig.clients[0].stats().bytes_received > 0);
}
