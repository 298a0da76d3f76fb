//! The names and addresses that are banned from a server.

use std::{net::IpAddr, time::Duration};

use crate::{
    server::names::name_key,
    types::{Refusal, Result, address_group, truncate},
};

/// How often the ban store is checked for an operator's edits.
const RELOAD_PERIOD: Duration = Duration::from_secs(1);

/// The name or the address that a [`Ban`] applies to.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Banned {
    /// A player's name. The ban ignores case and Unicode form.
    Name(String),
    /// An IP address. For IPv6, the ban covers the whole /64.
    Address(IpAddr),
}

impl Banned {
    /// Returns whether both values match the same players.
    #[doc(hidden)]
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.key() == other.key()
    }

    /// Returns the normalized form, in which two values that match the same players are equal.
    pub(crate) fn key(&self) -> Self {
        match self {
            Self::Name(name) => Self::Name(name_key(name)),
            Self::Address(address) => Self::Address(address_group(*address)),
        }
    }
}

/// A rule that stops a name or an address from joining a server.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Ban {
    /// The name or the address that is banned.
    pub who: Banned,
    /// When the ban ends, as the time since the Unix epoch. It is `None` for a permanent ban.
    pub until: Option<Duration>,
    /// The text that the player is shown.
    pub reason: String,
}

impl Ban {
    #[doc(hidden)]
    pub fn new(who: Banned, until: Option<Duration>, reason: String) -> Self {
        Self { who, until, reason }
    }
}

/// Stores a server's bans, so that they survive a restart.
pub trait BanStore: Send + Sync {
    /// Returns all bans the first time, and whenever someone else has changed them since.
    fn load_if_changed(&mut self) -> Result<Option<Vec<Ban>>>;
    /// Removes the bans of `who`, and adds `ban` in their place.
    fn replace(&mut self, who: &Banned, ban: Option<&Ban>) -> Result<()>;
}

pub(crate) struct Bans {
    /// Each ban comes with the key of its `who`.
    list: Vec<(Banned, Ban)>,
    store: Option<Box<dyn BanStore>>,
    /// It is `None` if there is no store.
    next_reload: Option<Duration>,
}

impl Bans {
    pub(crate) fn new(store: Option<Box<dyn BanStore>>, now: Duration) -> Result<Self> {
        let mut bans = Self { list: Vec::new(), next_reload: store.is_some().then_some(now), store };
        bans.reload()?;
        Ok(bans)
    }

    pub(super) fn next_reload(&self) -> Option<Duration> {
        self.next_reload
    }

    /// Reads the store again if that is due, and returns whether the bans changed. After an error, the bans from
    /// before stay in force.
    pub(crate) fn reload_if_due(&mut self, now: Duration) -> Result<bool> {
        if self.next_reload.is_none_or(|due| now < due) {
            return Ok(false);
        }
        self.next_reload = Some(now + RELOAD_PERIOD);
        self.reload()
    }

    fn reload(&mut self) -> Result<bool> {
        let Some(list) = self.store.as_mut().map(|store| store.load_if_changed()).transpose()?.flatten() else {
            return Ok(false);
        };
        self.list = list.into_iter().map(|ban| (ban.who.key(), ban)).collect();
        Ok(true)
    }

    /// Replaces the bans of `who`. The change takes effect even if it cannot be stored.
    pub(crate) fn replace(&mut self, who: &Banned, ban: Option<Ban>) -> Result<()> {
        let stored = self.store.as_mut().map_or(Ok(()), |store| store.replace(who, ban.as_ref()));
        let key = who.key();
        self.list.retain(|(other, _)| *other != key);
        self.list.extend(ban.map(|ban| (key, ban)));
        stored
    }

    /// Returns the bans that have not expired, each with its key.
    pub(crate) fn in_force(&self, unix_time: Duration) -> impl Iterator<Item = &(Banned, Ban)> {
        self.list.iter().filter(move |(_, ban)| ban.until.is_none_or(|until| unix_time < until))
    }

    /// Fails if the name or the address is banned.
    pub(crate) fn check(
        &self,
        name: Option<&str>,
        address: Option<IpAddr>,
        unix_time: Duration,
    ) -> Result<(), Refusal> {
        if self.list.is_empty() {
            return Ok(());
        }
        let keys =
            [name.map(|name| Banned::Name(name_key(name))), address.map(|ip| Banned::Address(address_group(ip)))];
        let Some((_, ban)) = self.in_force(unix_time).find(|(key, _)| keys.iter().flatten().any(|own| own == key))
        else {
            return Ok(());
        };
        let reason = if ban.reason.is_empty() { "no reason given" } else { &ban.reason };
        let time_left =
            ban.until.map(|until| format!(" (for {} more minutes)", (until - unix_time).as_secs().div_ceil(60)));
        Err(Refusal::Banned(truncate(format_args!("{reason}{}", time_left.unwrap_or_default()))))
    }
}
