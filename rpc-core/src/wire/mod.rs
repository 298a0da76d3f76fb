//! The bytes that cross the network. docs/protocol.md describes them.

mod fields;
mod frame;
pub(crate) mod handshake;
mod notice;
mod reasons;
mod recording;
pub(crate) mod varint;

pub(crate) use self::{
    fields::{FieldEntry, Fields},
    frame::{CallFrame, CallKind, Frame, StateFrame},
    handshake::{HELLO_BYTES, HandshakeResponse, Hello, Resume, Welcome, micros, millis},
    notice::{MAX_MISMATCHES, Notice},
    reasons::{read_goodbye, read_refusal, write_goodbye},
    recording::{write_header, write_record},
    varint::{Cursor, Malformed, put},
};
pub use self::{
    handshake::Status,
    notice::RedirectTargets,
    recording::{Carrier, Record, read_recording},
};
