//! The one reader of state frames. It decides which frames are valid, and passes their values to `values.rs`.

use std::mem;

use super::{
    batch::BatchContext,
    format::ServerFormat,
    motion::{MotionHeader, MotionReceiver},
    sink::{PartLayout, ReplicaSink},
    values::{FieldValues, Holder, PartUpdate},
};
use crate::{
    client::interpolation::{Arrival, InterpolationBuffer, TRACK_BYTES},
    session::{FRAME_BYTES, Source},
    types::{AnyId, FieldMasks, Handle, IdBase, LeaveReason, Mask, PeerId, Result},
    wire::{Fields, Frame, Malformed, RepeatReader, StateFrame},
};

/// What an object or a part counts against `world_bytes`, before its values.
const OBJECT_BYTES: usize = 128;
/// The server sends a change on the main log if its list of fields is about this long, and so does not fit a datagram.
const LARGE_CHANGE_BYTES: usize = FRAME_BYTES - 16;

pub(in crate::client) const MISPLACED_FRAME: Malformed = Malformed("a frame that a server may not send there");

pub(super) struct StateReader {
    holder: Holder,
    id_base: IdBase,
    /// The stamp of the `latest` values on the main log. A datagram carries its own.
    log_stamp: u64,
    values: FieldValues,
    motion: MotionReceiver,
}

fn part_bytes(layout: PartLayout) -> usize {
    OBJECT_BYTES + layout.base_bytes + layout.masks.latest.count_ones() as usize * TRACK_BYTES
}

impl StateReader {
    pub(super) fn new(max_world_bytes: usize, max_value_bytes: usize) -> Self {
        Self {
            holder: Holder::default(),
            id_base: IdBase::default(),
            log_stamp: 0,
            values: FieldValues::new(max_world_bytes, max_value_bytes),
            motion: MotionReceiver::new(max_world_bytes / 4),
        }
    }

    pub(super) fn start(&mut self, me: PeerId, id_base: IdBase) {
        self.holder.me = me;
        self.id_base = id_base;
    }

    pub(super) fn id_base(&self) -> IdBase {
        self.id_base
    }

    pub(super) fn interpolation(&self) -> &InterpolationBuffer {
        &self.values.interpolation
    }

    pub(super) fn interpolation_mut(&mut self) -> &mut InterpolationBuffer {
        &mut self.values.interpolation
    }

    pub(super) fn poll_ack(&mut self) -> Option<Frame<'static>> {
        self.motion.poll_ack()
    }

    /// Applies a frame, whose length is `wire_bytes`.
    #[inline]
    pub(super) fn read<'a>(
        &mut self,
        sink: &mut impl ReplicaSink,
        format: &ServerFormat,
        (frame, wire_bytes): (StateFrame<'a>, usize),
        batch: &mut BatchContext<'a>,
    ) -> Result<(), LeaveReason> {
        let is_in_place = match (frame, batch.source) {
            (StateFrame::Repeat(_) | StateFrame::Motion { .. }, source) => matches!(source, Source::Datagram { .. }),
            (StateFrame::Change { .. }, Source::Datagram { .. }) | (_, Source::Lane(0)) => true,
            _ => false,
        };
        if !is_in_place {
            return Err(MISPLACED_FRAME.into());
        }
        sink.note_cost(8 * wire_bytes);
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
                let mut update = self.begin_update(sink, part, Arrival::Snapshot, batch);
                self.values.apply_list(sink, format, &mut update, fields, batch)?;
                sink.report_appeared(part);
            }
            StateFrame::Change { handle, fields, effect } => {
                let arrival = match batch.source {
                    Source::Datagram { .. } => Arrival::Datagram,
                    Source::Lane(_) if effect || fields.len() > LARGE_CHANGE_BYTES => Arrival::Reliable,
                    Source::Lane(_) => Arrival::Resend,
                };
                batch.last_change = Some(fields);
                self.read_change(sink, format, handle, fields, arrival, batch)?;
            }
            StateFrame::Repeat(entries) => {
                let repeated = batch.last_change.take().ok_or(Malformed("a repeat of no change"))?;
                let mut changes = RepeatReader::new(repeated, entries);
                let mut header_bytes = wire_bytes.saturating_sub(entries.len());
                while changes.unread_bytes() > 0 {
                    let (handle, fields, entry_bytes) = changes.read_entry()?;
                    sink.note_cost(8 * (entry_bytes + mem::take(&mut header_bytes)));
                    self.read_change(sink, format, handle, fields, Arrival::Datagram, batch)?;
                }
            }
            StateFrame::Motion { number, tick, count, entries } => {
                let header = MotionHeader { number, tick, count, sent: batch.sent };
                self.read_motion(sink, format, &header, (entries, wire_bytes), batch)?;
            }
            StateFrame::Owner { object, owner } => {
                let id = self.find_object(sink, object)?;
                if sink.owner(id) == Some(self.holder.me) {
                    self.clear_private_fields(sink, id, |masks| masks.owner_only);
                }
                sink.set_owner(id, self.id_base.peer(owner));
            }
            StateFrame::Parent { object, parent } => {
                let id = self.find_object(sink, object)?;
                sink.set_parent(id, (parent != object).then(|| self.id_base.object(parent)));
            }
            StateFrame::Member { object, is_member } => {
                let id = self.find_object(sink, object)?;
                if is_member {
                    self.holder.groups.insert(id);
                } else if self.holder.groups.remove(&id) {
                    self.clear_private_fields(sink, id, |masks| masks.group_only);
                }
            }
            StateFrame::Remove { object, despawned } => {
                let id = self.find_object(sink, object)?;
                for part in sink.parts(id) {
                    self.forget_part(sink, part);
                }
                self.values.memory.release(OBJECT_BYTES);
                self.holder.groups.remove(&id);
                batch.has_removed_child = sink.parent(id).is_some();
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

    fn clear_private_fields(&mut self, sink: &mut impl ReplicaSink, id: AnyId, private: fn(FieldMasks) -> Mask) {
        for part in sink.parts(id) {
            let fields = private(sink.layout(part).masks);
            self.values.forget(sink, part, fields);
            sink.clear_fields(part, fields);
        }
    }

    fn find_object(&self, sink: &impl ReplicaSink, number: u64) -> Result<AnyId, Malformed> {
        let id = self.id_base.object(number);
        sink.owner(id).map(|_| id).ok_or(Malformed("a frame about an object that is not here"))
    }

    #[inline]
    fn begin_update<S: ReplicaSink>(
        &self,
        sink: &S,
        part: S::Part,
        arrival: Arrival,
        batch: &BatchContext<'_>,
    ) -> PartUpdate<S::Part> {
        PartUpdate::new(sink, part, &self.holder, arrival, self.log_stamp, batch)
    }

    #[inline]
    fn read_change(
        &mut self,
        sink: &mut impl ReplicaSink,
        format: &ServerFormat,
        handle: Handle,
        fields: Fields<'_>,
        arrival: Arrival,
        batch: &mut BatchContext<'_>,
    ) -> Result<(), LeaveReason> {
        // The part is missing if this build lacks its type, or if a datagram has overtaken its spawn.
        let Some(part) = sink.find_part(handle) else { return Ok(()) };
        let mut update = self.begin_update(sink, part, arrival, batch);
        self.values.apply_list(sink, format, &mut update, fields, batch)?;
        sink.report_changed(part, update.changed);
        Ok(())
    }

    /// The entries for one part that follow each other count as one change.
    fn read_motion<S: ReplicaSink>(
        &mut self,
        sink: &mut S,
        format: &ServerFormat,
        header: &MotionHeader,
        (entries, wire_bytes): (&[u8], usize),
        batch: &BatchContext<'_>,
    ) -> Result<(), LeaveReason> {
        let Self { holder, values, motion, .. } = self;
        let mut open: Option<PartUpdate<S::Part>> = None;
        let mut bits = 8 * wire_bytes.saturating_sub(entries.len());
        let end_update = |sink: &mut S, update: Option<PartUpdate<S::Part>>, bits: &mut usize| {
            if let Some(update) = update {
                sink.note_cost(mem::take(bits));
                sink.report_changed(update.part, update.changed);
            }
        };
        motion.read(header, entries, |entry| {
            if open.as_ref().is_none_or(|update| update.handle != entry.key.handle()) {
                end_update(sink, open.take(), &mut bits);
                let begin = |part| PartUpdate::new(sink, part, holder, Arrival::Datagram, 0, batch);
                open = sink.find_part(entry.key.handle()).map(begin);
            }
            bits += entry.header_bits + entry.body_bits;
            open.as_mut().map_or(Ok(()), |update| values.apply_quantized(sink, format, update, &entry))
        })?;
        end_update(sink, open, &mut bits);
        Ok(())
    }

    fn count(&mut self, bytes: usize) -> Result<(), LeaveReason> {
        self.values.memory.add(bytes);
        self.values.memory.check()
    }

    fn forget_part<S: ReplicaSink>(&mut self, sink: &S, part: S::Part) {
        let layout = sink.layout(part);
        self.values.forget(sink, part, layout.masks.replicated());
        self.values.memory.release(part_bytes(layout));
    }
}
