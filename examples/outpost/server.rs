//! A server with no window, on which one match follows another.

use farcall::ServerOptions;

use crate::{
    Outcome,
    host::Host,
    leash::Leash,
    rules::{self, Game, TICKS_A_SECOND},
    snapshot,
};

const SECONDS_TO_PREPARE: u32 = 3;
const TICKS_BETWEEN_MATCHES: u64 = 8 * TICKS_A_SECOND;

/// Hosts a game. When the demo writes a line to the leash, the server ends the game, and prints what each player should
/// then hold.
pub(crate) fn run(address: &str, leash: Option<Leash>) -> Outcome {
    let mut host = Host::bind(ServerOptions::new().name("Outpost server"), address)?;
    rules::new_match(&mut host.server, SECONDS_TO_PREPARE);
    let mut idle_ticks = 0;
    while !leash.as_ref().is_some_and(Leash::was_tugged) {
        host.next_tick(|server, beat| {
            rules::tick(server, beat);
            idle_ticks = if rules::is_playing(server) { 0 } else { idle_ticks + 1 };
            if idle_ticks == TICKS_BETWEEN_MATCHES {
                rules::new_match(server, SECONDS_TO_PREPARE);
            }
        });
    }

    host.server.at(Game::ID).end(false);
    for peer in host.server.peers() {
        snapshot::print(peer, snapshot::due_to(peer, &host.server));
    }
    loop {
        host.next_tick(|_, _| {});
    }
}
