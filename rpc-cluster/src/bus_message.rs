//! The messages that zones send to each other over the bus. The format's version is part of each mailbox's name.

use farcall::{Reason, Value};
use farcall_core::internal::zone::{self, CodecOptions, SaveNeeds, ZoneCall};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

/// Why a hand-off failed. The player stays in this zone, with all of its objects.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum HandOffError {
    /// The player has left, or this server is not a zone.
    #[error("the player is not in this zone")]
    NoPlayer,
    /// The player is already in that zone, or is already being handed off.
    #[error("the player is there, or on the way somewhere, already")]
    Already,
    /// No zone that accepts players has ever had that name.
    #[error("there is no such zone")]
    NoSuchZone,
    /// The zone is down, or the bus did not bring its answer in time.
    #[error("the zone is down, or did not answer")]
    Down,
    /// The zone has no free seat.
    #[error("the zone is full")]
    Full,
    /// A player in that zone has the same name.
    #[error("a player in that zone has the same name")]
    NameTaken,
    /// The ledger cannot be reached, so the other zone could not load the player.
    #[error("the world cannot be saved at the moment")]
    NotSaving,
    /// The zone's build lacks a type or a migration that the player's save has, as it can during a deploy.
    #[error("the zone runs an older build, which cannot read the player's saved game")]
    OlderBuild,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Envelope {
    /// The sender's mailbox.
    pub(crate) from: String,
    #[serde(rename = "letter")]
    pub(crate) message: BusMessage,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum BusMessage {
    /// Calls a method. `request` is 0 if the caller expects no answer.
    Call {
        request: u64,
        account: Option<String>,
        call: Box<ZoneCall>,
    },
    Answer {
        request: u64,
        outcome: Result<Value, Reason>,
    },
    /// Asks for a seat for a player of this name. `number` identifies the hand-off in the sending zone.
    Reserve {
        #[serde(rename = "crossing")]
        number: u64,
        name: Option<String>,
        /// A zone of the first release neither sends nor checks this.
        #[serde(default)]
        needs: SaveNeeds,
    },
    /// Answers `Reserve` with the seat's invite, or with the reason why there is no seat.
    Reserved {
        #[serde(rename = "crossing")]
        number: u64,
        outcome: Result<String, HandOffError>,
    },
}

/// Encodes a message as MessagePack. This cannot fail, because these messages are not deeply nested and hold none of
/// the game's types.
pub(crate) fn encode(message: &impl Serialize) -> Vec<u8> {
    let mut bytes = Vec::new();
    let _ = zone::encode(message, &mut bytes, CodecOptions::default());
    bytes
}

/// Decodes a message with the core's codec, which limits how deeply the bytes may nest and how much they may allocate.
pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    zone::decode(bytes, CodecOptions::default()).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each line is one message that a zone of the first release sent, in hexadecimal.
    const SAMPLE: &str = include_str!("../tests/samples/bus-1.txt");

    #[test]
    fn the_sample_of_version_1_is_read_whole() {
        let mut reserved_for = Vec::new();
        for line in SAMPLE.lines() {
            let bytes = data_encoding::HEXLOWER.decode(line.as_bytes()).unwrap();
            let envelope: Envelope = decode(&bytes).expect(line);
            match envelope.message {
                // Only this message has gained a field.
                BusMessage::Reserve { number, name, .. } => reserved_for.push((number, name)),
                _ => assert_eq!(encode(&envelope), bytes),
            }
        }
        assert_eq!(reserved_for, [(1, Some("ada".into())), (1, None)]);
    }
}
