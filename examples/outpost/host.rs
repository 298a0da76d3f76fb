//! What every server of the game has, with a window or without: the rules, the chat and the tick.

use std::time::Instant;

use farcall::{Escaped, ServerOptions, prelude::*};
use farcall_lobby::chat::ChatService;

use crate::{
    GAME, Outcome, VERSION, crew,
    rules::{self, Beat, TICK, World},
};

pub(crate) struct Host {
    pub(crate) server: Server,
    next_tick: Instant,
    ticks: u64,
}

impl Host {
    pub(crate) fn bind(options: ServerOptions, address: &str) -> Outcome<Self> {
        let mut server = options.game(GAME, VERSION).bind(address)?;
        println!("invite: {}", server.invite());
        ChatService::new().max_length(200).open(&mut server);
        rules::open(&mut server);
        crew::open(&mut server);
        crate::faults::print(&mut server);
        server.on_any::<PeerEvent>(|_, heard| match heard.event {
            PeerEvent::Joined { name, .. } => println!("joined: {}", Escaped(&name)),
            PeerEvent::Left { name, reason, .. } => println!("left: {} ({reason})", Escaped(&name)),
            _ => {}
        });
        Ok(Self { server, next_tick: Instant::now(), ticks: 0 })
    }

    /// Answers calls until a tick is due, and runs it.
    pub(crate) fn next_tick(&mut self, tick: impl FnOnce(&mut World, Beat)) {
        self.server.poll();
        while let Some(left) = self.next_tick.checked_duration_since(Instant::now()) {
            self.server.flush();
            self.server.wait(left);
            self.server.poll();
        }
        // After a stall, the game continues from the present. It does not run the missed ticks.
        self.next_tick = (self.next_tick + TICK).max(Instant::now());
        self.ticks += 1;
        tick(&mut self.server, Beat(self.ticks));
        self.server.flush();
    }
}
