//! Lobbies, chat and a matchmaker for farcall games, written on its public API.

mod address;
pub mod chat;
pub mod lobby;
pub mod matchmaker;
mod plain_text;
mod throttle;

/// Compiles and runs the Rust in the manual's page.
#[cfg(doctest)]
#[doc = include_str!("../../docs/lobby.md")]
mod lobby_manual {}
