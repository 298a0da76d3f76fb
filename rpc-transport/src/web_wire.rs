//! What a server and a page agree on, beyond the ordinary wire: the path, the close reasons and the certificates.
//!
//! A browser pins a whole certificate, and only one that is valid for at most 14 days. It does not check that
//! certificate's own signature. So both sides build the same certificate from the server's key and the week, and a web
//! invite never expires. The TLS handshake still proves that the server has the private key.

use std::time::Duration;

use bytes::Bytes;
use time::OffsetDateTime;

use crate::{
    invite::{base32_bytes, to_base32},
    web_key::WebKey,
};

/// The path of the WebTransport URL.
pub(crate) const PATH: &str = "/farcall/1";
/// The close code of a side that means to leave. Any other code counts as a lost connection.
pub(crate) const CLOSE_NORMAL: u32 = 0;
/// A page asks a matchmaker for a host with this path, followed by the code. The matchmaker closes the session at once,
/// with one of the next three codes.
pub(crate) const CODE_PATH: &str = "/farcall/1/code/";
/// The reason is the host's web invite.
#[cfg(any(feature = "nat", target_family = "wasm"))]
pub(crate) const CLOSE_HOST_FOUND: u32 = 2;
/// The reason is the host's web invite, with its address on the relay.
#[cfg(any(feature = "nat", target_family = "wasm"))]
pub(crate) const CLOSE_HOST_RELAYED: u32 = 3;
/// The reason is a text for the player.
pub(crate) const CLOSE_NO_HOST: u32 = 4;
/// WebTransport allows no longer close reason.
const MAX_REASON_CHARS: usize = 1_024;

const DAY: i64 = 24 * 60 * 60;
const WEEK: i64 = 7 * DAY;
/// How far the clocks of a server and a page may differ.
const CLOCK_SLACK: i64 = 3 * DAY;

const SEQUENCE: u8 = 0x30;
const INTEGER: u8 = 0x02;
const UTC_TIME: u8 = 0x17;
const GENERALIZED_TIME: u8 = 0x18;
const VERSION_3: &[u8] = b"\xa0\x03\x02\x01\x02";
const ECDSA_WITH_SHA256: &[u8] = b"\x30\x0a\x06\x08\x2a\x86\x48\xce\x3d\x04\x03\x02";
const COMMON_NAME: &[u8] = b"\x30\x12\x31\x10\x30\x0e\x06\x03\x55\x04\x03\x0c\x07farcall";
/// Chromium refuses a certificate that has no extension.
const SUBJECT_ALT_NAME: &[u8] = b"\xa3\x16\x30\x14\x30\x12\x06\x03\x55\x1d\x11\x04\x0b\x30\x09\x82\x07farcall";
const FIXED_SIGNATURE: &[u8] = b"\x03\x09\x00\x30\x06\x02\x01\x01\x02\x01\x01";

/// A close reason must be text, so the encoded `LeaveReason` travels in base32. One that is too long is left out.
pub(crate) fn write_reason(reason: &[u8]) -> String {
    Some(to_base32(reason)).filter(|text| text.len() <= MAX_REASON_CHARS).unwrap_or_default()
}

/// Returns the reason of a session that has closed, or `None` if the connection counts as lost.
pub(crate) fn read_reason(code: u32, text: &str) -> Option<Bytes> {
    (code == CLOSE_NORMAL).then(|| base32_bytes(text).unwrap_or_default().into())
}

pub(crate) fn week_of(unix_time: Duration) -> u32 {
    (unix_time.as_secs() / WEEK as u64) as u32
}

/// Builds the certificate of one week, in DER. Every byte is part of the wire format, because a page pins its hash.
pub(crate) fn certificate(key: &WebKey, week: u32) -> Vec<u8> {
    // Firefox refuses a second certificate with the issuer and the serial number of an earlier one.
    let serial = der(INTEGER, &[&[1], &week.to_be_bytes(), &key.0[..12]]);
    let start = i64::from(week) * WEEK;
    let validity = der(SEQUENCE, &[&der_time(start - CLOCK_SLACK), &der_time(start + WEEK + CLOCK_SLACK)]);
    let key = key.key_info();
    let fields = [VERSION_3, &serial, ECDSA_WITH_SHA256, COMMON_NAME, &validity, COMMON_NAME, &key, SUBJECT_ALT_NAME];
    der(SEQUENCE, &[&der(SEQUENCE, &fields), ECDSA_WITH_SHA256, FIXED_SIGNATURE])
}

fn der(tag: u8, parts: &[&[u8]]) -> Vec<u8> {
    let content = parts.concat();
    let header = match (content.len() as u16).to_be_bytes() {
        [0, short @ ..0x80] => vec![tag, short],
        [0, low] => vec![tag, 0x81, low],
        [high, low] => vec![tag, 0x82, high, low],
    };
    [header, content].concat()
}

/// Writes a midnight. RFC 5280 wants two digits for a year before 2050, and four from then on.
fn der_time(unix_seconds: i64) -> Vec<u8> {
    let time = OffsetDateTime::from_unix_timestamp(unix_seconds).unwrap_or(OffsetDateTime::UNIX_EPOCH);
    let (year, month, day) = time.to_calendar_date();
    let text = format!("{year}{:02}{day:02}000000Z", month as u8);
    if year < 2050 { der(UTC_TIME, &[&text.as_bytes()[2..]]) } else { der(GENERALIZED_TIME, &[text.as_bytes()]) }
}
