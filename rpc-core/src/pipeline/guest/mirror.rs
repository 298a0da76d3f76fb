//! Keeps a client's copies equal to what the server sends, whatever the client writes to them.

use std::{any::TypeId, time::Duration};

use serde::de::DeserializeOwned;

use crate::{
    reflection::{
        descriptor::Remote,
        registry::{registry, type_index},
    },
    state::{
        events::{Body, Fault, GoneReason},
        interpolate::Interpolate,
        motion::Update,
        store::PartRef,
    },
    surface::world::{ClientSide, World},
    vocabulary::{
        codec::{self, Encoded},
        id::{Handle, Id, PeerId},
        limits::Limit,
        mask::{Mask, indices},
        reason::{CallError, LeaveReason, Reason},
    },
    wire::{
        frame::{Entry, Fields},
        varint::Malformed,
    },
};

/// What an object, and a `latest` field's history, count against `world_bytes`.
const OBJECT_BYTES: usize = 128;
const HISTORY_BYTES: usize = 1_024;

/// Where a list of fields came from.
pub(super) struct Arrival<'a> {
    pub(super) sent: Duration,
    /// Given for a datagram.
    pub(super) own_stamp: Option<u64>,
    /// The arguments of the call before it in its batch.
    pub(super) args: &'a [u8],
    /// How much more the batch may copy from arguments.
    pub(super) may_copy: usize,
}

impl<'a> Arrival<'a> {
    pub(super) fn argument(&mut self, position: usize) -> Result<&'a [u8], LeaveReason> {
        self.may_copy =
            self.may_copy.checked_sub(self.args.len()).ok_or(LeaveReason::OverLimit(Limit::BacklogBytes))?;
        let argument = codec::elements(self.args).and_then(|mut args| args.nth(position));
        Ok(argument.ok_or(Malformed("a field refers to no argument"))?)
    }
}

fn base_bytes(at: PartRef) -> usize {
    let entry = at.entry();
    let fields =
        entry.descriptor.fields.len() * size_of::<Encoded>() + entry.latest.count_ones() as usize * HISTORY_BYTES;
    OBJECT_BYTES + entry.descriptor.size + fields
}

impl World<ClientSide> {
    /// This client's own object of type `T`; of several, the first of [`all_mine`](Self::all_mine).
    pub fn mine<T: Remote>(&self) -> Option<Id<T>> {
        self.all_mine().next()
    }

    /// Every object of type `T` that this client owns, oldest first.
    pub fn all_mine<T: Remote>(&self) -> impl DoubleEndedIterator<Item = Id<T>> + use<T> {
        self.peer_id().map(|me| self.owned_by(me)).into_iter().flatten()
    }

    /// A `latest` field's value at [`render_time`](Self::render_time): `interpolated(id, |ship| &ship.center)`.
    /// `None` if this client does not hold the object.
    ///
    /// # Panics
    /// If the closure does not give one whole field that is marked `#[remote(latest)]`.
    #[track_caller]
    pub fn interpolated<T: Remote, V>(&self, id: Id<T>, field: impl FnOnce(&T) -> &V) -> Option<V>
    where
        V: Interpolate + DeserializeOwned + 'static,
    {
        let (at, object) = (self.store.find(id.any(), type_index::<T>())?, self.get(id)?);
        let current = field(object);
        let offset = std::ptr::from_ref(current).addr().wrapping_sub(std::ptr::from_ref(object).addr());
        let mut fields = T::descriptor().fields.iter();
        let Some(index) = fields.position(|of| of.latest && of.offset == offset && (of.type_id)() == TypeId::of::<V>())
        else {
            panic!(
                "`interpolated` takes a whole field of `{}` that is marked `#[remote(latest)]`",
                T::descriptor().name
            )
        };
        let read = |bytes: &[u8]| codec::decode::<V>(bytes, self.hub.rules).ok();
        let blend = self.side.motion.blend(self.store.part(at).handle, index);
        let blended = blend.and_then(|blend| {
            let (from, to) = (read(blend.from)?, read(blend.to)?);
            Some(if blend.t == 1.0 { to } else { from.interpolate(&to, blend.t) })
        });
        Some(blended.unwrap_or_else(|| current.interpolate(current, 0.0)))
    }

    /// The moment on the server's clock that [`interpolated`](Self::interpolated) shows. It trails
    /// `server_time` by the delay, the jitter and two updates, and never goes back.
    pub fn render_time(&self) -> Duration {
        self.side.motion.drawn_time()
    }

    /// Restores every field that is not `skip`, in the parts that were borrowed mutably.
    #[inline]
    pub(super) fn take_back_writes(&mut self) {
        if self.store.has_dirty() {
            let (mut dirty, mut bytes) = (std::mem::take(&mut self.side.dirty), self.hub.buffer());
            self.objects.store.swap_dirty(&mut dirty);
            dirty.retain(|&at| self.objects.store.clean(at).is_some());
            dirty.drain(..).for_each(|at| self.restore(at, &mut bytes));
            self.side.dirty = dirty;
            self.hub.recycle(bytes);
        }
    }

    fn restore(&mut self, at: PartRef, bytes: &mut Vec<u8>) {
        let (part, rules) = (self.objects.store.part_mut(at), self.hub.rules);
        let Some(value) = &mut part.value else { return };
        let mut unheld = 0;
        for field in 0..at.entry().descriptor.fields.len() {
            bytes.clear();
            let is_restored =
                part.published.get(field).filter(|published| !published.is_empty()).is_some_and(|published| {
                    value.encode_field(field, bytes, rules).is_ok() && bytes[..] == published[..]
                        || value.decode_field(field, published, rules).is_ok()
                });
            unheld |= Mask::from(!is_restored) << field;
        }
        if unheld != 0 {
            value.reset_fields(unheld);
        }
    }

    fn grow(&mut self, bytes: usize) -> Result<(), LeaveReason> {
        self.side.world_bytes += bytes;
        if self.side.world_bytes > self.hub.limits.world_bytes {
            Err(LeaveReason::OverLimit(Limit::WorldBytes))
        } else {
            Ok(())
        }
    }

    fn object(&self, number: u64) -> Result<usize, Malformed> {
        self.store.slot_of(self.side.origin.object(number)).ok_or(Malformed("a frame about an object that is not here"))
    }

    pub(super) fn appear(&mut self, number: u64, owner: u64) -> Result<(), LeaveReason> {
        if self.object(number).is_err() {
            self.grow(OBJECT_BYTES)?;
            self.objects.store.add_object(self.side.origin.object(number), self.side.origin.peer(owner));
        }
        Ok(())
    }

    pub(super) fn add_part(
        &mut self,
        number: u64,
        handle: Handle,
        of: usize,
        fields: Fields<'_>,
        arrival: &mut Arrival<'_>,
    ) -> Result<(), LeaveReason> {
        let (object, id) = (self.object(number)?, self.side.origin.object(number));
        let local = match self.side.names.types.get(of).ok_or(Malformed("a part of no known type"))? {
            Ok(local) => *local,
            Err(unusable) => {
                let error = CallError::new(unusable.name.clone(), Some(id), Reason::Mismatch(unusable.why.clone()));
                self.fault(PeerId::SERVER, Fault::Dropped(error));
                return Ok(());
            }
        };
        if self.store.resolve(handle).is_some() || self.store.find(id, local).is_some() {
            return Err(Malformed("a part that is here already").into());
        }
        let value = (registry().types[local].descriptor.new)();
        let at = self.objects.store.add_part(object, local, handle, value);
        self.grow(base_bytes(at))?;
        self.apply_fields(at, fields, arrival)?;
        self.announce_life(id, at, || Body::Appeared);
        Ok(())
    }

    pub(super) fn change(
        &mut self,
        handle: Handle,
        fields: Fields<'_>,
        arrival: &mut Arrival<'_>,
    ) -> Result<(), LeaveReason> {
        // Its type may be unknown to this build, or a datagram may have overtaken its spawn.
        let Some(at) = self.store.resolve(handle) else { return Ok(()) };
        let changed = self.apply_fields(at, fields, arrival)?;
        if changed != 0 {
            self.announce_life(self.store.part(at).id, at, || Body::Changed(changed));
        }
        Ok(())
    }

    fn apply_fields(
        &mut self,
        at: PartRef,
        fields: Fields<'_>,
        arrival: &mut Arrival<'_>,
    ) -> Result<Mask, LeaveReason> {
        let (entry, handle) = (at.entry(), self.store.part(at).handle);
        let is_owner = Some(self.store.objects[self.store.part(at).object].owner) == self.peer_id();
        let held = entry.held_by(is_owner) & if arrival.own_stamp.is_some() { entry.latest } else { !0 };
        let (mut changed, mut jumps) = (0, 0);
        for item in fields.entries() {
            let (field, bytes) = match item {
                Entry::Value { field, bytes } => (field, bytes),
                Entry::Argument { field, position } => (field, arrival.argument(position)?),
                Entry::Jumps(count) => {
                    jumps = count;
                    continue;
                }
            };
            let Some(field) = self.side.names.local_field(at.of(), field).filter(|field| held & 1 << field != 0) else {
                continue;
            };
            let update =
                Update { stamp: arrival.own_stamp.unwrap_or(self.side.stamp), sent: arrival.sent, jumps, bytes };
            if entry.latest & 1 << field == 0
                || self.side.motion.record(handle, field, &update, arrival.own_stamp.is_some())
            {
                changed |= Mask::from(self.set_field(at, field, bytes)?) << field;
            }
        }
        Ok(changed)
    }

    /// Says whether it changed.
    fn set_field(&mut self, at: PartRef, field: usize, bytes: &[u8]) -> Result<bool, LeaveReason> {
        let part = self.objects.store.part_mut(at);
        let (Some(value), published) = (&mut part.value, &mut part.published[field]) else { return Ok(false) };
        if published[..] == *bytes {
            return Ok(false);
        }
        let is_too_large = bytes.len() > self.hub.limits.field_bytes;
        let decoded = if is_too_large {
            Err(Reason::OverLimit(Limit::FieldBytes))
        } else {
            value.decode_field(field, bytes, self.hub.rules)
        };
        if let Err(reason) = decoded {
            let error = CallError::new(at.entry().field_name(field), Some(part.id), reason);
            self.fault(PeerId::SERVER, Fault::Dropped(error));
            return Ok(false);
        }
        // Once encoded, and about as much again decoded.
        self.side.world_bytes -= 2 * std::mem::replace(published, Encoded::from_slice(bytes)).len();
        self.grow(2 * bytes.len()).map(|()| true)
    }

    /// Lets go of the values in `mask`.
    fn forget_fields(&mut self, at: PartRef, mask: Mask) {
        let part = self.objects.store.part_mut(at);
        for field in indices(mask) {
            self.side.world_bytes -= 2 * std::mem::take(&mut part.published[field]).len();
            self.side.motion.forget(part.handle, field);
        }
    }

    pub(super) fn change_owner(&mut self, number: u64, owner: u64) -> Result<(), Malformed> {
        let (object, new) = (self.object(number)?, self.side.origin.peer(owner));
        let old = std::mem::replace(&mut self.objects.store.objects[object].owner, new);
        for at in self.store.objects[object].parts.clone() {
            let owner_only = at.entry().owner_only;
            if Some(old) == self.peer_id() && owner_only != 0 {
                self.forget_fields(at, owner_only);
                self.objects.store.part_mut(at).value.iter_mut().for_each(|value| value.reset_fields(owner_only));
            }
            self.announce_life(self.store.part(at).id, at, || Body::NewOwner { old, new });
        }
        Ok(())
    }

    fn uncount(&mut self, at: PartRef) {
        let part = self.objects.store.part(at);
        indices(at.entry().latest).for_each(|field| self.side.motion.forget(part.handle, field));
        self.side.world_bytes -= base_bytes(at) + part.published.iter().map(|field| 2 * field.len()).sum::<usize>();
    }

    pub(super) fn detach_part(&mut self, handle: Handle) {
        if let Some(at) = self.store.resolve(handle) {
            self.uncount(at);
            self.retire_part(at, GoneReason::Detached);
        }
    }

    pub(super) fn vanish(&mut self, number: u64, despawned: bool) -> Result<(), Malformed> {
        let object = self.object(number)?;
        self.store.objects[object].parts.clone().into_iter().for_each(|at| self.uncount(at));
        self.side.world_bytes -= OBJECT_BYTES;
        self.retire_object(object, if despawned { GoneReason::Despawned } else { GoneReason::OutOfSight });
        Ok(())
    }
}
