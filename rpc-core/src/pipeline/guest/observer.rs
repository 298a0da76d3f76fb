//! A client's world by the server's table alone, for a tool that links none of the game.

use std::{
    collections::{BTreeMap, HashMap},
    time::Duration,
};

use super::mirror::Arrival;
use crate::{
    reflection::schema::Schema,
    vocabulary::{
        codec::Value,
        id::{AnyId, Handle, Origin, PeerId, is_newer},
        limits::Limit,
        reason::LeaveReason,
    },
    wire::{
        frame::{CallFrame, CallKind, Entry, Fields, Frame},
        varint::Malformed,
    },
};

/// What an object, a part or a field counts against `world_bytes`, beyond its value.
const ITEM_BYTES: usize = 64;

/// An object, as a tool holds it.
#[derive(Debug)]
#[expect(missing_docs, reason = "the names say it")]
pub struct SeenObject {
    pub owner: PeerId,
    pub parts: Vec<SeenPart>,
}

/// One part of a [`SeenObject`].
#[derive(Debug)]
pub struct SeenPart {
    /// The index of its type in the table.
    pub of: usize,
    /// By index: those that this client holds.
    pub fields: BTreeMap<usize, Value>,
    pub(super) handle: Handle,
    stamps: BTreeMap<usize, u64>,
}

/// One frame about an object.
#[derive(Debug)]
pub struct Sighting {
    /// When it was sent, on the server's clock.
    pub sent: Duration,
    /// The object.
    pub object: AnyId,
    /// The index of the part's type; for news of a whole object, that of its first part.
    pub of: usize,
    /// The frame's size.
    pub bytes: usize,
    /// What happened.
    pub what: Seen,
}

/// What a frame said.
#[derive(Debug)]
#[expect(missing_docs, reason = "the names say it")]
pub enum Seen {
    Appeared(Vec<SeenField>),
    Changed(Vec<SeenField>),
    /// `method` is its index in its type.
    Called {
        method: usize,
        caller: PeerId,
        args: Value,
    },
    NewOwner(PeerId),
    Detached,
    Despawned,
    OutOfSight,
}

/// One field in a frame.
#[derive(Debug)]
pub struct SeenField {
    /// Its index in its type.
    pub field: usize,
    /// Its value.
    pub value: Value,
    /// What it took on the wire.
    pub bytes: usize,
    /// False for a `latest` value that came late, or again.
    pub is_news: bool,
}

pub(crate) struct Observer {
    pub(super) schema: Schema,
    pub(super) objects: BTreeMap<AnyId, SeenObject>,
    pub(super) sightings: Vec<Sighting>,
    /// For each method on the wire, the index of its type and its index in that.
    pub(super) methods: Vec<(usize, usize)>,
    by_handle: HashMap<Handle, AnyId>,
    /// The stamp and caller of the newest `latest` call to each part's methods.
    latest_calls: BTreeMap<(u64, usize, u64), u64>,
    origin: Origin,
    stamp: u64,
    most_bytes: usize,
    bytes: usize,
}

fn size(part: &SeenPart) -> usize {
    ITEM_BYTES + part.fields.values().map(|value| ITEM_BYTES + value.0.len()).sum::<usize>()
}

impl Observer {
    pub(super) fn new(schema: Schema, origin: Origin, most_bytes: usize) -> Self {
        let types = schema.types.iter().enumerate();
        Self {
            methods: types.flat_map(|(of, info)| (0..info.methods.len()).map(move |method| (of, method))).collect(),
            schema,
            objects: BTreeMap::new(),
            sightings: Vec::new(),
            by_handle: HashMap::new(),
            latest_calls: BTreeMap::new(),
            origin,
            stamp: 0,
            most_bytes,
            bytes: 0,
        }
    }

    /// Their handles mean something else to the next server. The table stays, for the sightings not yet taken.
    pub(super) fn forget_objects(&mut self) {
        self.objects.clear();
    }

    /// Takes a frame of `bytes` bytes. False if it is not about objects.
    pub(super) fn take<'a>(
        &mut self,
        frame: Frame<'a>,
        bytes: usize,
        arrival: &mut Arrival<'a>,
    ) -> Result<bool, LeaveReason> {
        let seen = match frame {
            Frame::Call(call) => {
                arrival.args = call.args;
                self.call(call)
            }
            Frame::Stamp(stamp) => {
                self.stamp = stamp;
                None
            }
            Frame::Appear { object, owner } => {
                let appeared = SeenObject { owner: self.origin.peer(owner), parts: Vec::new() };
                self.objects.entry(self.origin.object(object)).or_insert(appeared);
                None
            }
            Frame::Part { object, handle, of, fields } => {
                self.add_part(self.origin.object(object), handle, of)?;
                self.apply(handle, fields, arrival)?.map(|(id, of, fields)| (id, of, Seen::Appeared(fields)))
            }
            Frame::Change { handle, fields, .. } => {
                self.apply(handle, fields, arrival)?.map(|(id, of, fields)| (id, of, Seen::Changed(fields)))
            }
            Frame::Owner { object, owner } => self.change_owner(self.origin.object(object), self.origin.peer(owner)),
            Frame::Vanish { object, despawned } => {
                let id = self.origin.object(object);
                let parts = self.objects.remove(&id).map(|object| object.parts).unwrap_or_default();
                parts.iter().for_each(|part| self.forget(part));
                parts.first().map(|first| (id, first.of, if despawned { Seen::Despawned } else { Seen::OutOfSight }))
            }
            Frame::Detach(handle) => self.detach(handle),
            _ => return Ok(false),
        };
        self.sightings.extend(seen.map(|(object, of, what)| Sighting { sent: arrival.sent, object, of, bytes, what }));
        if self.bytes + (self.objects.len() + self.latest_calls.len()) * ITEM_BYTES > self.most_bytes {
            return Err(LeaveReason::OverLimit(Limit::WorldBytes));
        }
        Ok(true)
    }

    fn call(&mut self, call: CallFrame<'_>) -> Option<(AnyId, usize, Seen)> {
        let (&id, &(of, method)) = (self.by_handle.get(&call.handle)?, self.methods.get(call.method)?);
        let caller = match call.kind {
            CallKind::Plain | CallKind::Ask { .. } => 0,
            CallKind::Relayed { caller } => caller,
            CallKind::Latest { caller, stamp } => {
                let newest =
                    self.latest_calls.entry((call.handle.0, call.method, caller)).or_insert(stamp.wrapping_sub(1));
                *newest = is_newer(stamp, *newest).then_some(stamp)?;
                caller
            }
        };
        Some((id, of, Seen::Called { method, caller: self.origin.peer(caller), args: Value(call.args.to_vec()) }))
    }

    fn add_part(&mut self, id: AnyId, handle: Handle, of: usize) -> Result<(), Malformed> {
        let object = self.objects.get_mut(&id).ok_or(Malformed("a frame about an object that is not here"))?;
        if of >= self.schema.types.len() || object.parts.iter().any(|part| part.of == of) {
            return Err(Malformed("a part of no known type, or one that is here already"));
        }
        object.parts.push(SeenPart { of, fields: BTreeMap::new(), handle, stamps: BTreeMap::new() });
        self.by_handle.insert(handle, id);
        self.bytes += ITEM_BYTES;
        Ok(())
    }

    fn apply(
        &mut self,
        handle: Handle,
        fields: Fields<'_>,
        arrival: &mut Arrival<'_>,
    ) -> Result<Option<(AnyId, usize, Vec<SeenField>)>, LeaveReason> {
        let found = self.by_handle.get(&handle).and_then(|&id| {
            Some((id, self.objects.get_mut(&id)?.parts.iter_mut().find(|part| part.handle == handle)?))
        });
        let Some((id, part)) = found else { return Ok(None) };
        let (stamp, mut seen) = (arrival.own_stamp.unwrap_or(self.stamp), Vec::new());
        self.bytes -= size(part);
        for entry in fields.entries() {
            let (field, value, bytes) = match entry {
                Entry::Value { field, bytes } => (field, Value(bytes.to_vec()), 1 + bytes.len()),
                Entry::Argument { field, position } => (field, Value(arrival.argument(position)?.to_vec()), 2),
                Entry::Jumps(_) => continue,
            };
            let Some(info) = self.schema.types[part.of].fields.get(field) else { continue };
            let is_stale = info.latest && part.stamps.get(&field).is_some_and(|&newest| is_newer(newest, stamp));
            let is_news = !is_stale && part.fields.insert(field, value.clone()).is_none_or(|before| before != value);
            part.stamps.extend((info.latest && !is_stale).then_some((field, stamp)));
            seen.push(SeenField { field, value, bytes, is_news });
        }
        self.bytes += size(part);
        Ok(Some((id, part.of, seen)))
    }

    fn change_owner(&mut self, id: AnyId, owner: PeerId) -> Option<(AnyId, usize, Seen)> {
        let object = self.objects.get_mut(&id)?;
        object.owner = owner;
        // A new owner is sent these next.
        for part in &mut object.parts {
            let (before, infos) = (size(part), &self.schema.types[part.of].fields);
            part.fields.retain(|&field, _| infos[field].holders == crate::Holders::Everyone);
            self.bytes -= before - size(part);
        }
        Some((id, object.parts.first()?.of, Seen::NewOwner(owner)))
    }

    fn detach(&mut self, handle: Handle) -> Option<(AnyId, usize, Seen)> {
        let id = *self.by_handle.get(&handle)?;
        let parts = &mut self.objects.get_mut(&id)?.parts;
        let part = parts.remove(parts.iter().position(|part| part.handle == handle)?);
        self.forget(&part);
        Some((id, part.of, Seen::Detached))
    }

    fn forget(&mut self, part: &SeenPart) {
        self.by_handle.remove(&part.handle);
        self.bytes -= size(part);
        let calls = self.latest_calls.range((part.handle.0, 0, 0)..=(part.handle.0, usize::MAX, u64::MAX));
        calls.map(|(&key, _)| key).collect::<Vec<_>>().iter().for_each(|key| _ = self.latest_calls.remove(key));
    }
}
