//! The zones of the world, as the ledger last listed them.

use std::time::Duration;

/// How many other zones a client is told of.
const MOST_DOORS: usize = 4;

/// A live zone or service.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ZoneInfo {
    /// Its name.
    pub name: String,
    /// The players who are in it.
    pub players: u32,
    /// The most players, if there is a cap.
    pub max_players: Option<u32>,
    /// Whether it is a service, which takes no players.
    pub is_service: bool,
}

#[derive(Clone)]
pub(crate) struct Entry {
    pub(crate) info: ZoneInfo,
    pub(crate) epoch: i64,
    /// When it last gave a sign of life, on the database's clock; 0 once it has closed.
    pub(crate) beat: i64,
    pub(crate) lease: Duration,
    pub(crate) is_live: bool,
    pub(crate) invite: String,
    /// The invite of its standby, or nothing.
    pub(crate) standby: String,
}

#[derive(Clone, Default)]
pub(crate) struct Directory(pub(crate) Vec<Entry>);

impl Directory {
    pub(crate) fn find(&self, name: &str) -> Option<&Entry> {
        self.0.iter().find(|entry| entry.info.name == name)
    }

    pub(crate) fn live(&self) -> impl Iterator<Item = &Entry> {
        self.0.iter().filter(|entry| entry.is_live)
    }

    /// Where a client can ask for its account if `zone` goes silent: the zones after it, itself, and its standby.
    pub(crate) fn doors(&self, zone: &str) -> Vec<String> {
        let (before, after) = self.0.split_at(self.0.iter().position(|entry| entry.info.name == zone).unwrap_or(0));
        let is_open = |entry: &&Entry| entry.is_live && !entry.info.is_service && entry.info.name != zone;
        let others = after.iter().chain(before).filter(is_open).take(MOST_DOORS).map(|entry| &entry.invite);
        let own = self.find(zone).into_iter().flat_map(|own| [&own.invite, &own.standby]);
        let mut doors: Vec<String> = others.chain(own).filter(|invite| !invite.is_empty()).cloned().collect();
        doors.dedup();
        doors
    }
}
