//! 250 bodies drift and turn in a box, at 30 Hz. Their updates cross real QUIC, with a round trip of 100 ms and 5% loss.

use std::{collections::VecDeque, iter, thread, time::Duration};

use anyhow::{Context, Result, bail};
use farcall::prelude::*;
use farcall_bench::{
    drive::LOOPBACK,
    job::{Figures, Job},
};
use fastrand::Rng;
use glam::{Quat, Vec3};
use serde::{Deserialize, Serialize};

use crate::{
    clock::{self, Ticker},
    workloads::internet::relay::{Link, Relay, Route},
};

const BODIES: usize = 250;
const BOX_SIDE: f32 = 100.0;
const TICKS_PER_SECOND: u32 = 30;
const TICKS_PER_COURSE: u32 = 3 * TICKS_PER_SECOND;
const WARM_UP_TICKS: u32 = 3 * TICKS_PER_SECOND;
/// A copy that is not one of this many newest values counts as wrong.
const KEPT_TICKS: usize = 60;

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Pose {
    position: [f32; 3],
    rotation: [f32; 4],
}

/// One way to declare a body.
trait Declared: Remote {
    const NAME: &str;
    /// How far the client's position and rotation may be from the server's.
    const PRECISION: [f32; 2] = [0.0; 2];

    fn of(pose: Pose) -> Self;
    fn pose(&self) -> Pose;
}

#[derive(Remote, Default)]
struct QuantizedBody {
    #[remote(latest, precision = 0.01)]
    position: [f32; 3],
    #[remote(latest, precision = 0.001)]
    rotation: [f32; 4],
}

impl Declared for QuantizedBody {
    const NAME: &str = "precision";
    const PRECISION: [f32; 2] = [0.01, 0.001];

    fn of(Pose { position, rotation }: Pose) -> Self {
        Self { position, rotation }
    }

    fn pose(&self) -> Pose {
        Pose { position: self.position, rotation: self.rotation }
    }
}

#[derive(Remote, Default)]
struct TwoFieldBody {
    #[remote(latest)]
    position: [f32; 3],
    #[remote(latest)]
    rotation: [f32; 4],
}

impl Declared for TwoFieldBody {
    const NAME: &str = "two_fields";

    fn of(Pose { position, rotation }: Pose) -> Self {
        Self { position, rotation }
    }

    fn pose(&self) -> Pose {
        Pose { position: self.position, rotation: self.rotation }
    }
}

#[derive(Remote, Default)]
struct StructBody(#[remote(latest)] Pose);

impl Declared for StructBody {
    const NAME: &str = "one_struct";

    fn of(pose: Pose) -> Self {
        Self(pose)
    }

    fn pose(&self) -> Pose {
        self.0
    }
}

/// A body as the game simulates it.
struct Drifter {
    position: Vec3,
    rotation: Quat,
    velocity: Vec3,
    axis: Vec3,
    ticks_left: u32,
}

impl Drifter {
    fn new(rng: &mut Rng) -> Self {
        let position = Vec3::from_array([(); 3].map(|()| rng.f32() * BOX_SIDE));
        let rotation = Quat::from_axis_angle(direction(rng), rng.f32() * std::f32::consts::TAU);
        let ticks_left = rng.u32(..TICKS_PER_COURSE);
        Self { position, rotation, velocity: velocity(rng), axis: direction(rng), ticks_left }
    }

    fn step(&mut self, rng: &mut Rng) -> Pose {
        if self.ticks_left == 0 {
            (self.velocity, self.axis, self.ticks_left) = (velocity(rng), direction(rng), TICKS_PER_COURSE);
        }
        self.ticks_left -= 1;
        let seconds = 1.0 / TICKS_PER_SECOND as f32;
        self.position += self.velocity * seconds;
        self.velocity = Vec3::select(self.position.cmplt(Vec3::ZERO), self.velocity.abs(), self.velocity);
        self.velocity = Vec3::select(self.position.cmpgt(Vec3::splat(BOX_SIDE)), -self.velocity.abs(), self.velocity);
        self.rotation = (Quat::from_axis_angle(self.axis, 45_f32.to_radians() * seconds) * self.rotation).normalize();
        Pose { position: self.position.to_array(), rotation: self.rotation.to_array() }
    }
}

fn direction(rng: &mut Rng) -> Vec3 {
    Vec3::from_array([(); 3].map(|()| rng.f32() - 0.5)).normalize_or(Vec3::X)
}

fn velocity(rng: &mut Rng) -> Vec3 {
    direction(rng) * (1.0 + 3.0 * rng.f32())
}

fn is_close<B: Declared>(held: Pose, exact: Pose) -> bool {
    let within =
        |held: &[f32], exact: &[f32], precision| iter::zip(held, exact).all(|(a, b)| (a - b).abs() <= precision);
    within(&held.position, &exact.position, B::PRECISION[0]) && within(&held.rotation, &exact.rotation, B::PRECISION[1])
}

/// Both sides run one frame in each tick. A copy's age is taken in that frame, right after the server's flush.
fn play<B: Declared>(ticks: u32) -> Result<Figures> {
    let mut server = farcall::bind(LOOPBACK)?;
    let route = Route::to(server.local_addr())?;
    let mut client = farcall::connect(route.address()?.to_string())?;
    let relay = Relay::start(Link { loss: 0.05, ..Link::default() }, vec![route], clock::now()..Duration::MAX);
    let mut rng = Rng::with_seed(1);
    let mut drifters: Vec<_> = (0..BODIES).map(|_| Drifter::new(&mut rng)).collect();
    let ids: Vec<_> = drifters.iter_mut().map(|drifter| server.spawn(B::of(drifter.step(&mut rng)))).collect();
    let mut history: VecDeque<Vec<Pose>> = VecDeque::new();
    let mut ticker = Ticker::new(Duration::from_secs(1) / TICKS_PER_SECOND);
    let mut before = (0, 0);
    let mut fresh = 0;
    for tick in 0..WARM_UP_TICKS + ticks {
        ticker.sleep();
        if tick == WARM_UP_TICKS {
            before = traffic(&server, &client)?;
        }
        server.poll();
        history.truncate(KEPT_TICKS);
        history.push_front(drifters.iter_mut().map(|drifter| drifter.step(&mut rng)).collect());
        for (&id, &pose) in iter::zip(&ids, &history[0]) {
            *server.get_mut(id).context("a body is gone")? = B::of(pose);
        }
        server.flush();
        client.poll();
        client.flush();
        for (number, &id) in ids.iter().enumerate().filter(|_| tick >= WARM_UP_TICKS) {
            let held = client.get(id).context("a body has not arrived")?.pose();
            match history.iter().position(|poses| is_close::<B>(held, poses[number])) {
                Some(age) => fresh += u32::from(age <= 3),
                None => bail!("the client holds a value that the server never had"),
            }
        }
    }
    let after = traffic(&server, &client)?;
    relay.finish()?;
    let updates = f64::from(ticks) * BODIES as f64;
    Ok(vec![
        (format!("body_bytes_{}", B::NAME), (after.0 - before.0) as f64 / updates),
        (format!("body_upstream_bytes_{}", B::NAME), (after.1 - before.1) as f64 / updates),
        (format!("fresh_share_{}", B::NAME), f64::from(fresh) / updates),
    ])
}

/// Returns what the server and the client have sent, with QUIC's overhead and with the packets that were lost.
fn traffic(server: &Server, client: &Client) -> Result<(u64, u64)> {
    let stats = client.peer_id().and_then(|peer| server.stats(peer)).context("the client has not joined")?;
    Ok((stats.bytes_sent, client.stats().bytes_sent))
}

/// The three games mostly sleep, so they run at the same time.
pub fn measure(job: &Job) -> Result<Figures> {
    let ticks = job.lasts(30_000).as_secs() as u32 * TICKS_PER_SECOND;
    let games = [play::<QuantizedBody>, play::<TwoFieldBody>, play::<StructBody>]
        .map(|play| thread::spawn(move || play(ticks)));
    let figures = games.into_iter().map(|game| game.join().ok().context("a game panicked")?);
    Ok(figures.collect::<Result<Vec<_>>>()?.concat())
}
