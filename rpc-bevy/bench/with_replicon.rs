//! bevy_replicon at its cheapest: with no network backend, so it pays for no packets and no encryption. Its bytes are
//! its messages alone.

use bevy::{prelude::*, state::app::StatesPlugin};
use bevy_replicon::{prelude::*, shared::server_entity_map::ServerEntityMap, test_app::ServerTestAppExt};
use serde::{Deserialize, Serialize};

use crate::{Body, CLIENTS, Contestant, populate};

#[derive(Component, Serialize, Deserialize)]
struct Exact(Vec3);

impl Body for Exact {
    fn at(position: Vec3) -> Self {
        Self(position)
    }

    fn place(&self) -> Vec3 {
        self.0
    }
}

pub(crate) struct Game {
    server: App,
    clients: Vec<App>,
    bytes_sent: u64,
}

fn new_app() -> App {
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, StatesPlugin, RepliconPlugins.set(ServerPlugin::new(PostUpdate))));
    app.replicate::<Exact>().finish();
    app
}

impl Game {
    pub(crate) fn new() -> Self {
        let (mut server, mut clients) = (new_app(), (0..CLIENTS).map(|_| new_app()).collect::<Vec<_>>());
        for client in &mut clients {
            server.connect_client(client);
        }
        populate::<Exact>(&mut server, Replicated);
        Self { server, clients, bytes_sent: 0 }
    }
}

impl Contestant for Game {
    fn server(&mut self) -> &mut App {
        &mut self.server
    }

    fn run_clients(&mut self) {
        let sent = self.server.world().resource::<ServerMessages>().iter_sent();
        self.bytes_sent += sent.map(|(_, _, message)| message.len() as u64).sum::<u64>();
        for client in &mut self.clients {
            self.server.exchange_with_client(client);
            client.update();
            self.server.exchange_with_client(client);
        }
    }

    fn bytes_sent(&self) -> u64 {
        self.bytes_sent
    }

    fn largest_error(&mut self) -> f32 {
        let world = self.server.world_mut();
        let mut bodies = world.query::<(Entity, &Exact)>();
        let errors = bodies.iter(world).flat_map(|(entity, body)| {
            self.clients.iter().map(App::world).map(move |client| {
                let copy = client.resource::<ServerEntityMap>().to_client().get(&entity);
                copy.and_then(|&copy| client.get::<Exact>(copy)).map_or(f32::INFINITY, |copy| copy.0.distance(body.0))
            })
        });
        errors.fold(0.0, f32::max)
    }
}
