//! What the macros accept, and what they say of each misuse.
#![deny(warnings, missing_docs)]
// Users write `pub fn` on private types, so these tests do too.
#![allow(unreachable_pub)]

mod design_example;
mod events;
mod hygiene;
mod real_code;
mod shapes;
pub mod visibility;

use std::time::Duration;

use farcall::{prelude::*, sim::Net};

/// A server and one client, who owns one object.
struct Game<T> {
    net: Net,
    server: Server,
    client: Client,
    id: Id<T>,
}

impl<T: Remote> Game<T> {
    fn new(object: T) -> Self {
        let net = Net::new(1);
        let mut server = net.server();
        let mut client = net.client();
        net.run(Duration::from_secs(1), &mut server, [&mut client]);
        let id = server.spawn_for(client.peer_id().unwrap(), object);
        let mut game = Self { net, server, client, id };
        game.settle();
        game
    }

    fn settle(&mut self) {
        self.net.run(Duration::from_millis(200), &mut self.server, [&mut self.client]);
    }

    /// Makes a call on the client, and waits for its reply.
    #[track_caller]
    fn ask<R>(&mut self, call: impl FnOnce(&mut Client, Id<T>) -> Reply<R>) -> R {
        let reply = call(&mut self.client, self.id);
        self.settle();
        reply.try_take().unwrap().unwrap()
    }

    /// The client's copy, once all has arrived.
    #[track_caller]
    fn copy(&mut self) -> &T {
        self.settle();
        self.client.get(self.id).unwrap()
    }
}
