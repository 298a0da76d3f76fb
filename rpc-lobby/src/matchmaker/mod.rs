//! A list of servers, and quick matches on them, for any number of games.
//!
//! A [`Matchmaker`] is the service, a [`Lister`] keeps one game server on its list, and a [`Finder`] is one
//! player's way to browse, form a party and queue. None blocks, and each takes one `update` a frame.

mod check;
mod error;
mod finder;
mod line;
mod lister;
mod listing;
mod matches;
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
