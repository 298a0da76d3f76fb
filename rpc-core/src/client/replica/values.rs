//! Turns the entries of a frame into the values of fields. It decides which values a client may hold, and which `latest`
//! value is the newest.

use std::{mem, time::Duration};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    batch::BatchContext,
    format::ServerFormat,
    memory::Memory,
    motion::MotionEntry,
    sink::{PartLayout, ReplicaSink},
};
use crate::{
    client::interpolation::{Arrival, InterpolationBuffer, LatestValue},
    codec,
    session::Source,
    types::{AnyId, FieldMasks, Handle, LeaveReason, Limit, Mask, PeerId, Reason, Result, indices},
    wire::{FieldEntry, Fields, Malformed, Patch},
};

/// What decides which private fields this client may hold.
#[derive(Default)]
pub(super) struct Holder {
    pub(super) me: PeerId,
    /// The objects in whose group it is.
    pub(super) groups: FxHashSet<AnyId>,
}

/// One frame's change to one part.
pub(super) struct PartUpdate<P> {
    pub(super) part: P,
    pub(super) handle: Handle,
    /// The fields that have changed so far.
    pub(super) changed: Mask,
    type_number: usize,
    masks: FieldMasks,
    rewind: Mask,
    /// The fields that the frame may set.
    allowed: Mask,
    /// The values are only samples for interpolation. They may be rounded, or hold the result of an unconfirmed call.
    is_only_sampled: bool,
    stamp: u64,
    sent: Duration,
    /// The values are from this many milliseconds before `sent`.
    age: i64,
    arrival: Arrival,
    teleport_count: u64,
}

impl<P: Copy> PartUpdate<P> {
    #[inline]
    pub(super) fn new(
        sink: &impl ReplicaSink<Part = P>,
        part: P,
        holder: &Holder,
        arrival: Arrival,
        log_stamp: u64,
        batch: &BatchContext<'_>,
    ) -> Self {
        let PartLayout { masks, rewind, .. } = sink.layout(part);
        // A private value may arrive late, in a datagram, after the client has lost the right to it.
        let is_member = masks.group_only != 0 && holder.groups.contains(&sink.part_id(part));
        let held = masks.held_by(sink.part_owner(part) == holder.me, is_member);
        let (allowed, stamp) = match batch.source {
            Source::Datagram { stamp, .. } => (held & masks.latest, stamp),
            Source::Lane(_) => (held, log_stamp),
        };
        let (handle, type_number) = (sink.handle(part), sink.type_number(part));
        Self {
            part,
            handle,
            changed: 0,
            type_number,
            masks,
            rewind,
            allowed,
            is_only_sampled: arrival == Arrival::Datagram && sink.is_predicted(part),
            stamp,
            sent: batch.sent,
            age: 0,
            arrival,
            teleport_count: 0,
        }
    }

    #[inline]
    fn is_latest(&self, field: Field) -> bool {
        self.masks.latest & 1 << field.index != 0
    }

    /// When the server's fields took the values.
    #[inline]
    fn date(&self) -> Duration {
        let age = Duration::from_millis(self.age.unsigned_abs());
        if self.age < 0 { self.sent.saturating_add(age) } else { self.sent.saturating_sub(age) }
    }

    /// Finds a field by the server's number, if the frame may set it.
    #[inline]
    fn field(&self, sink: &impl ReplicaSink<Part = P>, number: usize) -> Option<Field> {
        let index = sink.local_field(self.part, number).filter(|index| self.allowed & 1 << index != 0)?;
        Some(Field { number, index })
    }
}

#[derive(Clone, Copy)]
struct Field {
    /// The server's number for it.
    number: usize,
    /// The sink's number for it.
    index: usize,
}

/// A value as it travelled, and what that cost.
#[derive(Clone, Copy)]
struct Received<'a> {
    bytes: &'a [u8],
    wire_bits: usize,
    is_quantized: bool,
}

/// A value is held once encoded, and takes about as much again decoded.
fn value_bytes(encoded: &[u8]) -> usize {
    2 * encoded.len()
}

pub(super) struct FieldValues {
    pub(super) memory: Memory,
    pub(super) interpolation: InterpolationBuffer,
    max_value_bytes: usize,
    /// The reliable values that the sink could not use, as they travelled. The next patch still applies to them.
    unusable: FxHashMap<(Handle, usize), Vec<u8>>,
    /// Working space for a value in its compact form, and for one with its names.
    compact: Vec<u8>,
    named: Vec<u8>,
}

impl FieldValues {
    pub(super) fn new(max_world_bytes: usize, max_value_bytes: usize) -> Self {
        Self {
            memory: Memory::new(max_world_bytes),
            interpolation: InterpolationBuffer::default(),
            max_value_bytes,
            unusable: FxHashMap::default(),
            compact: Vec::new(),
            named: Vec::new(),
        }
    }

    /// Applies a list of fields to a part.
    #[inline]
    pub(super) fn apply_list<S: ReplicaSink>(
        &mut self,
        sink: &mut S,
        format: &ServerFormat,
        update: &mut PartUpdate<S::Part>,
        fields: Fields<'_>,
        batch: &mut BatchContext<'_>,
    ) -> Result<(), LeaveReason> {
        for entry in fields.entries() {
            let (number, bytes, wire_bytes) = match entry {
                FieldEntry::Value { field, bytes } => (field, bytes, 1 + bytes.len()),
                FieldEntry::Argument { field, position } => (field, batch.argument(position)?, 2),
                FieldEntry::Patch { field, patch } => {
                    if let Some(field) = update.field(sink, field) {
                        self.apply_patch(sink, format, update, field, patch, batch)?;
                    }
                    continue;
                }
                FieldEntry::Age(age) => {
                    update.age = age;
                    continue;
                }
                FieldEntry::TeleportCount(count) => {
                    update.teleport_count = count;
                    continue;
                }
            };
            let Some(field) = update.field(sink, number) else { continue };
            if let FieldEntry::Argument { .. } = entry {
                batch.charge_copy(bytes)?;
            }
            self.apply(
                sink,
                format,
                update,
                field,
                Received { bytes, wire_bits: 8 * wire_bytes, is_quantized: false },
            )?;
        }
        Ok(())
    }

    #[inline(never)]
    fn apply_patch<S: ReplicaSink>(
        &mut self,
        sink: &mut S,
        format: &ServerFormat,
        update: &mut PartUpdate<S::Part>,
        field: Field,
        patch: Patch<'_>,
        batch: &mut BatchContext<'_>,
    ) -> Result<(), LeaveReason> {
        if update.is_latest(field) {
            return Err(Malformed("a patch for a `latest` field").into());
        }
        let before = match self.unusable.get(&(update.handle, field.index)) {
            Some(unusable) => unusable,
            None => {
                let form = format.forms().field(update.type_number, field.number);
                form.compact(sink.field(update.part, field.index), &mut self.compact)
            }
        };
        let mut bytes = Vec::with_capacity(before.len() + patch.len());
        if !patch.apply(before, &mut bytes, self.max_value_bytes)? {
            return Err(LeaveReason::OverLimit(Limit::FieldBytes));
        }
        if codec::value_len(&bytes) != Some(bytes.len()) {
            return Err(Malformed("a patch does not give a value").into());
        }
        batch.charge_patch(&bytes, self.max_value_bytes)?;
        let wire_bits = 8 * (2 + patch.len());
        self.apply(sink, format, update, field, Received { bytes: &bytes, wire_bits, is_quantized: false })
    }

    /// Applies one entry of a `Motion` frame.
    pub(super) fn apply_quantized<S: ReplicaSink>(
        &mut self,
        sink: &mut S,
        format: &ServerFormat,
        update: &mut PartUpdate<S::Part>,
        entry: &MotionEntry<'_>,
    ) -> Result<(), LeaveReason> {
        let Some(field) = update.field(sink, entry.key.field()) else { return Ok(()) };
        let precision = format.precision(update.type_number, field.number);
        let precision = precision.ok_or(Malformed("a quantized value of a field without `precision`"))?;
        update.teleport_count = entry.template.teleport_count;
        update.age = entry.age;
        let mut bytes = mem::take(&mut self.compact);
        codec::dequantize(&entry.template.value, entry.steps, precision, &mut bytes);
        let received = Received { bytes: &bytes, wire_bits: entry.body_bits, is_quantized: true };
        let applied = self.apply(sink, format, update, field, received);
        self.compact = bytes;
        applied
    }

    /// Applies one value. If the sink cannot use it, the field keeps the value before.
    #[inline]
    fn apply<S: ReplicaSink>(
        &mut self,
        sink: &mut S,
        format: &ServerFormat,
        update: &mut PartUpdate<S::Part>,
        field: Field,
        received: Received<'_>,
    ) -> Result<(), LeaveReason> {
        self.forget_unusable(update.handle, field.index);
        if let Err(reason) = self.store(sink, format, update, field, received) {
            sink.report_unusable(update.part, field.index, reason);
            // The server sends no patch for a `latest` field, nor for a value that is above the client's limit.
            if !update.is_latest(field) && received.bytes.len() <= self.max_value_bytes {
                self.unusable.insert((update.handle, field.index), received.bytes.to_vec());
                self.memory.add(received.bytes.len());
            }
        }
        self.memory.check()
    }

    #[inline]
    fn store<S: ReplicaSink>(
        &mut self,
        sink: &mut S,
        format: &ServerFormat,
        update: &mut PartUpdate<S::Part>,
        field: Field,
        received: Received<'_>,
    ) -> Result<(), Reason> {
        let PartUpdate { part, handle, type_number, stamp, arrival, teleport_count, is_only_sampled, .. } = *update;
        let form = format.forms().field(type_number, field.number);
        let bytes = form.expand(received.bytes, &mut self.named, (Limit::FieldBytes, self.max_value_bytes))?;
        let before = sink.field(part, field.index);
        let precision = format.precision(type_number, field.number);
        // An exact value is better than the rounded one that stands for it.
        let stands_for_before = |precision| received.is_quantized && codec::rounds_to(before, bytes, precision);
        let is_same = before == bytes || precision.is_some_and(stands_for_before);
        let mut is_new = !is_same;
        if update.is_latest(field) {
            let bytes = if is_same { before } else { bytes };
            let (sent, is_rewound) = (update.date(), update.rewind & 1 << field.index != 0);
            let value =
                LatestValue { stamp, sent, arrival, teleport_count, precision, is_only_sampled, is_rewound, bytes };
            // Motion is drawn from fewer updates when memory is short, so that the rest is left for the objects.
            let may_grow = self.memory.is_plentiful();
            self.memory.release(self.interpolation.extra_bytes());
            is_new &= self.interpolation.record(handle, field.index, &value, may_grow);
            self.memory.add(self.interpolation.extra_bytes());
        }
        if is_new {
            let bytes_before = value_bytes(before);
            sink.set_field(part, field.index, bytes)?;
            self.memory.release(bytes_before);
            self.memory.add(value_bytes(bytes));
            update.changed |= 1 << field.index;
        }
        sink.note_value(field.index, bytes, received.wire_bits, is_new);
        Ok(())
    }

    #[inline]
    fn forget_unusable(&mut self, handle: Handle, field: usize) {
        if !self.unusable.is_empty()
            && let Some(bytes) = self.unusable.remove(&(handle, field))
        {
            self.memory.release(bytes.len());
        }
    }

    /// Stops counting these fields of a part, and drops their history.
    pub(super) fn forget<S: ReplicaSink>(&mut self, sink: &S, part: S::Part, fields: Mask) {
        let handle = sink.handle(part);
        for field in indices(fields) {
            self.forget_unusable(handle, field);
            self.memory.release(value_bytes(sink.field(part, field)));
        }
        self.memory.release(self.interpolation.extra_bytes());
        for field in indices(fields & sink.layout(part).masks.latest) {
            self.interpolation.forget(handle, field);
        }
        self.memory.add(self.interpolation.extra_bytes());
    }
}
