//! Runs a client's consecutive calls of one method in one loop. This changes nothing but the speed.
//!
//! The calls of such a *run* share the look-up of their method, and are counted against the limits together. The loop
//! deals only with the usual case. It stops at a call that must be refused or held back, and leaves that to `calls.rs`.

use std::time::Duration;

use super::{call_order::Origin, metrics::Direction, prefetch::prefetch_run};
use crate::{
    invoke::{Answer, RunInvocation, RunProgress, UserState},
    rpc::ReplyTo,
    schema::{Method, registry},
    types::PeerKey,
    wire::{Cursor, RunFormat},
    world::{ServerSide, World},
};

/// Returns the method of this number, if its calls can form a run.
#[inline]
pub(super) fn method_with_runs(number: usize) -> Option<&'static Method> {
    registry().methods.get(number).filter(|method| method.has_runs)
}

/// The server, while it deals with one batch of a client.
pub(super) struct CallRuns<'a> {
    pub(super) world: &'a mut World<ServerSide>,
    pub(super) peer: PeerKey,
    pub(super) origin: Origin,
    pub(super) sent: Duration,
}

impl CallRuns<'_> {
    /// Runs up to `max_calls` of the run at the cursor, and returns how many that were. It is `None` if no run is there.
    #[inline(never)]
    pub(super) fn run_next(mut self, cursor: &mut Cursor<'_>, max_calls: usize, state: UserState<'_>) -> Option<usize> {
        let format = RunFormat::at(*cursor)?;
        let method = method_with_runs(format.method).filter(|_| !self.needs_care())?;
        let peer = &mut self.world.side.peers[self.peer];
        if !peer.call_order().is_next(self.origin) || !peer.jitter_buffer().is_empty() || peer.rounds_floats() {
            return None;
        }
        let max_calls = max_calls.min(peer.limiter().affordable_calls(cursor.0.len()));
        prefetch_run(&self.world.store, self.world.side.replicator.interest(), format, *cursor, max_calls);
        let RunProgress { calls, frame_bytes, argument_bytes } = match method.descriptor.invoke_run {
            Some(invoke_run) if !format.is_asking => {
                invoke_run(RunInvocation { world: self.world, caller: self.peer, frames: cursor.0, max_calls })
            }
            _ => self.run_each(method, format, *cursor, max_calls, state),
        };
        let peer = &mut self.world.side.peers[self.peer];
        peer.limiter().count_calls(calls, frame_bytes);
        peer.call_order().take_run(self.origin, calls);
        self.world.side.metrics.count(method, Direction::In, calls, argument_bytes);
        cursor.0 = &cursor.0[frame_bytes..];
        Some(calls)
    }

    /// Whether jobs wait, or the next call may have to be held back, metered or dropped.
    #[inline]
    fn needs_care(&self) -> bool {
        let World { executor, side, .. } = &*self.world;
        executor.has_queued() || side.peers.is_anyone_behind() || side.peers.has_leavers()
    }

    /// Runs the calls of a method that is not isolated, each in a chain of its own.
    fn run_each(
        &mut self,
        method: &'static Method,
        format: RunFormat,
        mut cursor: Cursor<'_>,
        max_calls: usize,
        mut state: UserState<'_>,
    ) -> RunProgress {
        let peer = self.world.side.peers[self.peer].id();
        let (mut progress, mut answer) = (RunProgress::default(), Answer::default());
        let total_bytes = cursor.0.len();
        while progress.calls < max_calls
            && !self.needs_care()
            && let Some((handle, request)) = format.read_header(&mut cursor)
            && let Ok(args) = cursor.value()
        {
            let to = ReplyTo { peer, request, method: method.index.get(), handle, lane: method.lane };
            let Ok(call) = self.world.resolve_call(self.peer, to, method, args, self.sent) else { break };
            self.world.run_client_call(self.peer, &to, &call, state.as_deref_mut(), &mut answer);
            progress.add_call(args.len(), total_bytes - cursor.0.len());
        }
        progress
    }
}
