//! Measures a server's `App::update` with farcall-bevy and with bevy_replicon. docs/performance.md has the method.

mod with_farcall;
mod with_replicon;

use std::{
    thread,
    time::{Duration, Instant},
};

use bevy::{ecs::component::Mutable, prelude::*};

const ENTITIES: usize = 10_000;
const MOVING: usize = 1_000;
const CLIENTS: usize = 20;
const TICK: Duration = Duration::from_millis(50);
const WARM_UP_TICKS: usize = 20;
const TICKS: usize = 60;
const ROUNDS: usize = 5;

/// A server with its clients, all of which hold every entity.
trait Contestant {
    fn server(&mut self) -> &mut App;
    /// Lets the clients receive what the server has sent, and answer.
    fn run_clients(&mut self);
    /// The bytes that the server has sent so far.
    fn bytes_sent(&self) -> u64;
    /// The largest distance between a position on the server and on a client.
    fn largest_error(&mut self) -> f32;
}

trait Body: Component<Mutability = Mutable> {
    fn at(position: Vec3) -> Self;
    fn place(&self) -> Vec3;
}

/// An entity that moves along a circle, at 4 m/s.
#[derive(Component)]
struct Mover {
    heading: f32,
    turn: f32,
}

#[derive(Resource)]
struct IsMoving(bool);

/// Spawns the same entities for every contestant.
fn populate<B: Body>(server: &mut App, marker: impl Bundle + Clone) {
    server.insert_resource(IsMoving(false)).add_systems(Update, walk::<B>.run_if(|it: Res<IsMoving>| it.0));
    for index in 0..ENTITIES {
        let position = Vec3::new((index % 100) as f32 * 3.7, 0.0, (index / 100) as f32 * 3.7);
        let mut entity = server.world_mut().spawn((B::at(position), marker.clone()));
        if index % (ENTITIES / MOVING) == 0 {
            entity.insert(Mover { heading: index as f32, turn: (index as f32).sin() });
        }
    }
}

fn walk<B: Body>(mut movers: Query<(&mut B, &mut Mover)>) {
    let step = TICK.as_secs_f32();
    for (mut body, mut mover) in &mut movers {
        mover.heading += mover.turn * step;
        *body = B::at(body.place() + Vec3::new(mover.heading.cos(), 0.0, mover.heading.sin()) * 4.0 * step);
    }
}

#[derive(Clone, Copy)]
struct Figures {
    update_ms: f64,
    bytes: f64,
}

fn measure(contestant: &mut dyn Contestant, is_moving: bool) -> Figures {
    contestant.server().insert_resource(IsMoving(is_moving));
    let (mut times, mut bytes_before) = (Vec::new(), 0);
    for tick in 0..WARM_UP_TICKS + TICKS {
        if tick == WARM_UP_TICKS {
            times.clear();
            bytes_before = contestant.bytes_sent();
        }
        let start = Instant::now();
        contestant.server().update();
        times.push(start.elapsed().as_secs_f64() * 1e3);
        thread::sleep(TICK / 5);
        contestant.run_clients();
        thread::sleep(TICK.saturating_sub(start.elapsed()));
    }
    // A moving body is at most a few ticks behind, and one at rest is exact.
    assert!(contestant.largest_error() <= if is_moving { 1.0 } else { 0.0 }, "the clients did not keep up");
    Figures { update_ms: median(times), bytes: (contestant.bytes_sent() - bytes_before) as f64 / TICKS as f64 }
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn main() -> Result {
    let mut contestants: [(&str, Box<dyn Contestant>); 3] = [
        ("bevy_replicon", Box::new(with_replicon::Game::new())),
        ("farcall", Box::new(with_farcall::Game::<with_farcall::Exact>::new()?)),
        ("farcall, precision", Box::new(with_farcall::Game::<with_farcall::Rounded>::new()?)),
    ];
    println!("{ENTITIES} entities and {CLIENTS} clients; medians of {ROUNDS} rounds, with the range of the ratios");
    for is_moving in [true, false] {
        let mut round = || contestants.iter_mut().map(|(_, it)| measure(&mut **it, is_moving)).collect::<Vec<_>>();
        let rounds: Vec<_> = (0..ROUNDS).map(|_| round()).collect();
        println!("\n{} moving", if is_moving { MOVING } else { 0 });
        for (index, (name, _)) in contestants.iter().enumerate() {
            let describe = |figure: fn(Figures) -> f64| {
                let ratios: Vec<_> = rounds.iter().map(|round| figure(round[index]) / figure(round[0])).collect();
                let [low, high] = [f64::min, f64::max].map(|pick| ratios.iter().copied().reduce(pick).unwrap_or(0.0));
                let value = median(rounds.iter().map(|round| figure(round[index])).collect());
                format!("{value:>9.2} ({:.3}x, {low:.3} to {high:.3})", median(ratios))
            };
            let bytes =
                if is_moving { format!("  kB a tick {}", describe(|it| it.bytes / 1e3)) } else { String::new() };
            println!("{name:<20} update ms {}{bytes}", describe(|it| it.update_ms));
        }
    }
    Ok(())
}
