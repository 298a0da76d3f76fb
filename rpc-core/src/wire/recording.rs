//! The file format in which a client records what it receives. docs/protocol.md describes it.

use std::time::Duration;

use bytes::Bytes;

use super::{
    handshake::micros,
    varint::{Cursor, Malformed, put},
};
use crate::types::{Error, ErrorKind, LANES, Lane, Result};

const MAGIC: &[u8] = b"farcall recording\0";
/// Version 2 has the same records as version 1, but their messages may use wire version 2.
const VERSION: u64 = 2;
const DATAGRAM: u64 = 16;
const WELCOME: u64 = 17;

/// How a recorded message arrived.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Carrier {
    /// The server's welcome, which starts a new world. Another one follows each move to another zone.
    Welcome,
    /// A batch on this lane.
    Lane(Lane),
    /// A datagram, which arrived at this time.
    Datagram(Duration),
}

/// One message of a recording.
#[derive(Clone, Debug)]
pub struct Record {
    /// When the client handled the message, on its own clock.
    pub taken: Duration,
    /// How the message arrived.
    pub carrier: Carrier,
    /// The message as the link delivered it. A message on a lane includes its length prefix.
    pub message: Bytes,
}

pub(crate) fn write_header(out: &mut Vec<u8>) {
    out.extend_from_slice(MAGIC);
    put(out, VERSION);
}

pub(crate) fn write_record(out: &mut Vec<u8>, taken: Duration, carrier: Carrier, body: &[u8]) {
    put(
        out,
        match carrier {
            Carrier::Welcome => WELCOME,
            Carrier::Lane(lane) => lane.into(),
            Carrier::Datagram(_) => DATAGRAM,
        },
    );
    put(out, micros(taken));
    put(out, if let Carrier::Datagram(arrived) = carrier { micros(taken.saturating_sub(arrived)) } else { 0 });
    put(out, body.len() as u64);
    out.extend_from_slice(body);
}

/// Returns the records of a file, and whether the file ends in the middle of a record, as it may after a crash.
pub fn read_recording(file: &Bytes) -> Result<(Vec<Record>, bool)> {
    let invalid = |what: &str| Error::new(ErrorKind::Invalid, what);
    let mut rest = Cursor(file.strip_prefix(MAGIC).ok_or_else(|| invalid("it is not a farcall recording"))?);
    if let Some(version) = rest.number().ok().filter(|version| !(1..=VERSION).contains(version)) {
        return Err(invalid(&format!("it is of version {version}, and this release reads versions 1 to {VERSION}")));
    }
    let mut records: Vec<Record> = Vec::new();
    // After a power cut a file may end in zeros. They look like an empty record, which `read_record` refuses.
    while let Ok(record) = read_record(file, &mut rest, records.last().map_or(Duration::ZERO, |last| last.taken)) {
        records.push(record);
    }
    match records.first() {
        Some(first) if first.carrier == Carrier::Welcome => Ok((records, !rest.0.is_empty())),
        _ => Err(invalid("it holds nothing: its client was never let in, or it is cut short at its start")),
    }
}

fn read_record(file: &Bytes, input: &mut Cursor<'_>, earliest: Duration) -> Result<Record, Malformed> {
    let mut rest = *input;
    let code = rest.number()?;
    let taken = Duration::from_micros(rest.number()?);
    let waited = rest.number()?;
    let with_length = rest.0;
    let len = rest.index()?;
    let body = rest.0.get(..len).filter(|_| len > 0 && taken >= earliest).ok_or(Malformed("a broken record"))?;
    let with_length = &with_length[..with_length.len() - rest.0.len() + len];
    let (carrier, message) = match code {
        WELCOME => (Carrier::Welcome, with_length),
        DATAGRAM => (Carrier::Datagram(taken.saturating_sub(Duration::from_micros(waited))), body),
        lane if lane < LANES as u64 => (Carrier::Lane(lane as Lane), with_length),
        _ => return Err(Malformed("a record of no known kind")),
    };
    input.0 = &rest.0[len..];
    Ok(Record { taken, carrier, message: file.slice_ref(message) })
}
