//! What a lobby is created with.

use serde::{Deserialize, Serialize};

use super::LobbyError;
use crate::plain_text;

pub(super) const MAX_NAME_LENGTH: usize = 40;

pub(super) fn check_name(name: &str) -> Result<String, LobbyError> {
    plain_text::check(name, MAX_NAME_LENGTH).map(str::to_owned).map_err(|_| LobbyError::BadName)
}

/// What a lobby is created with.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[must_use = "it does nothing until `create`"]
pub struct LobbyOptions {
    pub(super) name: String,
    pub(super) seats: u8,
    pub(super) teams: u8,
    pub(super) private: bool,
    #[serde(skip)]
    pub(super) hostless: bool,
}

impl LobbyOptions {
    /// Creates the options for a public lobby with one team. The name may have at most 40 characters.
    pub fn new(name: impl Into<String>, seats: u8) -> Self {
        Self { name: name.into(), seats, teams: 1, private: false, hostless: false }
    }

    /// Divides the seats among this many teams. Each team's share is rounded up.
    pub fn teams(mut self, teams: u8) -> Self {
        self.teams = teams;
        self
    }

    /// Leaves the lobby out of the public list, so that a client can join only with its code.
    pub fn private(mut self) -> Self {
        self.private = true;
        self
    }

    /// Makes a lobby that has no host, which suits strangers from a matchmaker. This has an effect only in the server's
    /// own [`create`](super::create), and not in a client's call.
    pub fn hostless(mut self) -> Self {
        self.hostless = true;
        self
    }

    pub(super) fn check_size(&self, most_seats: u8) -> Result<(), LobbyError> {
        let fits = self.seats <= most_seats && (1..=self.seats).contains(&self.teams);
        fits.then_some(()).ok_or(LobbyError::BadSize { most_seats })
    }
}
