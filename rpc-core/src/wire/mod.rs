//! The bytes that cross the network. docs/protocol.md describes them.

mod bits;
mod call_run;
mod capabilities;
mod diff;
mod fields;
mod frame;
pub(crate) mod handshake;
mod motion;
mod notice;
mod patch;
mod reasons;
mod recording;
mod repeat;
pub(crate) mod varint;

pub(crate) use self::{
    bits::{BitReader, BitWriter},
    call_run::RunFormat,
    capabilities::Capabilities,
    diff::diff,
    fields::{FieldEntry, Fields},
    frame::{
        CallFrame, CallKind, Frame, MOTION_HEADER_BYTES, REPEAT_HEADER, RequestFrame, StateFrame, set_repeat_length,
    },
    handshake::{HELLO_BYTES, HandshakeResponse, Hello, Resume, Welcome, micros, millis},
    motion::{BASELINE_AGE, BASELINE_COUNT, Baselines, EntryHeaders, FieldKey, read_template, write_template},
    notice::{MAX_MISMATCHES, Notice},
    patch::{MIN_PATCHED_BYTES, Patch, patch_allowance},
    reasons::{read_goodbye, read_refusal},
    recording::{write_header, write_record},
    repeat::{RepeatReader, RepeatWriter},
    varint::{Cursor, Malformed, put},
};
pub use self::{
    handshake::Status,
    notice::RedirectTargets,
    reasons::write_goodbye,
    recording::{Carrier, Record, read_recording},
};
