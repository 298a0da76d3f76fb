//! Writes and reads a server's status as an mDNS TXT record. docs/lan.md describes the format.

use std::net::SocketAddr;

use farcall_core::{Escaped, Status};

use crate::{Invite, address::Address, fingerprint::Fingerprint};

const VERSION: &str = "1";
/// With this limit, a key and its text fit into the 255 bytes of a TXT string, and the whole record fits into one
/// packet.
const MAX_TEXT_BYTES: usize = 200;

/// Builds the record. `serial` makes it differ from all earlier records, because a cache that still holds an equal
/// record would report no change.
pub(super) fn write(status: &Status, key: Fingerprint, serial: u64) -> Vec<(&'static str, String)> {
    let mut record = vec![
        ("txtvers", VERSION.into()),
        ("serial", serial.to_string()),
        ("key", key.to_string()),
        ("name", escape_and_truncate(&status.name)),
        ("game", escape_and_truncate(&status.game)),
        ("version", escape_and_truncate(&status.version)),
        ("players", status.players.to_string()),
        ("held", status.held_seats.to_string()),
        ("password", u8::from(status.has_password).to_string()),
    ];
    record.extend(status.max_players.map(|max| ("max", max.to_string())));
    record
}

/// Reads an untrusted record. Returns `None` if the record is damaged or has another version.
pub(super) fn read<'a>(get: impl Fn(&str) -> Option<&'a [u8]>, address: SocketAddr) -> Option<Status> {
    let text = |key| get(key).map(String::from_utf8_lossy);
    let number = |key| text(key)?.parse::<u32>().ok();
    if text("txtvers")? != VERSION || address.port() == 0 {
        return None;
    }
    let mut status = Status::default();
    status.name = escape_and_truncate(&text("name").unwrap_or_default());
    status.game = escape_and_truncate(&text("game").unwrap_or_default());
    status.version = escape_and_truncate(&text("version").unwrap_or_default());
    status.players = number("players")?;
    status.held_seats = number("held")?;
    status.has_password = number("password")? != 0;
    if get("max").is_some() {
        status.max_players = Some(number("max")?);
    }
    let fingerprint = Some(Fingerprint::parse(&text("key")?)?);
    status.invite = Invite::new(Address::Ip(address), fingerprint).to_string();
    Some(status)
}

/// Escapes a text, and truncates it at a character boundary. Applying this to its own result changes nothing.
pub(super) fn escape_and_truncate(text: &str) -> String {
    let mut text = Escaped(text).to_string();
    while text.len() > MAX_TEXT_BYTES {
        text.pop();
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAMPLE: &str = include_str!("../../tests/samples/txt-1.txt");

    /// Reads the sample record, with the values in `changes` replacing its own.
    fn sample_with(changes: &[(&str, &[u8])]) -> Option<Status> {
        let sample = SAMPLE.lines().filter_map(|line| line.split_once('=')).map(|(key, text)| (key, text.as_bytes()));
        let pairs: Vec<_> = changes.iter().copied().chain(sample).collect();
        read(|key| Some(pairs.iter().find(|pair| pair.0 == key)?.1), ([192, 0, 2, 1], 4433).into())
    }

    #[test]
    fn version_1_reads_and_writes_as_its_sample() {
        let status = sample_with(&[("from_a_later_release", b"1")]).unwrap();
        assert_eq!((&*status.name, &*status.game, &*status.version), ("Zoë's = best", "outpost", "1.0"));
        assert_eq!((status.players, status.held_seats, status.max_players, status.has_password), (3, 1, Some(8), true));
        let invite: Invite = status.invite.parse().unwrap();
        assert_eq!(invite.address(), "192.0.2.1:4433");
        let record = write(&status, invite.fingerprint.unwrap(), 7);
        assert!(record.iter().map(|(key, text)| format!("{key}={text}")).eq(SAMPLE.lines()));
    }

    #[test]
    fn a_damaged_record_or_another_version_is_ignored() {
        for (key, text) in [("txtvers", "2"), ("key", "abc/def"), ("players", "-1"), ("max", "99999999999")] {
            assert_eq!(sample_with(&[(key, text.as_bytes())]), None, "{key}");
        }
    }

    #[test]
    fn a_strangers_text_stays_short_text() {
        assert_eq!(sample_with(&[("name", b"a\x1b[2J\n\xff")]).unwrap().name, "a\\u{1b}[2J\\n\u{fffd}");
        assert_eq!(sample_with(&[("name", &[0; 250])]).unwrap().name.len(), MAX_TEXT_BYTES);
        assert_eq!(escape_and_truncate(&"船".repeat(100)), "船".repeat(66));
    }
}
