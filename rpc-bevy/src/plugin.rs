//! The plugin, and the order of the steps in a frame.

use std::sync::Weak;

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_state::app::{AppExtStates, StatesPlugin};
use bevy_transform::TransformSystems;

use crate::{
    Client, Connection, ObjectMap, Server,
    endpoints::{Closing, update_state},
    events::{self, EventQueue, EventTypes},
    objects,
    parts::{self, Notes, PartTypes},
    replies::{self, Waiters},
};

/// Polls and flushes the app's [`Server`] and [`Client`], and keeps their objects and the entities in step. Add it after
/// `DefaultPlugins` or `MinimalPlugins`.
#[derive(Debug, Default)]
pub struct FarcallPlugin;

/// The plugin's systems, in their order.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FarcallSystems {
    /// In `PreUpdate`, it runs the calls that have arrived, updates the entities, and runs observers and replies.
    Poll,
    /// In `PostUpdate`, it hands what systems have written to the server, and shows the client's new predictions.
    Sync,
    /// In `PostUpdate`, it sets the transforms that fields drive, before Bevy propagates them.
    DriveTransforms,
    /// In `PostUpdate`, it sends the client's calls.
    FlushClient,
    /// In `PostUpdate`, it sends the server's changes. Give it a run condition to send less often than the app draws.
    FlushServer,
}

impl Plugin for FarcallPlugin {
    fn build(&self, app: &mut App) {
        use FarcallSystems::{DriveTransforms, FlushClient, FlushServer, Poll, Sync};
        if !app.is_plugin_added::<StatesPlugin>() {
            app.add_plugins(StatesPlugin);
        }
        app.init_state::<Connection>()
            .init_resource::<Adopted>()
            .init_resource::<Closing>()
            .init_resource::<EventQueue>()
            .init_resource::<EventTypes>()
            .init_resource::<Notes>()
            .init_resource::<ObjectMap>()
            .init_resource::<PartTypes>()
            .init_resource::<Waiters>()
            .add_observer(objects::note_rearranged::<Insert>)
            .add_observer(objects::note_rearranged::<Remove>)
            .configure_sets(PostUpdate, (Sync, DriveTransforms, FlushClient, FlushServer).chain())
            .configure_sets(PostUpdate, DriveTransforms.before(TransformSystems::Propagate))
            .add_systems(PreUpdate, (poll, update_state).chain().in_set(Poll))
            .add_systems(PostUpdate, sync.in_set(Sync))
            .add_systems(PostUpdate, (|mut client: If<ResMut<Client>>| client.flush()).in_set(FlushClient))
            .add_systems(PostUpdate, (|mut server: If<ResMut<Server>>| server.flush()).in_set(FlushServer));
    }
}

fn poll(world: &mut World) {
    adopt(world);
    parts::push_all(world);
    // Handlers reach the ECS through `cx.state::<World>()`.
    world.try_resource_scope(|world, mut server: Mut<Server>| server.poll_with(world));
    world.try_resource_scope(|world, mut client: Mut<Client>| client.poll_with(world));
    world.flush();
    parts::push_despawns(world);
    parts::pull_all(world, |world| {
        events::trigger_all(world);
        replies::run_ended(world);
    });
}

fn sync(world: &mut World) {
    adopt(world);
    parts::push_all(world);
    parts::pull_predicted(world);
}

/// The server and the client that the plugin listens to. Each reference dies when its resource is dropped.
#[derive(Resource, Default)]
struct Adopted {
    server: Option<Weak<()>>,
    client: Option<Weak<()>>,
}

/// Notices a server or a client that has been inserted, replaced or removed.
fn adopt(world: &mut World) {
    let mut adopted = world.resource_mut::<Adopted>();
    let is_dropped = |alive: &mut Weak<()>| alive.strong_count() == 0;
    let has_lost_server = adopted.server.take_if(is_dropped).is_some();
    let has_lost_client = adopted.client.take_if(is_dropped).is_some();
    let has_lost_source = has_lost_server || (has_lost_client && adopted.server.is_none());
    if has_lost_source {
        world.insert_resource(Notes::default());
        objects::despawn_all(world);
    } else if has_lost_client {
        for id in objects::all_ids(world) {
            objects::pull_relations(world, id);
        }
    }

    let closing = world.resource::<Closing>().clone();
    if let Some(alive) = world.get_resource_mut::<Server>().and_then(|mut server| server.0.adopt(&closing)) {
        // Entities that an earlier client has left behind must not become the new server's objects.
        objects::despawn_all(world);
        world.resource_mut::<Adopted>().server = Some(alive);
        world.resource_scope(|world, mut server: Mut<Server>| {
            world.resource::<PartTypes>().listen_to_server(&mut server, world.resource());
            world.resource::<EventTypes>().listen_to_server(&mut server, world.resource());
        });
    }
    if let Some(alive) = world.get_resource_mut::<Client>().and_then(|mut client| client.0.adopt(&closing)) {
        let is_source = !world.contains_resource::<Server>();
        world.resource_mut::<Adopted>().client = Some(alive);
        world.resource_scope(|world, mut client: Mut<Client>| {
            world.resource::<PartTypes>().listen_to_client(&mut client, world.resource(), is_source);
            world.resource::<EventTypes>().listen_to_client(&mut client, world.resource(), is_source);
        });
    }
}
