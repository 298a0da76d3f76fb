//! The zones of the world, as the ledger last listed them.

use farcall::{Escaped, Value};
use farcall_core::internal::zone::RedirectTargets;
use farcall_transport::Invite;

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
    /// Whether this is an instance, which is deleted when it closes.
    pub is_instance: bool,
}

/// One zone's row in the ledger.
#[derive(Clone)]
pub(crate) struct Entry {
    pub(crate) info: ZoneInfo,
    /// The fencing token. It rises each time a process takes the zone over.
    pub(crate) epoch: i64,
    pub(crate) is_live: bool,
    pub(crate) invite: String,
    /// The invite of the zone's standby. It is empty if there is no standby.
    pub(crate) standby: String,
    /// The web invites of the zone and of its standby, if they accept browsers.
    pub(crate) web_invites: Vec<Invite>,
    /// Whether the process that holds the zone records who is playing. One of the first release does not.
    pub(crate) records_sessions: bool,
    /// For an instance, the zone that gets its accounts when it closes.
    pub(crate) fallback: Option<String>,
    /// The zone to which an operator has asked this one to move its players.
    pub(crate) drain_to: Option<String>,
}

#[derive(Clone, Default)]
pub(crate) struct Directory(pub(crate) Vec<Entry>);

impl Directory {
    pub(crate) fn find(&self, name: &str) -> Option<&Entry> {
        self.0.iter().find(|entry| entry.info.name == name)
    }

    /// Returns the invite of a zone's standby, if it has one.
    pub(crate) fn standby_of(&self, zone: &str) -> Option<String> {
        self.find(zone).map(|entry| entry.standby.clone()).filter(|invite| !invite.is_empty())
    }

    pub(crate) fn live(&self) -> impl Iterator<Item = &Entry> {
        self.0.iter().filter(|entry| entry.is_live)
    }

    /// Returns the live zones that are meant for any player. Those are neither services nor instances.
    pub(crate) fn open_to_all(&self) -> impl Iterator<Item = &Entry> {
        self.live().filter(|entry| !entry.info.is_service && !entry.info.is_instance)
    }

    /// Checks that the zone `to` can take the accounts of the zone `from`.
    pub(crate) fn check_destination(&self, from: &str, to: &str) -> Result<(), String> {
        match self.find(to) {
            _ if from == to => Err(format!("the players of `{}` must go to another zone", Escaped(from))),
            None => Err(format!("there is no zone `{}`; it must have been started at least once", Escaped(to))),
            Some(entry) if entry.info.is_service => Err(format!("`{to}` is a service, which accepts no players")),
            Some(_) => Ok(()),
        }
    }

    /// Returns the invites that a client should try if `zone` stops answering. In order, they are those of an instance's
    /// fallback, of the next few live zones in the directory, of `zone` itself, and of its standby.
    pub(crate) fn fallback_invites(&self, zone: &str) -> Vec<String> {
        let own = self.find(zone);
        let fallback = own.and_then(|own| self.find(own.fallback.as_deref()?));
        let after = self.open_to_all().skip_while(|entry| entry.info.name != zone);
        let before = self.open_to_all().take_while(|entry| entry.info.name != zone);
        let others = fallback.into_iter().chain(after).chain(before).filter(|entry| entry.info.name != zone);
        let own = own.into_iter().flat_map(|own| [&own.invite, &own.standby]);
        let invites = others.take(MAX_FALLBACK_ZONES).map(|entry| &entry.invite).chain(own);
        let mut invites: Vec<String> = invites.filter(|invite| !invite.is_empty()).cloned().collect();
        invites.dedup();
        invites
    }

    /// Returns a redirect to these invites, which browsers can follow too.
    pub(crate) fn redirect_to(&self, invites: Vec<String>, pass: Option<Value>) -> RedirectTargets {
        let web_invites = invites.iter().filter_map(|invite| self.web_invite_for(invite)).collect();
        RedirectTargets { invites, web_invites, pass }
    }

    fn web_invite_for(&self, invite: &str) -> Option<String> {
        let mut known = self.0.iter().flat_map(|entry| &entry.web_invites).peekable();
        known.peek()?;
        let invite: Invite = invite.parse().ok()?;
        Some(known.find_map(|web| invite.to_web(web))?.to_string())
    }
}
