//! The list of servers as a player reads it.

use std::collections::{BTreeMap, BTreeSet};

use farcall::Status;
use serde::{Deserialize, Serialize};

use super::{MatchmakerError, check};

/// A listed server, in its own words. Nothing vouches for them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Listing {
    /// Its name, game, players and invite.
    pub status: Status,
    /// The game's own tags, such as a map or a region.
    pub tags: BTreeMap<String, String>,
    /// The modes for which it takes quick matches.
    pub modes: BTreeSet<String>,
}

impl Listing {
    pub(super) fn free_seats(&self) -> u32 {
        let Status { max_players, players, held_seats, .. } = self.status;
        max_players.map_or(u32::MAX, |most| most.saturating_sub(players).saturating_sub(held_seats))
    }
}

/// A place in the list. Servers that come and go do not move it; a restart of the matchmaker does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Cursor(pub(super) u64);

/// Part of the list, longest listed first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Page {
    /// The servers that passed the filter. A page may be short, or empty, and still have a next.
    pub listings: Vec<Listing>,
    /// What to give [`Filter::after`] for the next page; `None` at the end.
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
    /// Every server of every game.
    pub fn new() -> Self {
        Self::default()
    }

    /// Only this game.
    pub fn game(mut self, name: impl Into<String>) -> Self {
        self.game = Some(name.into());
        self
    }

    /// Only this version.
    pub fn version(mut self, version: impl Into<String>) -> Self {
        self.version = Some(version.into());
        self
    }

    /// Only those whose tag has this value.
    pub fn tag(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.tags.insert(key.into(), value.into());
        self
    }

    /// Only those with a seat that is neither taken nor held.
    pub fn not_full(mut self) -> Self {
        self.not_full = true;
        self
    }

    /// Only those with no password.
    pub fn no_password(mut self) -> Self {
        self.no_password = true;
        self
    }

    /// Only those whose name holds this text, in any case.
    pub fn name_contains(mut self, text: &str) -> Self {
        self.name = text.to_lowercase();
        self
    }

    /// Goes on from [`Page::next`].
    pub fn after(mut self, cursor: Cursor) -> Self {
        self.after = Some(cursor);
        self
    }

    /// The most servers on a page: from 1 to 50, which is the default.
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

    /// All but the game, which the list is indexed by.
    pub(super) fn passes(&self, listing: &Listing) -> bool {
        let status = &listing.status;
        self.version.as_ref().is_none_or(|version| *version == status.version)
            && !(self.not_full && listing.free_seats() == 0)
            && !(self.no_password && status.has_password)
            && self.tags.iter().all(|(key, value)| listing.tags.get(key) == Some(value))
            && (self.name.is_empty() || status.name.to_lowercase().contains(&self.name))
    }
}
