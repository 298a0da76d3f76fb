//! `arena`: players of the arena example who all see each other, at 60 steps and 60 flushes a second.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use arena_rules::Fighter;
use farcall::{Conditions, prelude::*, sim::Net};
use farcall_bench::{
    drive::LOOPBACK,
    job::{Figures, Job, figures},
};
use fastrand::Rng;

use crate::{
    clock::{self, SIXTY_HZ, Ticker},
    workloads::internet::relay::{Link, Relay, Route},
};

const WARM_UP_FRAMES: u32 = 300;
/// The players whose traffic is counted. The others are blind, since two cores cannot run 64 whole clients in real time.
const MEASURED: usize = 8;
const STEPS_TO_REPLAY: u32 = 12;

/// A player who always runs and turns, shoots about once a second, and launches a rocket about every five seconds.
struct Player {
    client: Client,
    rng: Rng,
    stick: [i8; 2],
    facing: u8,
    turn: i8,
}

impl Player {
    fn new(number: usize, client: Client) -> Self {
        Self { client, rng: Rng::with_seed(number as u64), stick: [1, 0], facing: 0, turn: 1 }
    }

    fn act(&mut self) {
        let Self { client, rng, .. } = self;
        let Some(me) = client.mine::<Fighter>() else { return };
        for _ in 0..client.steps_due(me) {
            if rng.u8(..30) == 0 {
                let sticks = [[1, 0], [1, 1], [0, 1], [-1, 1], [-1, 0], [-1, -1], [0, -1], [1, -1]];
                (self.stick, self.turn) = (sticks[rng.usize(..8)], [-2, -1, 1, 2][rng.usize(..4)]);
            }
            self.facing = self.facing.wrapping_add_signed(self.turn);
            client.at(me).step(self.stick, Some(self.facing));
            let aim = [(); 2].map(|()| (2.0 * rng.f32() - 1.0) * arena_rules::HALF_SIZE);
            match rng.u16(..300) {
                0 => client.at(me).launch(aim),
                1..=5 => drop(client.at(me).shoot(aim)),
                _ => {}
            }
        }
    }
}

fn open(server: &mut Server) {
    server.on_any::<PeerEvent>(|world, heard| {
        if let PeerEvent::Joined { name, .. } = heard.event {
            arena_rules::join(world, heard.target, name);
        }
    });
}

fn serve_frame(server: &mut Server) {
    server.poll();
    arena_rules::tick(server);
    server.flush();
}

/// Lets these players play as usual, but see no fighter but their own.
fn blind<'a>(server: &mut Server, players: impl Iterator<Item = &'a Player>) {
    for peer in players.filter_map(|player| player.client.peer_id()) {
        for fighter in server.ids::<Fighter>() {
            server.hide(peer, fighter);
        }
    }
}

/// Returns the kB/s that one player sends and is sent, on real QUIC with a round trip of 100 ms and 5% loss.
fn bandwidth(count: usize, frames: u32) -> Result<[f64; 2]> {
    let mut server = farcall::bind(LOOPBACK)?;
    open(&mut server);
    let routes = (0..count).map(|_| Route::to(server.local_addr())).collect::<Result<Vec<_>>>()?;
    let join = |(number, route): (_, &Route)| Ok(Player::new(number, farcall::connect(route.address()?.to_string())?));
    let mut players = routes.iter().enumerate().map(join).collect::<Result<Vec<_>>>()?;
    let relay = Relay::start(Link { loss: 0.05, ..Link::default() }, routes, clock::now()..Duration::MAX);
    let mut ticker = Ticker::new(SIXTY_HZ);
    let mut run = |frames: u32| {
        for frame in 0..frames {
            ticker.sleep();
            serve_frame(&mut server);
            for player in &mut players {
                player.client.poll();
                player.act();
                player.client.flush();
            }
            if frame % 60 == 0 {
                blind(&mut server, players.iter().skip(MEASURED));
            }
        }
        let measured = || players.iter().take(MEASURED).map(|player| &player.client);
        ensure!(measured().all(|client| client.ids::<Fighter>().len() == count), "a player does not see them all");
        let up: u64 = measured().map(|client| client.stats().bytes_sent).sum();
        let down: u64 = measured().filter_map(|client| server.stats(client.peer_id()?)).map(|it| it.bytes_sent).sum();
        Ok((clock::now(), [up, down]))
    };
    let (start, before) = run(WARM_UP_FRAMES)?;
    let (end, after) = run(frames)?;
    relay.finish()?;
    ensure!(end - start < SIXTY_HZ * frames * 103 / 100, "this machine cannot keep up 60 frames a second");
    Ok([0, 1].map(|way| (after[way] - before[way]) as f64 / MEASURED as f64 / (end - start).as_secs_f64() / 1e3))
}

/// Returns the times of the polls that replay 12 steps or more, sorted. Each also applies one update of every fighter.
/// The players after the first `seeing` are blind, and so do not push the data of the others out of the cache.
fn replay_polls(count: usize, seeing: usize, frames: u32) -> Result<Vec<Duration>> {
    let net = Net::new(1);
    net.set_conditions(Conditions::default().delay(SIXTY_HZ * (STEPS_TO_REPLAY + 1) / 2));
    let mut server = net.server();
    open(&mut server);
    let mut players: Vec<_> = (0..count).map(|number| Player::new(number, net.client())).collect();
    for Player { client, .. } in &mut players {
        // A listener sees the server's values, so this is the number of confirmed steps.
        client.insert_state(0_u32);
        client.on_any::<Lifecycle<Fighter>>(|world, heard| {
            if let Some(steps) = world.get(heard.target).map(|fighter| fighter.steps).filter(|&steps| steps > 0) {
                *world.state() = steps;
            }
        });
    }
    let mut times = Vec::new();
    for frame in 0..WARM_UP_FRAMES + frames {
        net.advance(SIXTY_HZ);
        serve_frame(&mut server);
        if frame % 60 == 0 {
            blind(&mut server, players.iter().skip(seeing));
        }
        for (number, player) in players.iter_mut().enumerate() {
            let start = clock::now();
            player.client.poll();
            let time = clock::now() - start;
            if frame >= WARM_UP_FRAMES && number < seeing {
                let me = player.client.mine::<Fighter>().and_then(|me| player.client.get(me));
                let replayed = me.context("a player has no fighter")?.steps - *player.client.state::<u32>();
                times.extend((replayed >= STEPS_TO_REPLAY).then_some(time));
            }
            player.act();
            player.client.flush();
        }
    }
    ensure!(times.len() > seeing * frames as usize / 2, "too few polls replayed {STEPS_TO_REPLAY} steps");
    times.sort_unstable();
    Ok(times)
}

pub fn measure(job: &Job) -> Result<Figures> {
    let frames = job.lasts(15_000).div_duration_f64(SIXTY_HZ) as u32;
    let [up, down] = bandwidth(job.size, frames)?;
    let polls = replay_polls(job.size, job.size, frames)?;
    let alone = replay_polls(job.size, 1, frames)?;
    Ok(figures([
        ("player_up_kb_per_s", up),
        ("player_down_kb_per_s", down),
        ("replay_poll_ms", clock::millis(polls[polls.len() / 2])),
        ("replay_poll_ms_p99", clock::millis(polls[polls.len() * 99 / 100])),
        ("replay_poll_ms_alone", clock::millis(alone[alone.len() / 2])),
    ]))
}
