//! The arena's server and its bots. The rules are in `rules/`.

mod bot;
mod demo;
mod observer;
mod server;

use std::{error::Error, thread};

use farcall::{Server, ServerOptions};

pub use self::{bot::run_alone as run_bot, demo::run as run_demo};

/// The result of a step that ends the example if it fails.
pub type Outcome<T = ()> = Result<T, Box<dyn Error + Send + Sync>>;

/// Hosts a game for ever, with some bots in it. `announce` runs once the server listens.
pub fn serve(options: ServerOptions, address: &str, bots: usize, announce: impl FnOnce(&Server)) -> Outcome {
    let mut host = server::Host::bind(options, address)?;
    announce(&host.server);
    server::print_news(&mut host.server);
    for number in 1..=bots {
        let invite = host.server.invite();
        thread::spawn(move || bot::spar(format!("Bot {number}"), &invite));
    }
    loop {
        host.frame(arena_rules::tick);
    }
}
