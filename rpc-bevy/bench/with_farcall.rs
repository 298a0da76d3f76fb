//! farcall-bevy, over encrypted QUIC on loopback. Its bytes are whole UDP payloads.

use std::{marker::PhantomData, thread};

use bevy::prelude::*;
use farcall_bevy::{PartComponent, prelude::*};

use crate::{Body, CLIENTS, Contestant, ENTITIES, TICK, populate};

#[derive(Component, Remote, Default, Clone, PartialEq)]
pub(crate) struct Exact(#[remote(latest)] Vec3);

#[derive(Component, Remote, Default, Clone, PartialEq)]
pub(crate) struct Rounded(#[remote(latest, precision = 0.01)] Vec3);

macro_rules! bodies {
    ($($kind:ty),*) => {$(
        impl Body for $kind {
            fn at(position: Vec3) -> Self {
                Self(position)
            }

            fn place(&self) -> Vec3 {
                self.0
            }
        }
    )*};
}

bodies!(Exact, Rounded);

pub(crate) struct Game<B> {
    server: App,
    clients: Vec<farcall::Client>,
    body: PhantomData<B>,
}

impl<B: Body + Remote + PartComponent> Game<B> {
    pub(crate) fn new() -> Result<Self> {
        let endpoint = farcall::bind("127.0.0.1:0")?;
        let clients = (0..CLIENTS).map(|_| farcall::connect(endpoint.invite())).collect::<Result<_, _>>()?;
        let mut server = App::new();
        server.add_plugins((MinimalPlugins, FarcallPlugin)).replicate::<B>().insert_resource(Server::new(endpoint));
        populate::<B>(&mut server, ());
        server.finish();
        let mut game = Self { server, clients, body: PhantomData };
        while game.clients.iter().any(|client| client.ids::<B>().len() < ENTITIES) {
            game.server.update();
            game.run_clients();
            thread::sleep(TICK / 10);
        }
        Ok(game)
    }
}

impl<B: Body + Remote + PartComponent> Contestant for Game<B> {
    fn server(&mut self) -> &mut App {
        &mut self.server
    }

    fn run_clients(&mut self) {
        for client in &mut self.clients {
            client.poll();
            client.flush();
        }
    }

    fn bytes_sent(&self) -> u64 {
        let server = self.server.world().resource::<Server>();
        server.peers().filter_map(|peer| server.stats(peer)).map(|stats| stats.bytes_sent).sum()
    }

    fn largest_error(&mut self) -> f32 {
        let world = self.server.world_mut();
        let mut bodies = world.query::<(&ObjectId, &B)>();
        let errors = bodies.iter(world).flat_map(|(id, body)| {
            let copies = self.clients.iter().map(|client| client.get(id.cast::<B>()));
            copies.map(|copy| copy.map_or(f32::INFINITY, |copy| copy.place().distance(body.place())))
        });
        errors.fold(0.0, f32::max)
    }
}
