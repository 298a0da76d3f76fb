//! What crosses the network, and what carries it.

pub(crate) mod link;
