//! Lobbies: players gather, pick teams, agree on the settings, and start.
//!
//! The server opts in with [`LobbyService::open`]. Clients then call [`Lobbies`], and each member holds a copy of its
//! [`Lobby`]. The functions here are for the server's own code, except [`of`], which works on both sides.

mod calls;
mod code;
mod error;
mod listing;
mod object;
mod options;
mod rejoin;
mod seating;
mod service;
mod settings;

pub use calls::{Lobbies, Removed};
pub use error::LobbyError;
pub use listing::Listing;
pub use object::{Lobby, Player, Rejoined, Started};
pub use options::LobbyOptions;
pub use seating::{close, create, of, seat, start, unseat};
pub use service::LobbyService;
