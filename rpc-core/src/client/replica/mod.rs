//! A client's copy of the world.
//!
//! `reader.rs` is the only reader of state frames. It and `values.rs` hold all the rules. They put the values into a
//! sink: the game's own types (`typed.rs`), or for a tool plain `Value`s (`dynamic.rs`).

mod batch;
mod dynamic;
mod format;
mod memory;
mod motion;
mod observed;
mod reader;
mod revert;
mod sink;
mod typed;
mod values;

use std::time::Duration;

pub use self::observed::{Observed, ObservedEvent, ObservedField, ObservedObject, ObservedPart};
pub(super) use self::{batch::BatchContext, dynamic::DynamicReplica, reader::MISPLACED_FRAME};
use self::{format::ServerFormat, reader::StateReader, revert::revert_dirty_parts, typed::TypedSink};
use super::interpolation::InterpolationBuffer;
use crate::{
    codec::CodecOptions,
    events::{Emitter, GoneReason, remove_object},
    schema::{Incompatibility, Schema, SchemaMap, ValueForms},
    store::{PartKey, Store},
    types::{Handle, IdBase, LeaveReason, Limits, PeerId, Result},
    wire::{CallFrame, CallKind, Frame, StateFrame},
};

pub(super) struct Replica {
    reader: StateReader,
    format: ServerFormat,
    options: CodecOptions,
    max_world_bytes: usize,
    max_value_bytes: usize,
    /// Whether the client is a tool, which links none of the game's types.
    is_tool: bool,
    /// A tool's objects, once it has the server's schema.
    dynamic: Option<Box<DynamicReplica>>,
    /// These two buffers are kept between uses, so that reverting writes allocates nothing.
    dirty: Vec<PartKey>,
    field_buffer: Vec<u8>,
}

impl Replica {
    pub(super) fn new(limits: &Limits, is_tool: bool) -> Self {
        // A tool does not know the game's limits, so it takes any value that can arrive.
        let max_value_bytes = if is_tool { limits.backlog_bytes } else { limits.field_bytes };
        Self {
            reader: StateReader::new(limits.world_bytes, max_value_bytes),
            format: ServerFormat::new(None, false),
            options: CodecOptions::new(limits),
            max_world_bytes: limits.world_bytes,
            max_value_bytes,
            is_tool,
            dynamic: None,
            dirty: Vec::new(),
            field_buffer: Vec::new(),
        }
    }

    /// The largest value that a field may have.
    pub(super) fn max_value_bytes(&self) -> usize {
        self.max_value_bytes
    }

    /// Begins a session.
    pub(super) fn start(&mut self, me: PeerId, id_base: IdBase, server_schema: Option<Schema>, has_shapes: bool) {
        self.reader.start(me, id_base);
        self.format = ServerFormat::new(server_schema.as_ref(), has_shapes);
        if let Some(schema) = server_schema.filter(|_| self.is_tool) {
            self.dynamic = Some(Box::new(DynamicReplica::new(schema)));
        }
    }

    /// Starts the render time. `latency` is a first guess at how long an update takes to arrive.
    pub(super) fn start_render_time(&mut self, server_time: Duration, latency: Duration) {
        self.reader.interpolation_mut().start(server_time, latency);
    }

    /// Removes every object, because the session is over and its handles mean nothing to the next server.
    pub(super) fn reset(&mut self, store: &mut Store, events: &mut dyn Emitter) {
        for object in store.object_keys().collect::<Vec<_>>() {
            remove_object(store, events, object, GoneReason::OutOfSight);
        }
        if let Some(dynamic) = &mut self.dynamic {
            dynamic.clear_objects();
        }
        self.reader = StateReader::new(self.max_world_bytes, self.max_value_bytes);
    }

    /// Moves the render time forward, and discards the events that a tool did not take after the last poll.
    pub(super) fn begin_poll(&mut self, server_time: Duration) {
        self.reader.interpolation_mut().advance(server_time);
        self.take_observed_events();
    }

    /// Keeps the samples of `rewind` fields back to this time, for the replays of predicted calls.
    pub(super) fn keep_samples_from(&mut self, time: Duration) {
        self.reader.interpolation_mut().keep_from(time);
    }

    pub(super) fn id_base(&self) -> IdBase {
        self.reader.id_base()
    }

    /// Applies a state frame, whose length is `wire_bytes`.
    #[inline]
    pub(super) fn handle_frame<'a>(
        &mut self,
        store: &mut Store,
        events: &mut dyn Emitter,
        frame: StateFrame<'a>,
        wire_bytes: usize,
        batch: &mut BatchContext<'a>,
    ) -> Result<(), LeaveReason> {
        let Self { reader, format, options, max_value_bytes, .. } = self;
        if let Some(dynamic) = &mut self.dynamic {
            return reader.read(&mut dynamic.sink(batch.sent), format, (frame, wire_bytes), batch);
        }
        let schema_map = &format.schema_map;
        let mut sink = TypedSink { store, events, schema_map, options: *options, max_field_bytes: *max_value_bytes };
        reader.read(&mut sink, format, (frame, wire_bytes), batch)
    }

    /// Returns the next acknowledgement that the server should be sent.
    pub(super) fn poll_ack(&mut self) -> Option<Frame<'static>> {
        self.reader.poll_ack()
    }

    /// Restores every field that is not `skip`, in the parts that game code has borrowed mutably.
    #[inline]
    pub(super) fn revert_local_writes(&mut self, store: &mut Store) {
        if store.has_dirty() {
            revert_dirty_parts(store, &mut self.dirty, &mut self.field_buffer, self.options);
        }
    }

    pub(super) fn has_part(&self, store: &Store, handle: Handle) -> bool {
        self.dynamic.as_ref().map_or_else(|| store.resolve(handle).is_some(), |dynamic| dynamic.has_part(handle))
    }

    /// Who made a call that the server has sent or passed on.
    pub(super) fn caller_of(&self, call: &CallFrame<'_>) -> PeerId {
        match call.kind {
            CallKind::Relayed { caller } | CallKind::Latest { caller, .. } => self.reader.id_base().peer(caller),
            CallKind::Plain | CallKind::Ask { .. } => PeerId::SERVER,
        }
    }

    #[inline]
    pub(super) fn schema_map(&self) -> &SchemaMap {
        &self.format.schema_map
    }

    /// The forms in which values travel on this connection, in both directions.
    #[inline]
    pub(super) fn forms(&self) -> &ValueForms {
        self.format.forms()
    }

    /// What this build cannot share with the server's. For a tool that is nothing, since it uses no types of its own.
    pub(super) fn incompatibilities(&self) -> &[Incompatibility] {
        if self.is_tool { &[] } else { self.schema_map().incompatibilities() }
    }

    pub(super) fn interpolation(&self) -> &InterpolationBuffer {
        self.reader.interpolation()
    }

    pub(super) fn dynamic(&self) -> Option<&DynamicReplica> {
        self.dynamic.as_deref()
    }

    /// Records a call for a tool.
    pub(super) fn observe_call(&mut self, call: &CallFrame<'_>, sent: Duration, wire_bytes: usize) {
        let caller = self.caller_of(call);
        if let Some(dynamic) = &mut self.dynamic {
            dynamic.sink(sent).report_call(call, caller, wire_bytes);
        }
    }

    pub(super) fn take_observed_events(&mut self) -> Vec<ObservedEvent> {
        self.dynamic.as_mut().map(|dynamic| dynamic.take_events()).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests;
