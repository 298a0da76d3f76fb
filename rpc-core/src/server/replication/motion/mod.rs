//! Sends the fields that have a `precision`.
//!
//! The server keeps each field's recent values, in whole steps (`history.rs`). For each viewer, it notes which of them
//! have arrived (`sender.rs`). An update is the difference from a straight line through two of those. So whatever is
//! lost, every datagram that arrives can be read. Viewers with the same baselines share one encoding.

mod history;
mod sender;

pub(super) use self::{history::MotionHistory, sender::MotionSender};
