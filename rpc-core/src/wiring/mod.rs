//! The two things that a game holds.

pub(crate) mod client;
pub(crate) mod server;
mod shorthand;
mod waiting;
