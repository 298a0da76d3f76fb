//! The rare messages, which are values. A side ignores one that it does not know, so more can be added.

use serde::{Deserialize, Serialize};

use super::frame::Frame;
use crate::{
    reflection::names::Unusable,
    vocabulary::codec::{self, Rules, Value},
};

/// No honest notice is longer.
const MOST_BYTES: usize = 64 << 10;
/// How many mismatches a client reports.
pub(crate) const MOST_MISMATCHES: usize = 48;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Notice {
    /// The world that was there at joining has been sent.
    Synced,
    /// Where to go when this connection ends.
    Directions(Directions),
    /// What a client cannot share with the server's build.
    Mismatches(Vec<Unusable>),
}

/// How a client finds the server that holds its account.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Directions {
    /// The invites to try, in turn.
    pub invites: Vec<String>,
    /// What to show there, in place of being approved again.
    pub pass: Option<Value>,
}

impl Notice {
    pub(crate) fn read(bytes: &[u8]) -> Option<Self> {
        (bytes.len() <= MOST_BYTES).then(|| codec::decode(bytes, Rules::default()).ok()).flatten()
    }

    pub(crate) fn frame<'a>(&self, buffer: &'a mut Vec<u8>) -> Frame<'a> {
        codec::encode_own(self, buffer);
        Frame::Notice(buffer)
    }
}
