//! A list of servers, and quick matches on them, for any number of games.
//!
//! A [`Matchmaker`] is the service. A [`Lister`] keeps one game server on its list. A [`Finder`] lets one player browse
//! the list, form a party and queue for a match. None of them blocks, and each needs one call of `update` in every
//! frame.

mod check;
mod error;
mod finder;
mod lister;
mod listing;
mod matches;
mod reconnecting_client;
mod seating;
mod service;
mod wire;

pub use error::MatchmakerError;
pub use finder::{Finder, FinderEvent};
pub use lister::{Lister, ListerEvent, ListerOptions};
pub use listing::{Cursor, Filter, Listing, Page};
pub use matches::{Assignment, Match, MatchId, Party, Placement};
pub use service::{Matchmaker, MatchmakerOptions};

/// Compiles and runs the Rust in the manual's page.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/matchmaker.md")]
mod manual {}
