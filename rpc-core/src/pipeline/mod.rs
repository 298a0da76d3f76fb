//! A message's way: link, inbound, admit, dispatch, world, replicate, outbound, link.
//!
//! The modules at this level serve both sides; `host` is the server's half and `guest` the client's.

pub(crate) mod datagrams;
pub(crate) mod dispatch;
pub(crate) mod guest;
pub(crate) mod host;
pub(crate) mod inbound;
pub(crate) mod latest;
pub(crate) mod outbound;
pub(crate) mod outcomes;
pub(crate) mod session;
