//! The server's frame loop.

use std::time::Instant;

use farcall::{Escaped, ServerOptions, prelude::*};

use crate::{
    GAME, Outcome, VERSION,
    leash::Leash,
    rules::{self, Game, TICK},
    snapshot,
};

/// Hosts a game. A tug on the leash ends it, and prints what each player should then hold.
pub(crate) fn run(address: &str, leash: Option<Leash>) -> Outcome {
    let mut server = ServerOptions::new().game(GAME, VERSION).bind(address)?;
    println!("invite: {}", server.invite());
    rules::start(&mut server);
    server.on_any::<Fault>(|_, fault| println!("fault: {}", Escaped(&fault.event.to_string())));
    server.on_any::<PeerEvent>(|world, heard| match heard.event {
        PeerEvent::Joined { name, .. } => {
            println!("joined: {}", Escaped(&name));
            rules::welcome(world, heard.target);
        }
        PeerEvent::Left { name, reason, .. } => println!("left: {} ({reason})", Escaped(&name)),
        _ => {}
    });

    let mut next_tick = Instant::now();
    loop {
        server.poll();
        if Instant::now() >= next_tick {
            // After a stall the game goes on from now, and does not race to catch up.
            next_tick = (next_tick + TICK).max(Instant::now());
            rules::tick(&mut server);
        }
        if leash.as_ref().is_some_and(Leash::was_tugged) {
            server.at(Game::ID).end();
            for peer in server.peers() {
                snapshot::print(peer, snapshot::due_to(peer, &server));
            }
        }
        server.flush();
        server.wait(next_tick.saturating_duration_since(Instant::now()));
    }
}
