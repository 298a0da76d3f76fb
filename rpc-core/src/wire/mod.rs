//! What crosses the network, and what carries it. docs/protocol.md describes the bytes.

pub(crate) mod call;
pub(crate) mod frame;
pub(crate) mod greeting;
pub(crate) mod link;
pub(crate) mod local;
pub(crate) mod notice;
pub(crate) mod recording;
pub(crate) mod varint;
