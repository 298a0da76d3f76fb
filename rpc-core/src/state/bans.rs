//! Names as players mean them, and who is kept out.

use std::{
    net::{IpAddr, Ipv6Addr},
    time::Duration,
};

use unicode_normalization::UnicodeNormalization;

use crate::vocabulary::{error::Result, reason::Refusal, text::is_control};

const LONGEST_NAME: usize = 64;

fn is_invisible(c: char) -> bool {
    matches!(c, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}'..='\u{2064}' | '\u{feff}' | '\u{fe00}'..='\u{fe0f}')
}

/// The same for all ways to write one name: any case, any Unicode form, with or without outer spaces.
pub(crate) fn name_key(name: &str) -> String {
    let visible: String = name.chars().filter(|&c| !is_invisible(c)).nfkd().collect();
    caseless::default_case_fold_str(visible.trim()).nfkc().collect()
}

/// The name as it is shown.
pub(crate) fn tidy_name(name: &str) -> Result<String, Refusal> {
    let name: String = name.trim().nfc().collect();
    let problem = if name.chars().any(is_control) {
        "a name cannot hold control characters".into()
    } else if name.chars().count() > LONGEST_NAME {
        format!("a name has at most {LONGEST_NAME} characters")
    } else if name_key(&name).is_empty() {
        "a name cannot be empty".into()
    } else {
        return Ok(name);
    };
    Err(Refusal::BadName(problem))
}

/// What one subscriber holds: an IPv4 address, or an IPv6 /64.
pub(crate) fn subscriber(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(v6) => Ipv6Addr::from_bits(v6.to_bits() >> 64 << 64).into(),
        v4 => v4,
    }
}

/// Whom a [`Ban`] keeps out.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Banned {
    /// A name, in any case or Unicode form.
    Name(String),
    /// An address; for IPv6, its whole /64.
    Address(IpAddr),
}

impl Banned {
    /// Whether both keep out the same players.
    #[doc(hidden)]
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.key() == other.key()
    }

    pub(crate) fn key(&self) -> Self {
        match self {
            Self::Name(name) => Self::Name(name_key(name)),
            Self::Address(address) => Self::Address(subscriber(*address)),
        }
    }
}

/// A rule that keeps someone out of a server.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Ban {
    /// Whom.
    pub who: Banned,
    /// When it ends, as the time since the Unix epoch; `None` for never.
    pub until: Option<Duration>,
    /// The words that the player is shown.
    pub reason: String,
}

impl Ban {
    #[doc(hidden)]
    pub fn new(who: Banned, until: Option<Duration>, reason: String) -> Self {
        Self { who, until, reason }
    }
}

/// Keeps a server's bans beyond its run.
pub trait BanStore: Send + Sync {
    /// All of them, the first time and whenever someone else has changed them.
    fn load_if_changed(&mut self) -> Result<Option<Vec<Ban>>>;
    /// Removes the bans of `who`, and adds `ban` in their place.
    fn replace(&mut self, who: &Banned, ban: Option<&Ban>) -> Result<()>;
}

#[derive(Default)]
pub(crate) struct Bans {
    /// Each with the key of its `who`.
    list: Vec<(Banned, Ban)>,
    store: Option<Box<dyn BanStore>>,
}

impl Bans {
    pub(crate) fn new(store: Option<Box<dyn BanStore>>) -> Result<Self> {
        let mut bans = Self { list: Vec::new(), store };
        bans.reload()?;
        Ok(bans)
    }

    /// Whether they changed. After an error, the bans from before stay in force.
    pub(crate) fn reload(&mut self) -> Result<bool> {
        let Some(list) = self.store.as_mut().map(|store| store.load_if_changed()).transpose()?.flatten() else {
            return Ok(false);
        };
        self.list = list.into_iter().map(|ban| (ban.who.key(), ban)).collect();
        Ok(true)
    }

    /// It takes effect even if it cannot be stored.
    pub(crate) fn replace(&mut self, who: &Banned, ban: Option<Ban>) -> Result<()> {
        let stored = self.store.as_mut().map_or(Ok(()), |store| store.replace(who, ban.as_ref()));
        let key = who.key();
        self.list.retain(|(other, _)| *other != key);
        self.list.extend(ban.map(|ban| (key, ban)));
        stored
    }

    pub(crate) fn in_force(&self, unix_time: Duration) -> impl Iterator<Item = &(Banned, Ban)> {
        self.list.iter().filter(move |(_, ban)| ban.until.is_none_or(|until| unix_time < until))
    }

    pub(crate) fn check(
        &self,
        name: Option<&str>,
        address: Option<IpAddr>,
        unix_time: Duration,
    ) -> Result<(), Refusal> {
        if self.list.is_empty() {
            return Ok(());
        }
        let keys = [name.map(|name| Banned::Name(name_key(name))), address.map(|ip| Banned::Address(subscriber(ip)))];
        let Some((_, ban)) = self.in_force(unix_time).find(|(key, _)| keys.iter().flatten().any(|own| own == key))
        else {
            return Ok(());
        };
        let reason = if ban.reason.is_empty() { "no reason given" } else { &ban.reason };
        let left = ban.until.map(|until| format!(" (for {} more minutes)", (until - unix_time).as_secs().div_ceil(60)));
        Err(Refusal::Banned(crate::vocabulary::text::clip(format_args!("{reason}{}", left.unwrap_or_default()))))
    }
}
