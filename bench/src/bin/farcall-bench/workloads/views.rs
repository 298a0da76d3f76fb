//! `views`: fog of war for eight players who have 50 moving units each, among many other objects.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use farcall::{View, prelude::*, sim::Net};
use farcall_bench::job::{Figures, Job, figures, percentile};
use fastrand::Rng;

const PLAYERS: usize = 8;
const UNITS: usize = 50;
const WORLD_SIZE: f32 = 1_000.0;
const RADIUS: f32 = 40.0;
const TICK: Duration = Duration::from_millis(50);

#[derive(Remote, Default)]
struct Piece {
    #[remote(latest, position, precision = 0.01)]
    at: [f32; 2],
}

pub fn measure(job: &Job) -> Result<Figures> {
    let (net, mut rng) = (Net::new(1), Rng::with_seed(1));
    let mut server = net.server();
    let mut clients: Vec<_> = (0..PLAYERS).map(|_| net.client()).collect();
    net.run(Duration::from_secs(1), &mut server, &mut clients);
    let mut piece = || Piece { at: [(); 2].map(|()| rng.f32() * WORLD_SIZE) };
    for _ in 0..job.size - PLAYERS * UNITS {
        server.spawn(piece());
    }
    let mut units = Vec::new();
    for peer in server.peers() {
        for _ in 0..UNITS {
            let unit = server.spawn_for(peer, piece());
            server.add_view(peer, View::following(unit, RADIUS));
            units.push((unit, (units.len() as f32).sin_cos()));
        }
    }
    net.run(Duration::from_secs(1), &mut server, &mut clients);

    let mut millis = Vec::new();
    for _ in 0..job.lasts(30_000).div_duration_f64(TICK) as usize {
        net.advance(TICK);
        let start = Instant::now();
        server.poll();
        // Each unit goes straight on at 10 units a second, and turns round at the edge.
        for (unit, (dx, dy)) in &mut units {
            for (axis, step) in server.get_mut(*unit).into_iter().flat_map(|piece| &mut piece.at).zip([dx, dy]) {
                *step = if (0.0..WORLD_SIZE).contains(&(*axis + *step)) { *step } else { -*step };
                *axis += *step / 2.0;
            }
        }
        server.flush();
        millis.push(start.elapsed().as_secs_f64() * 1e3);
        for client in &mut clients {
            client.poll();
            client.flush();
        }
    }
    net.run(Duration::from_secs(1), &mut server, &mut clients);
    for client in &clients {
        let eyes: Vec<_> = client.all_mine::<Piece>().filter_map(|id| server.get(id)).map(|unit| unit.at).collect();
        for (id, Piece { at }) in server.iter::<Piece>() {
            let distance = eyes.iter().map(|eye| (eye[0] - at[0]).hypot(eye[1] - at[1])).fold(f32::MAX, f32::min);
            let bound = if client.get(id).is_some() { 0.0..RADIUS * 1.101 } else { RADIUS * 0.999..f32::MAX };
            ensure!(bound.contains(&distance), "a client is wrong about an object at a distance of {distance}");
        }
    }
    let seen = clients.iter().map(|client| client.ids::<Piece>().len()).sum::<usize>() / PLAYERS;
    Ok(figures([
        ("views_tick_ms", percentile(&mut millis, 0.5)),
        ("views_tick_ms_p99", percentile(&mut millis, 0.99)),
        ("objects_seen", seen as f64),
    ]))
}
