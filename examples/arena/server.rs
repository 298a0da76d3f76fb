//! The server's loop.

use std::time::{Duration, Instant};

use arena_rules::{Fighter, GAME, STEPS_PER_SECOND, VERSION};
use farcall::{Escaped, Objects, ServerOptions, ServerSide, World, prelude::*};

use crate::Outcome;

pub(crate) const FRAME: Duration = Duration::from_nanos(1_000_000_000 / STEPS_PER_SECOND as u64);

pub(crate) struct Host {
    pub(crate) server: Server,
    next_flush: Instant,
}

impl Host {
    pub(crate) fn bind(options: ServerOptions, address: &str) -> Outcome<Self> {
        let mut server = options.game(GAME, VERSION).bind(address)?;
        server.on_any::<PeerEvent>(|world, heard| {
            if let PeerEvent::Joined { name, .. } = heard.event {
                arena_rules::join(world, heard.target, name);
            }
        });
        Ok(Self { server, next_flush: Instant::now() })
    }

    /// Runs the players' calls as they come, and then `tick`, and sends one update.
    pub(crate) fn frame(&mut self, tick: impl FnOnce(&mut World<ServerSide>)) {
        self.server.poll();
        while let Some(left) = self.next_flush.checked_duration_since(Instant::now()) {
            self.server.wait(left);
            self.server.poll();
        }
        self.next_flush = (self.next_flush + FRAME).max(Instant::now());
        tick(&mut self.server);
        self.server.flush();
    }
}

/// Prints who joins and leaves, and the scoreboard after each kill.
pub(crate) fn print_news(server: &mut Server) {
    server.on_any::<PeerEvent>(|_, heard| match heard.event {
        PeerEvent::Joined { name, .. } => println!("joined: {}", Escaped(&name)),
        PeerEvent::Left { name, reason, .. } => println!("left: {} ({reason})", Escaped(&name)),
        _ => {}
    });
    server.on_any::<Lifecycle<Fighter>>(|world, heard| {
        if matches!(heard.event, Lifecycle::Changed { fields, .. } if fields.contains("kills")) {
            println!("{}", scoreboard(world));
        }
    });
}

pub(crate) fn scoreboard(objects: &Objects) -> String {
    let row = |fighter: &Fighter| format!("{} {}/{}", Escaped(&fighter.name), fighter.kills, fighter.deaths);
    format!("kills/deaths: {}", arena_rules::scoreboard(objects).into_iter().map(row).collect::<Vec<_>>().join(", "))
}
