//! The one reader of state frames. It decides which frames are valid, which values a client may hold, which `latest`
//! value is the newest, and how much memory the objects take.

use std::time::Duration;

use smallvec::SmallVec;

use super::sink::{PartLayout, ReplicaSink};
use crate::{
    client::interpolation::{Arrival, InterpolationBuffer, LatestValue, TRACK_BYTES},
    codec,
    session::{Batch, FRAME_BYTES, Source},
    types::{AnyId, Handle, IdBase, LeaveReason, Limit, Mask, PeerId, Result, indices},
    wire::{FieldEntry, Fields, Malformed, StateFrame},
};

/// What an object or a part counts against `world_bytes`, before its values.
const OBJECT_BYTES: usize = 128;
/// An effect can refer only to this many arguments of a call, which is more than a method can have.
const MAX_ARGUMENTS: usize = 64;
/// The server sends a change on the main log if its list of fields is about this long, and so does not fit a datagram.
const LARGE_CHANGE_BYTES: usize = FRAME_BYTES - 16;

pub(in crate::client) const MISPLACED_FRAME: Malformed = Malformed("a frame that a server may not send there");

/// What a state frame needs to know about the batch that it is in.
pub(in crate::client) struct BatchContext<'a> {
    source: Source,
    sent: Duration,
    /// The arguments of the last call in the batch. That call's effects may refer to them.
    args: &'a [u8],
    /// The same arguments one by one. The list is empty until an effect refers to one of them.
    split_args: SmallVec<[&'a [u8]; 4]>,
    /// How many more bytes the batch may copy from arguments. Without a limit, a small batch could cost much time.
    copy_allowance: usize,
}

impl<'a> BatchContext<'a> {
    pub(in crate::client) fn new(batch: &Batch) -> Self {
        Self {
            source: batch.source,
            sent: batch.sent,
            args: &[],
            split_args: SmallVec::new(),
            copy_allowance: 64 * batch.frames.len() + (1 << 20),
        }
    }

    pub(in crate::client) fn note_call(&mut self, args: &'a [u8]) {
        self.args = args;
        self.split_args.clear();
    }

    pub(super) fn sent(&self) -> Duration {
        self.sent
    }

    fn argument(&mut self, position: usize) -> Result<&'a [u8], Malformed> {
        if self.split_args.is_empty() {
            self.split_args.extend(codec::elements(self.args).into_iter().flatten().take(MAX_ARGUMENTS));
        }
        self.split_args.get(position).copied().ok_or(Malformed("a field refers to no argument"))
    }

    fn charge_copy(&mut self, argument: &[u8]) -> Result<(), LeaveReason> {
        self.copy_allowance =
            self.copy_allowance.checked_sub(argument.len()).ok_or(LeaveReason::OverLimit(Limit::BacklogBytes))?;
        Ok(())
    }
}

pub(super) struct StateReader {
    me: PeerId,
    id_base: IdBase,
    /// The stamp of the `latest` values on the main log. A datagram carries its own.
    log_stamp: u64,
    interpolation: InterpolationBuffer,
    world_bytes: usize,
    max_world_bytes: usize,
}

/// A value is held once encoded, and takes about as much again decoded.
fn value_bytes(encoded: &[u8]) -> usize {
    2 * encoded.len()
}

fn part_bytes(layout: PartLayout) -> usize {
    OBJECT_BYTES + layout.base_bytes + layout.masks.latest.count_ones() as usize * TRACK_BYTES
}

impl StateReader {
    pub(super) fn new(max_world_bytes: usize) -> Self {
        Self {
            me: PeerId::SERVER,
            id_base: IdBase::default(),
            log_stamp: 0,
            interpolation: InterpolationBuffer::default(),
            world_bytes: 0,
            max_world_bytes,
        }
    }

    pub(super) fn start(&mut self, me: PeerId, id_base: IdBase) {
        self.me = me;
        self.id_base = id_base;
    }

    pub(super) fn reset(&mut self) {
        *self = Self::new(self.max_world_bytes);
    }

    pub(super) fn id_base(&self) -> IdBase {
        self.id_base
    }

    pub(super) fn interpolation(&self) -> &InterpolationBuffer {
        &self.interpolation
    }

    pub(super) fn interpolation_mut(&mut self) -> &mut InterpolationBuffer {
        &mut self.interpolation
    }

    #[inline]
    pub(super) fn read(
        &mut self,
        sink: &mut impl ReplicaSink,
        frame: StateFrame<'_>,
        batch: &mut BatchContext<'_>,
    ) -> Result<(), LeaveReason> {
        // State frames travel on the main log. Only a change may also come in a datagram.
        if !matches!((frame, batch.source), (_, Source::Lane(0)) | (StateFrame::Change { .. }, Source::Datagram { .. }))
        {
            return Err(MISPLACED_FRAME.into());
        }
        match frame {
            StateFrame::Stamp(stamp) => self.log_stamp = stamp,
            StateFrame::Appear { object, owner } => {
                // The object is here already if this frame begins a part that was attached later.
                if self.find_object(sink, object).is_err() {
                    self.count(OBJECT_BYTES)?;
                    sink.add_object(self.id_base.object(object), self.id_base.peer(owner));
                }
            }
            StateFrame::Part { object, handle, type_number, fields } => {
                let id = self.find_object(sink, object)?;
                let Some(type_index) = sink.local_type(id, type_number)? else { return Ok(()) };
                if sink.find_part(handle).is_some() || sink.has_part(id, type_index) {
                    return Err(Malformed("a part that is here already").into());
                }
                let part = sink.add_part(id, type_index, handle);
                self.count(part_bytes(sink.layout(part)))?;
                self.apply_fields(sink, part, fields, Arrival::Snapshot, batch)?;
                sink.report_appeared(part);
            }
            StateFrame::Change { handle, fields, effect } => {
                // The part is missing if this build lacks its type, or if a datagram has overtaken its spawn.
                if let Some(part) = sink.find_part(handle) {
                    let arrival = match batch.source {
                        Source::Datagram { .. } => Arrival::Datagram,
                        Source::Lane(_) if effect || fields.len() > LARGE_CHANGE_BYTES => Arrival::Reliable,
                        Source::Lane(_) => Arrival::Resend,
                    };
                    let changed = self.apply_fields(sink, part, fields, arrival, batch)?;
                    sink.report_changed(part, changed);
                }
            }
            StateFrame::Owner { object, owner } => {
                let id = self.find_object(sink, object)?;
                if sink.owner(id) == Some(self.me) {
                    for part in sink.parts(id) {
                        let owner_only = sink.layout(part).masks.owner_only;
                        self.forget_values(sink, part, owner_only);
                        sink.clear_fields(part, owner_only);
                    }
                }
                sink.set_owner(id, self.id_base.peer(owner));
            }
            StateFrame::Remove { object, despawned } => {
                let id = self.find_object(sink, object)?;
                for part in sink.parts(id) {
                    self.forget_part(sink, part);
                }
                self.world_bytes -= OBJECT_BYTES;
                sink.remove_object(id, despawned);
            }
            StateFrame::Detach(handle) => {
                if let Some(part) = sink.find_part(handle) {
                    self.forget_part(sink, part);
                    sink.remove_part(part);
                }
            }
        }
        Ok(())
    }

    fn find_object(&self, sink: &impl ReplicaSink, number: u64) -> Result<AnyId, Malformed> {
        let id = self.id_base.object(number);
        sink.owner(id).map(|_| id).ok_or(Malformed("a frame about an object that is not here"))
    }

    /// Applies a list of fields to a part, and returns the fields that changed.
    fn apply_fields<S: ReplicaSink>(
        &mut self,
        sink: &mut S,
        part: S::Part,
        fields: Fields<'_>,
        arrival: Arrival,
        batch: &mut BatchContext<'_>,
    ) -> Result<Mask, LeaveReason> {
        let masks = sink.layout(part).masks;
        let handle = sink.handle(part);
        let datagram_stamp = if let Source::Datagram { stamp, .. } = batch.source { Some(stamp) } else { None };
        // An `owner_only` value may arrive late, in a datagram, after the object has changed hands.
        let held = masks.held_by(sink.part_owner(part) == self.me);
        let allowed = if datagram_stamp.is_some() { held & masks.latest } else { held };
        let mut changed = 0;
        let mut teleport_count = 0;
        for entry in fields.entries() {
            let (number, bytes, wire_bytes) = match entry {
                FieldEntry::Value { field, bytes } => (field, bytes, 1 + bytes.len()),
                FieldEntry::Argument { field, position } => (field, batch.argument(position)?, 2),
                FieldEntry::TeleportCount(count) => {
                    teleport_count = count;
                    continue;
                }
            };
            let Some(field) = sink.local_field(part, number).filter(|field| allowed & 1 << field != 0) else {
                continue;
            };
            if let FieldEntry::Argument { .. } = entry {
                batch.charge_copy(bytes)?;
            }
            let value = LatestValue {
                stamp: datagram_stamp.unwrap_or(self.log_stamp),
                sent: batch.sent,
                arrival,
                teleport_count,
                bytes,
            };
            let is_newest = masks.latest & 1 << field == 0 || self.record_latest(handle, field, &value)?;
            let is_new = is_newest && self.set_field(sink, part, field, bytes)?;
            changed |= Mask::from(is_new) << field;
            sink.note_value(field, bytes, wire_bytes, is_new);
        }
        Ok(changed)
    }

    /// Keeps a value for interpolation, and returns whether it is the field's newest.
    fn record_latest(&mut self, handle: Handle, field: usize, value: &LatestValue<'_>) -> Result<bool, LeaveReason> {
        // Motion is drawn from fewer updates when memory is short, so that the rest is left for the objects.
        let may_grow = self.used_bytes() < self.max_world_bytes / 2;
        let is_newest = self.interpolation.record(handle, field, value, may_grow);
        self.check_memory()?;
        Ok(is_newest)
    }

    /// Returns whether the field changed.
    fn set_field<S: ReplicaSink>(
        &mut self,
        sink: &mut S,
        part: S::Part,
        field: usize,
        bytes: &[u8],
    ) -> Result<bool, LeaveReason> {
        let before = sink.field(part, field);
        let bytes_before = value_bytes(before);
        if before == bytes || !sink.set_field(part, field, bytes) {
            return Ok(false);
        }
        self.world_bytes -= bytes_before;
        self.count(value_bytes(bytes))?;
        Ok(true)
    }

    /// Counts memory, and fails if the objects now take more than `world_bytes`.
    fn count(&mut self, bytes: usize) -> Result<(), LeaveReason> {
        self.world_bytes += bytes;
        self.check_memory()
    }

    fn used_bytes(&self) -> usize {
        self.world_bytes + self.interpolation.extra_bytes()
    }

    fn check_memory(&self) -> Result<(), LeaveReason> {
        if self.used_bytes() > self.max_world_bytes { Err(LeaveReason::OverLimit(Limit::WorldBytes)) } else { Ok(()) }
    }

    /// Stops counting these fields of a part, and drops their history.
    fn forget_values<S: ReplicaSink>(&mut self, sink: &S, part: S::Part, fields: Mask) {
        for field in indices(fields) {
            self.world_bytes -= value_bytes(sink.field(part, field));
        }
        for field in indices(fields & sink.layout(part).masks.latest) {
            self.interpolation.forget(sink.handle(part), field);
        }
    }

    fn forget_part<S: ReplicaSink>(&mut self, sink: &S, part: S::Part) {
        let layout = sink.layout(part);
        self.forget_values(sink, part, layout.masks.held_by(true));
        self.world_bytes -= part_bytes(layout);
    }
}
