//! What a lobby is created with.

use serde::{Deserialize, Serialize};

use super::LobbyError;
use crate::plain_text;

pub(super) const NAME_LENGTH: usize = 40;

pub(super) fn check_name(name: &str) -> Result<String, LobbyError> {
    plain_text::check(name, NAME_LENGTH).map(str::to_owned).map_err(|_| LobbyError::BadName)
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
    /// A public lobby with one team. Its name has at most 40 characters.
    pub fn new(name: impl Into<String>, seats: u8) -> Self {
        Self { name: name.into(), seats, teams: 1, private: false, hostless: false }
    }

    /// Shares the seats among this many teams, rounding up.
    pub fn teams(mut self, teams: u8) -> Self {
        self.teams = teams;
        self
    }

    /// Keeps it off the list, so that only its code lets a client in.
    pub fn private(mut self) -> Self {
        self.private = true;
        self
    }

    /// Makes no member the host, as suits matched strangers. Only the server's [`create`](super::create) heeds it.
    pub fn hostless(mut self) -> Self {
        self.hostless = true;
        self
    }

    pub(super) fn check_size(&self, most_seats: u8) -> Result<(), LobbyError> {
        let fits = self.seats <= most_seats && (1..=self.seats).contains(&self.teams);
        fits.then_some(()).ok_or(LobbyError::BadSize { most_seats })
    }
}
