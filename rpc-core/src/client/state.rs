//! Everything that only a client holds.

use std::time::Duration;

use super::{
    call_queue::CallQueue, clock::ServerClock, config::ClientConfig, connection::Connection, prediction::Prediction,
    recorder::Recorder, replica::Replica,
};
use crate::{
    events::{Emitter, Fault},
    link::ClientLink,
    schema::registry,
    session::{LatestKey, NEXT_FLUSH},
    store::Store,
    types::{CallError, PeerId, Reason},
    wire::{CallFrame, CallKind, Hello},
};

pub struct ClientState {
    pub(super) connection: Connection,
    pub(super) replica: Replica,
    pub(super) calls: CallQueue,
    pub(super) prediction: Prediction,
    pub(super) clock: ServerClock,
    pub(super) recorder: Option<Recorder>,
    /// Working space for the compact form of a call's arguments.
    pub(super) compact_args: Vec<u8>,
    /// Whether the server cancels calls and sends streams.
    pub(super) has_streams: bool,
    pub(super) is_replay: bool,
    /// The client is being dropped, so no game code may run.
    pub(super) is_dropping: bool,
}

impl ClientState {
    pub(super) fn new(link: Box<dyn ClientLink>, config: ClientConfig) -> Self {
        let ClientConfig {
            limits,
            hello,
            never_resumes,
            first_stamp,
            recording,
            observes,
            is_replay,
            speaks_version_1,
        } = config;
        let replica = Replica::new(&limits, observes);
        let hello = Hello {
            schema: if observes { 0 } else { registry().hash },
            resumable: !never_resumes && !is_replay,
            wants_docs: observes,
            rounds_floats: observes,
            patches: if speaks_version_1 { 0 } else { replica.max_value_bytes() },
            shapes: (!speaks_version_1).then(|| if observes { 0 } else { registry().shapes_hash }),
            motion: !speaks_version_1,
            predicts: registry().predicts && !speaks_version_1 && !observes,
            streams: !speaks_version_1,
            relations: !speaks_version_1,
            ..hello
        };
        Self {
            connection: Connection::new(link, hello, &limits, first_stamp),
            replica,
            calls: CallQueue::default(),
            prediction: Prediction::default(),
            clock: ServerClock::default(),
            recorder: recording.map(Recorder::new),
            compact_args: Vec::new(),
            has_streams: false,
            is_replay,
            is_dropping: false,
        }
    }

    /// Writes this poll's records. A recording that cannot be written ends there, and the game goes on.
    pub(super) fn write_recording(&mut self, events: &mut dyn Emitter) {
        if let Some(Err(error)) = self.recorder.as_mut().map(Recorder::flush) {
            self.recorder = None;
            let reason = Reason::Storage(format!("the recording ends here: {error}"));
            events.fault(PeerId::SERVER, Fault::Dropped(CallError::new("record", None, reason)));
        }
    }

    /// Returns false for a `latest` call that has arrived before, or that a newer one has overtaken.
    pub(super) fn is_newest(&mut self, store: &Store, call: &CallFrame<'_>) -> bool {
        let CallKind::Latest { caller, stamp } = call.kind else { return true };
        let key = LatestKey { handle: call.handle, method: call.method, caller };
        self.connection
            .session_mut()
            .latest_in
            .accept(key, stamp, |handle| self.replica.has_part(store, handle))
            .is_some()
    }

    /// Call it for each call on the main log. Returns whether it is a predicted effect that has been played already.
    #[inline]
    pub(super) fn has_played(&mut self, store: &Store, call: &CallFrame<'_>) -> bool {
        self.prediction.handle_call(|| {
            let method = self.replica.schema_map().local_method(call.method)?.ok()?;
            Some((method.index, store.id_of(call.handle)?))
        })
    }

    /// Whether calls have been made that cannot be sent until the client has joined or resumed.
    pub(super) fn has_undelivered_calls(&self) -> bool {
        let is_cut_off = !self.connection.is_established() && self.connection.backlog_bytes() > 0;
        self.connection.close_reason().is_none() && (!self.calls.is_empty() || is_cut_off)
    }

    /// When, on the platform's clock, there is next something to do even if nothing arrives.
    pub(super) fn next_deadline(&self, now: Duration) -> Option<Duration> {
        // The earliest flush is a little ahead, so that a program that never flushes does not spin on an overdue ping.
        let soon = now + NEXT_FLUSH;
        let next_flush = if self.connection.session().has_unsent() { soon } else { self.clock.next_ping().max(soon) };
        let next_copy = self.prediction.copies.next_deadline().map(|time| time.max(now + Duration::from_millis(1)));
        let next_flush = next_copy.map_or(next_flush, |time| time.min(next_flush));
        let next_flush = self.connection.is_established().then_some(next_flush);
        [next_flush, self.connection.next_deadline(), self.calls.next_deadline()].into_iter().flatten().min()
    }
}
