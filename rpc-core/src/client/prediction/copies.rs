//! Repeats unconfirmed calls in datagrams, so that a lost packet does not hold up the steps behind it.

use std::{collections::VecDeque, time::Duration};

use crate::{
    session::{FRAME_BYTES, Packer},
    wire::{CallFrame, Frame},
};

/// In how many datagrams each call is repeated.
const COPIES: u8 = 4;
/// The time between two datagrams that hold no new call.
const INTERVAL: Duration = Duration::from_millis(16);
/// Beyond this many calls, the oldest are left to the main log.
const MAX_CALLS: usize = 256;
/// The room for calls in a `Copies` frame, after its own header and one more `View` frame.
const MAX_BYTES: usize = FRAME_BYTES - 28;

struct CopiedCall {
    number: u64,
    /// In milliseconds. Only a predicted call has one.
    view_time: Option<u64>,
    frame: Vec<u8>,
    times_sent: u8,
}

#[derive(Default)]
pub(in crate::client) struct Copies {
    /// Oldest first.
    calls: VecDeque<CopiedCall>,
    has_new_call: bool,
    sent_at: Duration,
    buffer: Vec<u8>,
}

impl Copies {
    pub(super) fn push(&mut self, number: u64, call: CallFrame<'_>, view_time: Option<u64>) {
        let mut frame = Vec::new();
        if call.args.len() < MAX_BYTES {
            call.write(&mut frame);
        }
        if (1..=MAX_BYTES).contains(&frame.len()) {
            self.calls.drain(..self.calls.len().saturating_sub(MAX_CALLS - 1));
            self.calls.push_back(CopiedCall { number, view_time, frame, times_sent: 0 });
            self.has_new_call = true;
        }
    }

    pub(super) fn confirm(&mut self, number: u64) {
        self.calls.retain(|copy| copy.number > number);
    }

    /// When a flush next has copies to send, on the platform's clock.
    pub(in crate::client) fn next_deadline(&self) -> Option<Duration> {
        (!self.calls.is_empty()).then_some(self.sent_at + INTERVAL)
    }

    /// Sends the oldest calls that follow one another and fit a datagram, if it is time to.
    pub(in crate::client) fn flush(&mut self, packer: &mut Packer<'_>, now: Duration) {
        let is_due = self.has_new_call || now >= self.sent_at + INTERVAL;
        let Some(first) = self.calls.front().filter(|_| is_due).map(|copy| copy.number) else { return };
        let mut view_time = None;
        self.buffer.clear();
        for (copy, number) in self.calls.iter_mut().zip(first..) {
            if copy.number != number || self.buffer.len() + copy.frame.len() > MAX_BYTES {
                break;
            }
            if let Some(time) = copy.view_time.filter(|&time| Some(time) != view_time) {
                Frame::View(time - view_time.replace(time).unwrap_or(0)).write(&mut self.buffer);
            }
            self.buffer.extend_from_slice(&copy.frame);
            copy.times_sent += 1;
        }
        packer.pack(Frame::Copies { first, frames: &self.buffer });
        self.calls.retain(|copy| copy.times_sent < COPIES);
        (self.has_new_call, self.sent_at) = (false, now);
    }
}
