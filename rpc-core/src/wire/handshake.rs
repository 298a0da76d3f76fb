//! The handshake: the first message that each side sends.

use std::time::Duration;

use bytes::Bytes;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{notice::RedirectTargets, varint::put};
use crate::{
    codec::{self, CodecOptions, Value},
    schema::Schema,
    types::{IdBase, LeaveReason, PeerId, Result},
};

/// The largest encoded size of a `Hello`, including its credentials.
pub(crate) const HELLO_BYTES: usize = 16 << 10;

/// The first message that a client sends. It holds secrets, so it does not implement `Debug`.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Hello {
    /// The hash of the client's schema. On a mismatch, the server sends its own.
    pub(crate) schema: u64,
    pub name: Option<String>,
    pub game: Option<String>,
    pub version: Option<String>,
    pub password: Option<String>,
    pub player_key: Option<String>,
    pub credentials: Option<Value>,
    pub ticket: Option<u128>,
    /// The token that a zone gave the client. Other zones recognize the client by it.
    pub(crate) pass: Option<Value>,
    /// Whether the client wants the doc comments in the server's schema.
    pub(crate) wants_docs: bool,
    /// Whether the client is a tool that sends decimal numbers. An `f32` argument then takes the nearest value.
    pub(crate) rounds_floats: bool,
    /// Whether the client wants only the server's status, and does not want to join.
    pub status_only: bool,
    /// Whether the client acknowledges batches, so that the server may keep them for a resume.
    pub(crate) resumable: bool,
    pub(crate) resume: Option<Resume>,
    /// The largest value to which the client can apply a patch.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) patches: usize,
    /// The hash of the client's schema with its shapes. A client that sends one reads and writes compact values.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) shapes: Option<u64>,
    /// Whether the client reads `Repeat` and `Motion` frames.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) motion: bool,
    /// Whether the client wants its predicted calls confirmed.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) predicts: bool,
    /// Whether the client reads `Cancel`, `Item` and `Credit` frames.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) streams: bool,
    /// Whether the client reads `Parent` and `Member` frames.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) relations: bool,
}

/// A client's request to continue its session on a new connection.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Resume {
    pub(crate) token: u128,
    /// With this, a server can tell whether it was restarted, or has only given up the session.
    #[serde(rename = "origin")]
    pub(crate) id_base: IdBase,
    /// For each lane, how many batches the client has received.
    pub(crate) taken: Vec<u64>,
}

/// The first message that a server sends.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum HandshakeResponse {
    Welcome(Welcome),
    Resumed {
        taken: Vec<u64>,
    },
    Status(Status),
    Redirect {
        to: String,
        #[serde(rename = "directions")]
        targets: RedirectTargets,
    },
    Goodbye(LeaveReason),
}

/// What a server sends to a client that it has accepted.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Welcome {
    #[serde(default)]
    pub(crate) server_name: String,
    pub(crate) peer: PeerId,
    pub(crate) name: String,
    #[serde(rename = "origin")]
    pub(crate) id_base: IdBase,
    pub(crate) time_us: u64,
    pub(crate) message_bytes: usize,
    pub(crate) token: u128,
    /// How long the server waits for a resume. It is 0 if the client cannot resume.
    pub(crate) resume_grace_ms: u64,
    pub(crate) table: Option<Schema>,
    /// The capabilities that the server grants. A server of version 1 knows none of them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) patches: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) shapes: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) motion: bool,
    /// The server's `Limits::prediction`. It is 0 if the server confirms no calls to this client.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) prediction_ms: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) streams: bool,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Public information about a server. Anyone can ask for it without joining.
///
/// The texts come from the server and are not checked, so print them through [`Escaped`](crate::Escaped).
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Status {
    /// The server's name.
    pub name: String,
    /// The game's name.
    pub game: String,
    /// The game's version.
    pub version: String,
    /// The number of players who have joined.
    pub players: u32,
    /// The number of seats that are held for players, plus the number of clients that wait for approval.
    pub held_seats: u32,
    /// The maximum number of players, if the server has one.
    pub max_players: Option<u32>,
    /// Whether a client needs a password to join.
    pub has_password: bool,
    /// The invite with which a client can join.
    pub invite: String,
}

/// Encodes a handshake message: first its length, and then the value.
pub(crate) fn write(message: &impl Serialize) -> Bytes {
    let mut body = Vec::new();
    let mut out = Vec::new();
    codec::encode_own(message, &mut body);
    put(&mut out, body.len() as u64);
    out.extend(body);
    out.into()
}

pub(crate) fn read<T: DeserializeOwned>(body: &[u8], options: CodecOptions) -> Result<T, LeaveReason> {
    codec::decode(body, options).map_err(|reason| LeaveReason::BadMessage(reason.to_string()))
}

pub(crate) fn micros(time: Duration) -> u64 {
    u64::try_from(time.as_micros()).unwrap_or(u64::MAX)
}

pub(crate) fn millis(time: Duration) -> u64 {
    u64::try_from(time.as_millis()).unwrap_or(u64::MAX)
}
