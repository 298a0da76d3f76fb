//! Objects and parts come, change hands and go.

use super::replicate::{list_fields, write_stamped};
use crate::{
    reflection::{
        descriptor::{Fielded, Remote, Singleton},
        registry::{registry, type_index},
        schema,
    },
    state::{
        events::{Body, GoneReason},
        store::PartRef,
    },
    surface::{
        spawn::{Plan, Spawn},
        world::{ServerSide, World},
    },
    vocabulary::{
        codec::Value,
        error::{Error, ErrorKind, Result},
        id::{AnyId, Handle, Id, PeerId},
    },
    wire::frame::Frame,
};

impl World<ServerSide> {
    /// Creates an object that the server owns.
    pub fn spawn<T: Remote>(&mut self, value: T) -> Id<T> {
        self.spawn_with(Spawn::new(value))
    }

    /// Creates an object that a client owns. If that client has left, the next `poll` treats the object
    /// as it did the client's others.
    pub fn spawn_for<T: Remote>(&mut self, owner: PeerId, value: T) -> Id<T> {
        self.spawn_with(Spawn::new(value).owner(owner))
    }

    /// Creates the one object of its type, under the id `T::ID`. Any before it is despawned first.
    pub fn spawn_singleton<T: Singleton>(&mut self, value: T) -> Id<T> {
        self.spawn(value)
    }

    /// Creates an object together with its owner, room and parts.
    pub fn spawn_with<T: Remote>(&mut self, spawn: Spawn<T>) -> Id<T> {
        self.spawn_planned(spawn.plan).cast()
    }

    /// Creates an object by its type's wire name: the type's `Default`, but for the fields given.
    pub fn spawn_named(&mut self, type_name: &str, fields: &[(&str, Value)]) -> Result<AnyId> {
        let of = registry().types[registry().schema.type_index(type_name)?].descriptor;
        let mut value = (of.new)();
        for (name, bytes) in fields {
            let names = || of.fields.iter().map(|field| field.name);
            let unknown = || schema::unknown("field", name, names());
            let index = names().position(|known| known == *name).ok_or_else(unknown)?;
            value.decode_field(index, &bytes.0, self.hub.rules.rounding_floats()).map_err(|reason| {
                Error::new(
                    ErrorKind::Invalid,
                    format!("`{}.{name}` is a `{}`: {reason}", of.name, of.fields[index].type_name),
                )
            })?;
        }
        Ok(self.spawn_planned(Plan { parts: vec![(of, value)], owner: PeerId::SERVER, room: None, is_hidden: false }))
    }

    fn spawn_planned(&mut self, plan: Plan) -> AnyId {
        let (first, number) = (plan.parts[0].0, self.side.next_number());
        let id = if first.singleton { first.singleton_id() } else { self.side.origin.object(number) };
        if first.singleton && self.store.slot_of(id).is_some() {
            self.edit(move |world| {
                world.despawn_now(id);
                world.create(id, number, plan);
            });
        } else {
            self.create(id, number, plan);
        }
        id
    }

    /// The first part shares the object's number, which keeps handles short.
    pub(super) fn create(&mut self, id: AnyId, number: u64, plan: Plan) -> usize {
        self.publish_changes();
        let owner = self.side.peers.slot_of(plan.owner);
        if owner.is_none() && plan.owner != PeerId::SERVER {
            self.side.orphans.push((id, plan.owner));
        }
        let position = plan.parts.iter().find_map(|(_, value)| value.position());
        let (object, mut number) = (self.objects.store.add_object(id, plan.owner), Some(number));
        for (of, value) in plan.parts {
            let handle = Handle(number.take().unwrap_or_else(|| self.side.next_number()));
            self.add_part(object, of.index.get(), handle, value);
        }
        let point = position.map(|xyz| self.side.config.plane.project(xyz));
        let room = if plan.is_hidden { Some(self.new_room()) } else { plan.room };
        self.change_sight(|interest| interest.add_object(object, owner, room, point));
        object
    }

    fn add_part(&mut self, object: usize, of: usize, handle: Handle, value: Box<dyn Fielded>) -> PartRef {
        let at = self.objects.store.add_part(object, of, handle, value);
        self.capture_if_stale(at);
        self.note_unsaved(object);
        self.announce_life(self.store.objects[object].id, at, || Body::Appeared);
        at
    }

    /// Adds a part under the same id, owner and lifetime, in place of any of its type.
    /// `None` if there is no such object.
    pub fn attach<P: Remote>(&mut self, id: impl Into<AnyId>, part: P) -> Option<Id<P>> {
        let (id, of) = (id.into(), type_index::<P>());
        self.store.slot_of(id)?;
        let attach = move |world: &mut Self| world.attach_now(id, of, Box::new(part));
        if self.store.find(id, of).is_some() {
            self.edit(attach)
        } else {
            attach(self)
        }
        Some(id.cast())
    }

    fn attach_now(&mut self, id: AnyId, of: usize, value: Box<dyn Fielded>) {
        let Some(object) = self.store.slot_of(id) else { return };
        self.publish_changes();
        self.store.find(id, of).into_iter().for_each(|before| self.detach_now(before));
        let handle = Handle(self.side.next_number());
        let at = self.add_part(object, of, handle, value);
        self.locate(at);
        for slot in self.side.interest.viewers(object).to_vec() {
            self.write_snapshot(slot as usize, object, &[at]);
        }
    }

    /// Removes one part, and with the last one the object. Inside a handler that happens after it
    /// returns. False if there is no such part.
    pub fn detach<P: Remote>(&mut self, id: Id<P>) -> bool {
        let (id, of) = (id.any(), type_index::<P>());
        let exists = self.store.find(id, of).is_some();
        self.edit(move |world| match world.store.find(id, of).filter(|_| exists) {
            Some(at) if world.store.objects[world.store.part(at).object].parts.len() == 1 => world.despawn_now(id),
            Some(at) => world.detach_now(at),
            None => {}
        });
        exists
    }

    fn detach_now(&mut self, at: PartRef) {
        self.publish_changes();
        let (object, handle) = (self.store.part(at).object, self.store.part(at).handle);
        self.note_unsaved(object);
        self.forget_leftovers(handle);
        for &slot in self.side.interest.viewers(object) {
            let session = self.side.peers.session(slot as usize);
            session.send_ahead(|other| other == handle);
            session.outbound.write(0, Frame::Detach(handle));
        }
        self.retire_part(at, GoneReason::Detached);
        self.side.interest.set_point(object, None);
        self.store.objects[object].parts.clone().into_iter().for_each(|other| self.locate(other));
    }

    /// Removes an object with all its parts. Inside a handler that happens after it returns, in order
    /// with its calls. False if there is no such object.
    pub fn despawn(&mut self, id: impl Into<AnyId>) -> bool {
        let id = id.into();
        let exists = self.store.slot_of(id).is_some();
        if exists {
            self.edit(move |world| world.despawn_now(id));
        }
        exists
    }

    pub(super) fn despawn_now(&mut self, id: AnyId) {
        self.remove_now(id, GoneReason::Despawned);
    }

    pub(super) fn remove_now(&mut self, id: AnyId, why: GoneReason) {
        let Some(object) = self.store.slot_of(id) else { return };
        self.publish_changes();
        self.note_unsaved(object);
        for at in self.store.objects[object].parts.clone() {
            self.forget_leftovers(self.store.part(at).handle);
        }
        for slot in self.side.interest.remove_object(object) {
            self.write_vanish(slot as usize, object, why == GoneReason::Despawned);
        }
        self.retire_object(object, why);
    }

    /// Gives an object to a client, or to [`PeerId::SERVER`]. The new owner gets the `owner_only` fields,
    /// and the old one loses them. False if the object or the client has gone.
    pub fn set_owner(&mut self, id: impl Into<AnyId>, new: PeerId) -> bool {
        let (id, owner) = (id.into(), self.side.peers.slot_of(new));
        let Some(object) = self.store.slot_of(id).filter(|_| owner.is_some() || new == PeerId::SERVER) else {
            return false;
        };
        self.publish_changes();
        let old = std::mem::replace(&mut self.objects.store.objects[object].owner, new);
        if old == new {
            return true;
        }
        self.note_unsaved(object);
        let saw_it = self.side.interest.viewers(object).to_vec();
        self.change_sight(|interest| interest.set_owner(object, owner));
        let (side, store) = (&mut self.side, &self.objects.store);
        let frame = Frame::Owner { object: side.origin.object_number(id), owner: side.origin.peer_number(new) };
        for slot in saw_it.into_iter().map(|slot| slot as usize).filter(|&slot| side.interest.sees(slot, object)) {
            let log = &mut side.peers.session(slot).outbound;
            log.write(0, frame);
            for &at in store.objects[object].parts.iter().filter(|at| Some(slot) == owner && at.entry().owner_only != 0)
            {
                let (part, mask) = (store.part(at), at.entry().owner_only);
                let fields = list_fields(&mut side.scratch.fields, at, part, mask, &[]);
                write_stamped(log, at, mask, side.stamp, Frame::Change { handle: part.handle, fields, effect: true });
            }
        }
        for at in self.store.objects[object].parts.clone() {
            self.announce_life(id, at, || Body::NewOwner { old, new });
        }
        true
    }
}
