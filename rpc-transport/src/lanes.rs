//! The rules for carrying lanes on one-way streams. They do not depend on the library that provides the streams.
//!
//! Each lane has its own stream in each direction. The first byte of a stream, its prefix, is the lane's number.
//!
//! Closing a QUIC connection discards the data that is still on its way. So a side that wants its data delivered
//! closes in this order:
//!
//! 1. The closing side finishes the streams of its channels, and waits until they are acknowledged.
//! 2. It then finishes lane 0. When the peer reads the end of lane 0, the peer knows that no data is missing.
//! 3. The peer resets its own lane 0, to say that everything has arrived. An acknowledgement says the same, but QUIC
//!    delays acknowledgements.
//! 4. The closing side closes the connection, and sends its reason with the close. It does so after
//!    [`DELIVERY_TIMEOUT`] at the latest. If the close does not arrive within [`peer_close_timeout`], the peer closes.

use std::{
    pin::Pin,
    task::{Context, Poll},
    time::Duration,
};

use bytes::Bytes;
use farcall_core::internal::link::{CloseCause, LANES, LINGER, Lane};

use crate::send_buffer::SendBuffer;

/// The lane of the main log. Its end announces a close.
pub(crate) const MAIN_LANE: Lane = 0;

/// How long a closing side tries to deliver its data. The rest of [`LINGER`] is kept for sending the close itself.
pub(crate) const DELIVERY_TIMEOUT: Duration = LINGER.saturating_sub(Duration::from_millis(100));

/// Returns how long to wait for the peer's close, which carries its reason, after its lane 0 has ended.
pub(crate) fn peer_close_timeout(round_trip: Duration) -> Duration {
    (Duration::from_millis(250) + 3 * round_trip).min(DELIVERY_TIMEOUT)
}

/// The peer broke the rules of this module. The text says how.
pub(crate) struct Violation(pub(crate) &'static str);

/// The game's request to close a connection.
pub(crate) struct CloseRequest {
    pub(crate) reason: Bytes,
    /// Whether the queued stream data must be delivered before the close.
    pub(crate) deliver: bool,
}

/// Puts the prefix before the first bytes of each lane that this side sends on.
#[derive(Default)]
pub(crate) struct OutgoingLanes {
    /// One bit for each lane whose prefix has been queued.
    started: u32,
    /// What a stream has before its prefix.
    pub(crate) stream_header: &'static [u8],
}

impl OutgoingLanes {
    pub(crate) fn send(&mut self, buffer: &mut SendBuffer, lane: Lane, priority: i8, bytes: Bytes) {
        if self.started & (1 << lane) == 0 {
            self.started |= 1 << lane;
            buffer.push(lane, priority, [self.stream_header, &[lane]].concat().into());
        }
        buffer.push(lane, priority, bytes);
    }

    /// Starts lane 0 if nothing was sent on it, because a close is announced by ending that lane.
    pub(crate) fn prepare_close(&mut self, buffer: &mut SendBuffer) {
        self.send(buffer, MAIN_LANE, 0, Bytes::new());
    }
}

/// How one of the peer's streams ended.
#[derive(Clone, Copy)]
pub(crate) enum StreamEnd {
    /// The peer finished the stream, and all its data has been read.
    Finished,
    /// The peer reset the stream.
    Reset,
    /// The connection ended before the stream did.
    Interrupted,
}

/// Checks the prefixes of the peer's streams, and tracks how far the peer has come in closing.
#[derive(Default)]
pub(crate) struct IncomingLanes {
    /// One bit for each lane whose prefix has arrived.
    started: u32,
    is_main_lane_finished: bool,
    is_any_lane_reset: bool,
}

impl IncomingLanes {
    /// Checks the first byte of a new stream, and returns the lane that it names.
    pub(crate) fn handle_prefix(&mut self, prefix: u8) -> Result<Lane, Violation> {
        if usize::from(prefix) >= LANES || self.started & (1 << prefix) != 0 {
            return Err(Violation("a lane is repeated or out of range"));
        }
        self.started |= 1 << prefix;
        Ok(prefix)
    }

    /// Records the end of a stream. `lane` is `None` if the stream ended before its prefix arrived.
    pub(crate) fn handle_end(&mut self, lane: Option<Lane>, end: StreamEnd) -> Result<(), Violation> {
        match (end, lane) {
            (StreamEnd::Finished, None) => return Err(Violation("a stream names no lane")),
            (StreamEnd::Finished, Some(MAIN_LANE)) => self.is_main_lane_finished = true,
            (StreamEnd::Reset, _) => self.is_any_lane_reset = true,
            (StreamEnd::Finished | StreamEnd::Interrupted, _) => {}
        }
        Ok(())
    }

    /// Fails if the peer has reset a stream for no reason. A reset is allowed only as the answer to this side's close.
    pub(crate) fn check_resets(&self, is_closing: bool) -> Result<(), Violation> {
        if self.is_any_lane_reset && !is_closing { Err(Violation("a lane was reset")) } else { Ok(()) }
    }

    /// Returns whether the peer is closing, and everything that it sent has arrived.
    pub(crate) fn is_peer_closing(&self) -> bool {
        self.is_main_lane_finished
    }

    /// Returns whether the peer needs no more data: it has confirmed this side's close, or it is closing too.
    pub(crate) fn is_peer_done(&self) -> bool {
        self.is_any_lane_reset || self.is_main_lane_finished
    }

    /// Returns why the connection ended. `reason` is the peer's reason, if its normal close arrived.
    pub(crate) fn close_cause(&self, reason: Option<Bytes>) -> CloseCause {
        match reason {
            Some(reason) => CloseCause::ByPeer(reason),
            None if self.is_main_lane_finished => CloseCause::ByPeer(Bytes::new()),
            None => CloseCause::Lost,
        }
    }
}

/// Finishes this side's streams in the closing order: first the channels, and then lane 0.
#[derive(Default)]
pub(crate) struct StreamFinisher {
    /// One future for each finished stream that the peer has not acknowledged yet.
    unacknowledged: Vec<Pin<Box<dyn Future<Output = ()> + Send>>>,
}

impl StreamFinisher {
    /// Removes the streams from `streams`, which is indexed by lane, and is ready when all are acknowledged.
    ///
    /// `finish` must finish one stream, and return a future that waits for the acknowledgement.
    pub(crate) fn poll_finish<S, F: Future<Output = ()> + Send + 'static>(
        &mut self,
        cx: &mut Context<'_>,
        streams: &mut Vec<Option<S>>,
        mut finish: impl FnMut(S) -> F,
    ) -> Poll<()> {
        loop {
            self.unacknowledged.retain_mut(|ack| ack.as_mut().poll(cx).is_pending());
            if !self.unacknowledged.is_empty() {
                return Poll::Pending;
            }
            if streams.is_empty() {
                return Poll::Ready(());
            }
            let has_channels = streams.len() > 1;
            let first_lane = if has_channels { 1 } else { 0 };
            for stream in streams.drain(first_lane..).flatten() {
                self.unacknowledged.push(Box::pin(finish(stream)));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::{
        future::poll_fn,
        sync::{
            Arc,
            atomic::{AtomicBool, Ordering::Relaxed},
        },
        task::Waker,
    };

    use super::*;

    #[test]
    fn lane_0_is_finished_only_after_the_channels_are_acknowledged() {
        let is_acknowledged = Arc::new(AtomicBool::new(false));
        let mut finisher = StreamFinisher::default();
        let mut streams = vec![Some(0), Some(1), None, Some(3)];
        let mut poll = || {
            let mut finished = Vec::new();
            let state = finisher.poll_finish(&mut Context::from_waker(Waker::noop()), &mut streams, |lane| {
                finished.push(lane);
                let is_acknowledged = is_acknowledged.clone();
                poll_fn(move |_| if is_acknowledged.load(Relaxed) { Poll::Ready(()) } else { Poll::Pending })
            });
            (state, finished)
        };
        assert_eq!(poll(), (Poll::Pending, vec![1, 3]));
        assert_eq!(poll(), (Poll::Pending, vec![]));
        is_acknowledged.store(true, Relaxed);
        assert_eq!(poll(), (Poll::Ready(()), vec![0]));
    }

    #[test]
    fn only_the_end_of_lane_0_announces_a_close() {
        let mut lanes = IncomingLanes::default();
        assert!(lanes.handle_end(Some(1), StreamEnd::Finished).is_ok());
        assert!(lanes.handle_end(Some(MAIN_LANE), StreamEnd::Interrupted).is_ok());
        assert_eq!(lanes.close_cause(None), CloseCause::Lost);
        assert!(lanes.handle_end(Some(MAIN_LANE), StreamEnd::Finished).is_ok());
        assert_eq!(lanes.close_cause(None), CloseCause::ByPeer(Bytes::new()));
    }

    #[test]
    fn a_reset_is_allowed_only_as_the_answer_to_a_close() {
        let mut lanes = IncomingLanes::default();
        assert!(lanes.handle_end(Some(MAIN_LANE), StreamEnd::Reset).is_ok());
        assert!(lanes.check_resets(true).is_ok());
        assert!(lanes.check_resets(false).is_err());
    }
}
