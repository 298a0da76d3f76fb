//! The zones of the world, as the ledger last listed them.

use std::time::Duration;

/// The maximum number of other zones that a client is given as fallbacks.
const MAX_FALLBACK_ZONES: usize = 4;

/// A live zone or service.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ZoneInfo {
    /// The name of the zone.
    pub name: String,
    /// The number of players in the zone.
    pub players: u32,
    /// The limit on players, if the zone has one.
    pub max_players: Option<u32>,
    /// Whether this is a service. A service accepts no players.
    pub is_service: bool,
}

/// One zone's row in the ledger.
#[derive(Clone)]
pub(crate) struct Entry {
    pub(crate) info: ZoneInfo,
    /// The fencing token. It rises each time a process takes the zone over.
    pub(crate) epoch: i64,
    /// The time of the zone's last heartbeat, in milliseconds on the database's clock. It is 0 once the zone has
    /// closed.
    pub(crate) heartbeat: i64,
    pub(crate) lease_time: Duration,
    pub(crate) is_live: bool,
    pub(crate) invite: String,
    /// The invite of the zone's standby. It is empty if there is no standby.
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

    /// Returns the invites that a client should try if `zone` stops answering. In order, they are those of the next few
    /// live zones in the directory, of `zone` itself, and of its standby.
    pub(crate) fn fallback_invites(&self, zone: &str) -> Vec<String> {
        let (before, after) = self.0.split_at(self.0.iter().position(|entry| entry.info.name == zone).unwrap_or(0));
        let is_fallback = |entry: &&Entry| entry.is_live && !entry.info.is_service && entry.info.name != zone;
        let others = after.iter().chain(before).filter(is_fallback).take(MAX_FALLBACK_ZONES).map(|entry| &entry.invite);
        let own = self.find(zone).into_iter().flat_map(|own| [&own.invite, &own.standby]);
        let mut invites: Vec<String> = others.chain(own).filter(|invite| !invite.is_empty()).cloned().collect();
        invites.dedup();
        invites
    }
}
