//! The type that keeps the rest of the server from writing to a peer out of order.

/// Allows writing to a peer's session. Only this folder can make one, so all other code must go through an
/// [`OrderedWriter`](super::OrderedWriter) or one of the replicator's own methods.
#[derive(Clone, Copy)]
pub(in crate::server) struct WritePermit(());

pub(super) const PERMIT: WritePermit = WritePermit(());
