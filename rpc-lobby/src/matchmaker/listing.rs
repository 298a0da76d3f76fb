//! The list of servers as a player reads it.

use std::collections::{BTreeMap, BTreeSet};

use farcall::Status;
use serde::{Deserialize, Serialize};

use super::{MatchmakerError, check};

/// A listed server, as it describes itself. The matchmaker does not verify that the description is true.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Listing {
    /// The server's name, game, players and invite.
    pub status: Status,
    /// The game's own tags, such as a map or a region.
    pub tags: BTreeMap<String, String>,
    /// The modes for which the server accepts quick matches.
    pub modes: BTreeSet<String>,
}

impl Listing {
    pub(super) fn free_seats(&self) -> u32 {
        let Status { max_players, players, held_seats, .. } = self.status;
        max_players.map_or(u32::MAX, |max| max.saturating_sub(players).saturating_sub(held_seats))
    }
}

/// A position in the list. It stays valid while servers come and go, but not after the matchmaker restarts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Cursor(pub(super) u64);

/// One page of the list. The servers that have been listed longest come first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Page {
    /// The servers that passed the filter. A page may be short or empty even if more pages follow.
    pub listings: Vec<Listing>,
    /// The cursor to pass to [`Filter::after`] for the next page. It is `None` on the last page.
    pub next: Option<Cursor>,
}

/// Which servers to show. A server must pass every condition.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[must_use = "it does nothing until `Finder::browse`"]
pub struct Filter {
    pub(super) game: Option<String>,
    version: Option<String>,
    tags: BTreeMap<String, String>,
    not_full: bool,
    no_password: bool,
    name: String,
    pub(super) after: Option<Cursor>,
    pub(super) page_size: Option<u32>,
}

impl Filter {
    /// Creates a filter that shows every server of every game.
    pub fn new() -> Self {
        Self::default()
    }

    /// Shows only the servers of this game.
    pub fn game(mut self, name: impl Into<String>) -> Self {
        self.game = Some(name.into());
        self
    }

    /// Shows only the servers of this version.
    pub fn version(mut self, version: impl Into<String>) -> Self {
        self.version = Some(version.into());
        self
    }

    /// Shows only the servers whose tag `key` has this value.
    pub fn tag(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.tags.insert(key.into(), value.into());
        self
    }

    /// Shows only the servers with a seat that is neither taken nor held.
    pub fn not_full(mut self) -> Self {
        self.not_full = true;
        self
    }

    /// Shows only the servers that have no password.
    pub fn no_password(mut self) -> Self {
        self.no_password = true;
        self
    }

    /// Shows only the servers whose name contains this text. Case does not matter.
    pub fn name_contains(mut self, text: &str) -> Self {
        self.name = text.to_lowercase();
        self
    }

    /// Continues after an earlier page. Pass that page's [`Page::next`].
    pub fn after(mut self, cursor: Cursor) -> Self {
        self.after = Some(cursor);
        self
    }

    /// Sets the maximum number of servers on a page, from 1 to 50. The default is 50.
    pub fn page_size(mut self, most: u32) -> Self {
        self.page_size = Some(most);
        self
    }

    pub(super) fn check(&self) -> Result<(), MatchmakerError> {
        check::text("game", self.game.as_deref().unwrap_or_default())?;
        check::text("version", self.version.as_deref().unwrap_or_default())?;
        check::text("name", &self.name)?;
        check::tags(&self.tags)
    }

    /// Returns whether a listing meets the conditions. The game is not checked here, because the list is indexed by
    /// game.
    pub(super) fn passes(&self, listing: &Listing) -> bool {
        let status = &listing.status;
        self.version.as_ref().is_none_or(|version| *version == status.version)
            && !(self.not_full && listing.free_seats() == 0)
            && !(self.no_password && status.has_password)
            && self.tags.iter().all(|(key, value)| listing.tags.get(key) == Some(value))
            && (self.name.is_empty() || status.name.to_lowercase().contains(&self.name))
    }
}
