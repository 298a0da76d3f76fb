//! The game that the browser tests play.
#![allow(missing_docs, reason = "this is a test")]

#[cfg(target_family = "wasm")]
pub mod page;
pub mod player;
pub mod rules;

// Nothing else names this crate, so its types show whether the linker loses registrations.
use arena_rules as _;
