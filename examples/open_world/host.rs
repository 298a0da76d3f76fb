//! The server's side, and the time that its ticks take.

use std::time::{Duration, Instant};

use farcall::{Plane, ServerOptions, View, prelude::*};

use crate::world::{self, Body, HYSTERESIS, Lap, RADIUS};

/// What one tick spent in `poll`, in the game's own code, and in `flush`.
pub(crate) struct Tick {
    pub(crate) began: Instant,
    pub(crate) stages: [Duration; 3],
}

pub(crate) struct Host {
    pub(crate) server: Server,
    pub(crate) movers: Vec<(Id<Body>, Lap)>,
    started: Instant,
}

impl Host {
    pub(crate) fn start(scale: usize) -> farcall::Result<Self> {
        let mut server = ServerOptions::new().plane(Plane::XZ).bind("127.0.0.1:0")?;
        let objects = world::layout(scale).into_iter().map(|lap| (server.spawn(lap.at(0.0)), lap));
        let movers = objects.enumerate().filter(|(index, _)| index % 10 == 0).map(|(_, mover)| mover).collect();
        server.on_any::<PeerEvent>(|world, heard| {
            if let PeerEvent::Joined { .. } = heard.event {
                let body = world.spawn_for(heard.target, Body::default());
                world.set_view(heard.target, View::following(body, RADIUS).hysteresis(HYSTERESIS));
            }
        });
        Ok(Self { server, movers, started: Instant::now() })
    }

    pub(crate) fn tick(&mut self) -> Tick {
        let began = Instant::now();
        self.server.poll();
        let polled = Instant::now();
        let seconds = (began - self.started).as_secs_f32();
        for &(id, lap) in &self.movers {
            if let Some(body) = self.server.get_mut(id) {
                *body = lap.at(seconds);
            }
        }
        let played = Instant::now();
        self.server.flush();
        Tick { began, stages: [polled - began, played - polled, played.elapsed()] }
    }
}
