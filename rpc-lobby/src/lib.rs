//! Lobbies, chat and a matchmaker for farcall games, written on its public API.

pub mod chat;
pub mod lobby;
mod plain_text;
mod throttle;
