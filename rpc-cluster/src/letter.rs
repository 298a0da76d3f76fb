//! What one zone sends another over the bus. The mailbox's name carries the version.

use farcall::{Reason, Value};
use farcall_core::{__private as codec, zone::ForeignCall};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

/// Why a player was not handed off. It stays where it is, with all that it has.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum HandOffError {
    /// The player has left, or this server is not a zone.
    #[error("the player is not in this zone")]
    NoPlayer,
    /// The player is in that zone, or on the way to one, already.
    #[error("the player is there, or on the way somewhere, already")]
    Already,
    /// No zone that takes players has ever had that name.
    #[error("there is no such zone")]
    NoSuchZone,
    /// The zone is down, or the bus did not bring its answer in time.
    #[error("the zone is down, or did not answer")]
    Down,
    /// The zone has no free seat.
    #[error("the zone is full")]
    Full,
    /// A player there has the same name.
    #[error("a player in that zone has the same name")]
    NameTaken,
    /// The ledger cannot be reached, so the other zone could not load the player.
    #[error("the world cannot be saved at the moment")]
    NotSaving,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Envelope {
    /// The sender's mailbox.
    pub(crate) from: String,
    pub(crate) letter: Letter,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Letter {
    /// `request` is 0 where no answer is awaited.
    Call {
        request: u64,
        account: Option<String>,
        call: Box<ForeignCall>,
    },
    Answer {
        request: u64,
        outcome: Result<Value, Reason>,
    },
    /// Asks for a seat for a player of this name.
    Reserve {
        crossing: u64,
        name: Option<String>,
    },
    /// Gives the seat's invite.
    Reserved {
        crossing: u64,
        outcome: Result<String, HandOffError>,
    },
}

/// These messages nest shallowly and hold no user type, so encoding cannot fail.
pub(crate) fn encode(message: &impl Serialize) -> Vec<u8> {
    let mut bytes = Vec::new();
    let _ = codec::encode(message, &mut bytes, codec::Rules::default());
    bytes
}

pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    codec::decode(bytes, codec::Rules::default()).ok()
}
