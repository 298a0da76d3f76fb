//! Turns farcall's events into Bevy's, for observers.

use std::{
    any::TypeId,
    ops::Deref,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use bevy_ecs::prelude::*;
use farcall::{AnyId, CallEvent, PeerEvent, PeerId, RunsOn, Side};

use crate::objects::entity_of;

/// The event of a method that has run in this app. It derefs to the method's arguments.
#[derive(EntityEvent, Debug)]
#[non_exhaustive]
pub struct Received<E: CallEvent + Sync> {
    /// The entity of the call's target. It is `Entity::PLACEHOLDER` if that object has no replicated part.
    pub entity: Entity,
    /// The id of the call's target.
    pub id: AnyId,
    /// The peer that made the call.
    pub caller: PeerId,
    /// When the call was sent, on the server's clock.
    pub sent: Duration,
    /// The method's arguments.
    pub args: E,
}

impl<E: CallEvent + Sync> Deref for Received<E> {
    type Target = E;

    fn deref(&self) -> &E {
        &self.args
    }
}

/// A player has joined this app's server, has lost the connection, is back, or has left.
#[derive(Event, Debug)]
#[non_exhaustive]
pub struct PeerChanged {
    /// The player.
    pub peer: PeerId,
    /// What has happened.
    pub change: PeerEvent,
}

type Trigger = Box<dyn FnOnce(&mut World) + Send>;

/// The events that wait for the entities to be up to date, in the order in which they happened.
#[derive(Resource, Clone, Default)]
pub(crate) struct EventQueue(Arc<Mutex<Vec<Trigger>>>);

impl EventQueue {
    fn add(&self, trigger: impl FnOnce(&mut World) + Send + 'static) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push(Box::new(trigger));
    }
}

pub(crate) fn trigger_all(world: &mut World) {
    let queue = world.resource::<EventQueue>().clone();
    let triggers = std::mem::take(&mut *queue.0.lock().unwrap_or_else(PoisonError::into_inner));
    for trigger in triggers {
        trigger(world);
        world.flush();
    }
}

/// The events that the game observes.
#[derive(Resource, Clone, Default)]
pub(crate) struct EventTypes(Vec<EventType>);

#[derive(Clone)]
struct EventType {
    event: TypeId,
    runs_on: RunsOn,
    listen_to_server: fn(&mut farcall::World<farcall::ServerSide>, &EventQueue),
    listen_to_client: fn(&mut farcall::World<farcall::ClientSide>, &EventQueue),
}

impl EventTypes {
    pub(crate) fn add<E: CallEvent + Sync>(&mut self) {
        let event = TypeId::of::<E>();
        if self.0.iter().all(|known| known.event != event) {
            let runs_on = E::runs_on();
            self.0.push(EventType {
                event,
                runs_on,
                listen_to_server: listen::<E, _>,
                listen_to_client: listen::<E, _>,
            });
        }
    }

    pub(crate) fn listen_to_server(&self, server: &mut farcall::Server, queue: &EventQueue) {
        self.0.iter().for_each(|it| (it.listen_to_server)(server, queue));
        let queue = queue.clone();
        server.on_any::<PeerEvent>(move |_, heard| {
            queue.add(move |world| world.trigger(PeerChanged { peer: heard.target, change: heard.event }));
        });
    }

    /// A broadcast runs on both sides of a listen server, and only the server's is observed.
    pub(crate) fn listen_to_client(&self, client: &mut farcall::Client, queue: &EventQueue, is_source: bool) {
        for event in self.0.iter().filter(|it| is_source || it.runs_on == RunsOn::Peer) {
            (event.listen_to_client)(client, queue);
        }
    }
}

fn listen<E: CallEvent + Sync, S: Side>(side: &mut farcall::World<S>, queue: &EventQueue) {
    let queue = queue.clone();
    side.on_any::<E>(move |_, heard| {
        queue.add(move |world| {
            let id = heard.target.any();
            let entity = entity_of(world, id).unwrap_or(Entity::PLACEHOLDER);
            world.trigger(Received { entity, id, caller: heard.caller, sent: heard.sent, args: heard.event });
        });
    });
}
