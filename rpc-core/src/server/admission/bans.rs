//! The names, accounts and addresses that are banned from a server.

use std::{
    collections::{BTreeMap, HashMap},
    net::IpAddr,
    time::Duration,
};

use smallvec::SmallVec;

use crate::{
    server::names::{name_key, name_keys},
    types::{Escaped, PeerId, Refusal, Result, address_group, truncate},
};

/// How often the ban store is checked for an operator's edits.
const RELOAD_PERIOD: Duration = Duration::from_secs(1);

/// The name, the account or the address that a [`Ban`] applies to.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Banned {
    /// A player's name. The ban ignores case, Unicode form and invisible characters.
    Name(String),
    /// An IP address. For IPv6, the ban covers the whole /64.
    Address(IpAddr),
    /// An account, exactly as `peer_account` returns it. The ban holds whatever name and address the player uses.
    Account(String),
}

impl Banned {
    /// Returns whether both values match the same players.
    #[doc(hidden)]
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.key() == other.key()
    }

    fn key(&self) -> BanKey {
        match self {
            Self::Name(name) => BanKey::Name(name_key(name)),
            Self::Address(address) => BanKey::Address(address_group(*address)),
            Self::Account(account) => BanKey::account(account),
        }
    }
}

/// The normalized form of a [`Banned`], in which two values that match the same players are equal.
#[derive(PartialEq, Eq, Hash)]
enum BanKey {
    Name(String),
    Address(IpAddr),
    Account(String),
}

impl BanKey {
    /// The ban file holds a control character as an escape, and both forms must match the account.
    fn account(account: &str) -> Self {
        Self::Account(Escaped(account).to_string())
    }
}

/// A rule that stops a name, an account or an address from joining a server.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Ban {
    /// The name, the account or the address that is banned.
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

    fn is_in_force(&self, unix_time: Duration) -> bool {
        self.until.is_none_or(|until| unix_time < until)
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
    /// The bans are numbered in the order in which they were added.
    list: BTreeMap<u64, Ban>,
    /// The numbers of the bans of each name, account and address. A ban file may have several for one.
    numbers: HashMap<BanKey, SmallVec<[u64; 1]>>,
    /// The peers in each group of addresses. It is built for the first ban of a frame, and used for the others too.
    peers_by_address: Option<HashMap<IpAddr, Vec<PeerId>>>,
    store: Option<Box<dyn BanStore>>,
    /// It is `None` if there is no store.
    next_reload: Option<Duration>,
}

impl Bans {
    pub(crate) fn new(store: Option<Box<dyn BanStore>>, now: Duration) -> Result<Self> {
        let mut bans = Self {
            list: BTreeMap::new(),
            numbers: HashMap::new(),
            peers_by_address: None,
            next_reload: store.is_some().then_some(now),
            store,
        };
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
        self.list.clear();
        self.numbers.clear();
        for ban in list {
            self.add(ban);
        }
        Ok(true)
    }

    fn add(&mut self, ban: Ban) {
        let number = self.list.last_key_value().map_or(0, |(last, _)| last + 1);
        self.numbers.entry(ban.who.key()).or_default().push(number);
        self.list.insert(number, ban);
    }

    /// Replaces the bans of `who`. The change takes effect even if it cannot be stored.
    pub(crate) fn replace(&mut self, who: &Banned, ban: Option<Ban>) -> Result<()> {
        let stored = self.store.as_mut().map_or(Ok(()), |store| store.replace(who, ban.as_ref()));
        for number in self.numbers.remove(&who.key()).unwrap_or_default() {
            self.list.remove(&number);
        }
        if let Some(ban) = ban {
            self.add(ban);
        }
        stored
    }

    /// Returns the bans that have not expired.
    pub(crate) fn in_force(&self, unix_time: Duration) -> impl Iterator<Item = &Ban> {
        self.list.values().filter(move |ban| ban.is_in_force(unix_time))
    }

    /// Returns the peers that a ban of this address covers. `peers` is read only if the addresses are not known.
    pub(crate) fn peers_at<I: Iterator<Item = (PeerId, IpAddr)>>(
        &mut self,
        address: IpAddr,
        peers: impl FnOnce() -> I,
    ) -> Vec<PeerId> {
        let by_address = self.peers_by_address.get_or_insert_with(|| {
            let mut by_address = HashMap::<_, Vec<_>>::new();
            for (peer, address) in peers() {
                by_address.entry(address_group(address)).or_default().push(peer);
            }
            by_address
        });
        by_address.get(&address_group(address)).cloned().unwrap_or_default()
    }

    /// Call it when a peer joins or resumes, and in each poll, because a connection may move to another address.
    pub(crate) fn forget_peer_addresses(&mut self) {
        self.peers_by_address = None;
    }

    /// Fails if the name, the account or the address is banned.
    pub(crate) fn check(
        &self,
        name: Option<&str>,
        account: Option<&str>,
        address: Option<IpAddr>,
        unix_time: Duration,
    ) -> Result<(), Refusal> {
        if self.list.is_empty() {
            return Ok(());
        }
        let names = name.into_iter().flat_map(name_keys).map(BanKey::Name);
        let keys = names.chain(account.map(BanKey::account)).chain(address.map(address_group).map(BanKey::Address));
        let numbers = keys.filter_map(|key| self.numbers.get(&key)).flatten();
        let Some(oldest) = numbers.filter(|number| self.list[number].is_in_force(unix_time)).min() else {
            return Ok(());
        };
        let ban = &self.list[oldest];
        let reason = if ban.reason.is_empty() { "no reason given" } else { &ban.reason };
        let time_left =
            ban.until.map(|until| format!(" (for {} more minutes)", (until - unix_time).as_secs().div_ceil(60)));
        Err(Refusal::Banned(truncate(format_args!("{reason}{}", time_left.unwrap_or_default()))))
    }
}
