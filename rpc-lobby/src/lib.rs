//! Lobbies, chat and a matchmaker for farcall games, written on its public API.

pub mod matchmaker;
