//! The first message in each direction, and the last.

use std::time::Duration;

use bytes::Bytes;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{notice::Directions, varint::put};
use crate::{
    reflection::schema::Schema,
    vocabulary::{
        codec::{self, Rules, Value},
        id::{Origin, PeerId},
        reason::LeaveReason,
    },
};

/// The largest hello, credentials included.
pub(crate) const HELLO_BYTES: usize = 16 << 10;

/// What a client says first. It holds secrets, so it has no `Debug`.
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
    /// What a zone gave it, to be known by at the others.
    pub(crate) pass: Option<Value>,
    /// Asks for the doc comments in the table.
    pub(crate) wants_docs: bool,
    /// Its numbers are decimal, so an `f32` argument takes the nearest.
    pub(crate) rounds_floats: bool,
    /// Asks for the status, and not to join.
    pub status_only: bool,
    /// Whether the client acknowledges batches, so that the server may keep them for a resume.
    pub(crate) resumable: bool,
    pub(crate) resume: Option<Resume>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Resume {
    pub(crate) token: u128,
    /// Tells a restarted server from one that has given the session up.
    pub(crate) origin: Origin,
    /// The batches that the client has taken, by lane.
    pub(crate) taken: Vec<u64>,
}

/// What a server says first.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Greeting {
    Welcome(Welcome),
    Resumed { taken: Vec<u64> },
    Status(Status),
    Redirect { to: String, directions: Directions },
    Goodbye(LeaveReason),
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Welcome {
    #[serde(default)]
    pub(crate) server_name: String,
    pub(crate) peer: PeerId,
    pub(crate) name: String,
    pub(crate) origin: Origin,
    pub(crate) time_us: u64,
    pub(crate) message_bytes: usize,
    pub(crate) token: u128,
    /// 0 where the client cannot resume.
    pub(crate) resume_grace_ms: u64,
    pub(crate) table: Option<Schema>,
}

/// What a server tells anyone who asks, without their joining.
///
/// Its texts are the server's own words: print them through [`Escaped`](crate::Escaped).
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
    /// The players who are in.
    pub players: u32,
    /// The seats that are held, or that wait for approval.
    pub held_seats: u32,
    /// The most players, if there is a cap.
    pub max_players: Option<u32>,
    /// Whether joining takes a password.
    pub has_password: bool,
    /// The text to join with.
    pub invite: String,
}

/// A first message: its length, then the value.
pub(crate) fn write(message: &impl Serialize) -> Bytes {
    let (mut body, mut out) = (Vec::new(), Vec::new());
    codec::encode_own(message, &mut body);
    put(&mut out, body.len() as u64);
    out.extend(body);
    out.into()
}

pub(crate) fn read<T: DeserializeOwned>(body: &[u8], rules: Rules) -> Result<T, LeaveReason> {
    codec::decode(body, rules).map_err(|reason| LeaveReason::BadMessage(reason.to_string()))
}

pub(crate) fn farewell(reason: &LeaveReason) -> Bytes {
    let mut out = Vec::new();
    codec::encode_own(reason, &mut out);
    out.into()
}

pub(crate) fn micros(time: Duration) -> u64 {
    u64::try_from(time.as_micros()).unwrap_or(u64::MAX)
}

pub(crate) fn millis(time: Duration) -> u64 {
    u64::try_from(time.as_millis()).unwrap_or(u64::MAX)
}
