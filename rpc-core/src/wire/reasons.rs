//! The reasons inside `Goodbye` and `Refusal` frames.

use bytes::Bytes;
use serde::de::DeserializeOwned;

use crate::{
    codec::{self, CodecOptions},
    types::{LeaveReason, Reason},
};

/// No reason that farcall writes is longer.
const MAX_REASON_BYTES: usize = 1_024;

/// Encodes why a connection is being closed.
pub fn write_goodbye(reason: &LeaveReason) -> Bytes {
    let mut out = Vec::new();
    codec::encode_own(reason, &mut out);
    out.into()
}

/// Decodes why the other side closed the connection. It is `None` if this build does not know the reason.
pub(crate) fn read_goodbye(bytes: &[u8]) -> Option<LeaveReason> {
    read_short(bytes)
}

/// Decodes why the other side refused a call.
pub(crate) fn read_refusal(bytes: &[u8]) -> Reason {
    read_short(bytes)
        .unwrap_or_else(|| Reason::BadValue("the other side gave a reason that this build does not know".into()))
}

fn read_short<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    if bytes.len() > MAX_REASON_BYTES {
        return None;
    }
    codec::decode(bytes, CodecOptions::default()).ok()
}
