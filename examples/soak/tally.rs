//! One end's count of a connection's numbered calls. Its size is fixed, however long the run.

use std::collections::VecDeque;

use farcall::{CallError, Reason};
use serde::{Deserialize, Serialize};

use crate::verdict::fail;

pub(crate) const MAIN: usize = 0;
pub(crate) const SIDE: usize = 1;
/// How many unreliable calls are remembered. The relay never delivers a duplicate later than that.
const RECENT: usize = 64;

/// Each lane's calls are numbered from 1.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Tally {
    /// Names this end in a failure.
    pub(crate) who: String,
    sent: [u32; 2],
    answered: [u32; 2],
    ran: [u32; 2],
    pub(crate) open_replies: u32,
    pub(crate) failed_replies: u32,
    pub(crate) unreliable_sent: u32,
    pub(crate) unreliable_ran: u32,
    recent: VecDeque<u32>,
}

impl Tally {
    /// Returns the number `n` for a call without a reply. The call `n + 1` follows it and has a reply, which confirms
    /// both.
    pub(crate) fn next_pair(&mut self, lane: usize) -> u32 {
        self.sent[lane] += 2;
        self.open_replies += 1;
        self.sent[lane] - 1
    }

    pub(crate) fn run(&mut self, lane: usize, number: u32) -> u32 {
        if number != self.ran[lane] + 1 {
            fail(format!("{} ran call {number} after {} on lane {lane}", self.who, self.ran[lane]));
        }
        self.ran[lane] = number;
        number
    }

    pub(crate) fn run_unreliable(&mut self, number: u32) {
        if self.recent.contains(&number) {
            fail(format!("{} ran unreliable call {number} twice", self.who));
        }
        self.recent.truncate(RECENT - 1);
        self.recent.push_front(number);
        self.unreliable_ran += 1;
    }

    pub(crate) fn handle_reply(&mut self, lane: usize, number: u32, reply: &Result<u32, CallError>) {
        self.open_replies -= 1;
        match reply {
            Ok(echo) if *echo == number && number == self.answered[lane] + 2 => self.answered[lane] = number,
            Err(error) if is_from_leaving(error) => self.failed_replies += 1,
            _ => fail(format!(
                "{} got {reply:?} for call {number} after {} on lane {lane}",
                self.who, self.answered[lane]
            )),
        }
    }

    pub(crate) fn is_all_answered(&self) -> bool {
        self.answered == self.sent
    }

    pub(crate) fn reliable_ran(&self) -> u64 {
        self.ran.iter().copied().map(u64::from).sum()
    }

    /// Returns whether `other` ran every call that was answered, and no call that was not sent.
    pub(crate) fn agrees_with(&self, other: &Self) -> bool {
        [MAIN, SIDE].into_iter().all(|lane| (self.answered[lane]..=self.sent[lane]).contains(&other.ran[lane]))
    }
}

/// Returns whether a call failed because its client left. Another check decides whether the client was right to leave.
pub(crate) fn is_from_leaving(error: &CallError) -> bool {
    matches!(error.reason(), Reason::Disconnected(_) | Reason::NotConnected(_))
}
