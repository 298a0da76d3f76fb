//! Rare messages, which are encoded as MessagePack values. A receiver ignores a notice that it does not know, so more
//! can be added.

use serde::{Deserialize, Serialize};

use super::frame::Frame;
use crate::{
    codec::{self, CodecOptions, Value},
    schema::Incompatibility,
};

/// No notice that farcall writes is longer.
const MAX_BYTES: usize = 64 << 10;
/// The most incompatibilities that a client reports.
pub(crate) const MAX_MISMATCHES: usize = 48;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Notice {
    /// The initial sync is complete: the server has sent the objects that existed when the client joined.
    Synced,
    /// The servers that the client should try when this connection ends.
    #[serde(rename = "directions")]
    Redirect(RedirectTargets),
    /// The client's types and methods that are incompatible with the server's build.
    Mismatches(Vec<Incompatibility>),
}

/// How a client finds the server that holds its account.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RedirectTargets {
    /// The invites that the client tries, one after another.
    pub invites: Vec<String>,
    /// The same for a browser. It lacks the servers that accept none.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub web_invites: Vec<String>,
    /// The token that the client sends to those servers, so that it does not need approval again.
    pub pass: Option<Value>,
}

impl Notice {
    pub(crate) fn read(bytes: &[u8]) -> Option<Self> {
        (bytes.len() <= MAX_BYTES).then(|| codec::decode(bytes, CodecOptions::default()).ok()).flatten()
    }

    /// Encodes the notice into `buffer`, and returns it as a frame.
    pub(crate) fn frame<'a>(&self, buffer: &'a mut Vec<u8>) -> Frame<'a> {
        codec::encode_own(self, buffer);
        Frame::Notice(buffer)
    }
}
