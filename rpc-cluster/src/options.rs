//! The options of a zone.

use std::{fmt, time::Duration};

use farcall::{Address, Error, ErrorKind, Escaped, Result, ServerOptions};

use crate::{ledger, startup, zone::Zone};

/// How to start a [`Zone`].
#[must_use = "it does nothing until `start`"]
pub struct ZoneOptions {
    pub(crate) name: String,
    pub(crate) ledger: String,
    pub(crate) bus: Option<String>,
    pub(crate) server: ServerOptions,
    pub(crate) commit_period: Duration,
    pub(crate) lease_time: Duration,
    pub(crate) pass_lifetime: Duration,
    pub(crate) is_service: bool,
    pub(crate) is_standby: bool,
    pub(crate) fallback: Option<String>,
    pub(crate) watchdog: Option<Duration>,
}

impl ZoneOptions {
    /// Creates the options for a zone of this name. The name has up to 64 characters, from `a` to `z`, digits, `-` and
    /// `_`.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            ledger: "farcall-world.db".into(),
            bus: None,
            server: ServerOptions::new(),
            commit_period: Duration::from_secs(1),
            lease_time: Duration::from_secs(3),
            pass_lifetime: Duration::from_secs(60),
            is_service: false,
            is_standby: false,
            fallback: None,
            watchdog: None,
        }
    }

    /// Sets the ledger that all zones of the world share. Give the path of a SQLite file, or
    /// `postgres://USER:PASSWORD@HOST/DATABASE`. The default is `farcall-world.db` in the current folder.
    pub fn ledger(mut self, url: impl Into<String>) -> Self {
        self.ledger = url.into();
        self
    }

    /// Sets the bus that all zones of the world share: `nats://HOST:PORT` or `tls://HOST:PORT`, or several with commas
    /// between them. The default bus reaches only the zones of this process.
    ///
    /// If NATS is down, the zone starts without it and connects later. A wrong password makes `start` fail.
    pub fn bus(mut self, url: impl Into<String>) -> Self {
        self.bus = Some(url.into());
        self
    }

    /// Sets the options of the zone's server. The zone's name replaces any server name in them.
    pub fn server(mut self, options: ServerOptions) -> Self {
        self.server = options;
        self
    }

    /// Sets the time between commits, which is about how much play a crash can lose. The default is 1 s. The zone also
    /// commits at once when a player leaves or is handed off, and when the game calls `committed`.
    pub fn commit_every(mut self, period: Duration) -> Self {
        self.commit_period = period;
        self
    }

    /// Sets how long the zone may send no heartbeat before it counts as down. The time must be from 100 ms to an hour.
    /// The default is 3 s.
    pub fn lease(mut self, lease: Duration) -> Self {
        self.lease_time = lease;
        self
    }

    /// Sets how long a pass is valid. A pass is a signed token with which a client joins other zones without being
    /// approved again. The default is 60 s.
    pub fn pass_lifetime(mut self, lifetime: Duration) -> Self {
        self.pass_lifetime = lifetime;
        self
    }

    /// Makes this a service, such as chat or an auction. A service saves objects and receives calls as a zone does, but
    /// it accepts no players.
    pub fn service(mut self) -> Self {
        self.is_service = true;
        self
    }

    /// Makes this process a standby. [`start`](Self::start) then blocks until the process that holds the zone has
    /// closed, or has sent no heartbeat for its lease time.
    pub fn standby(mut self) -> Self {
        self.is_standby = true;
        self
    }

    /// Makes this an instance: a zone that exists only for a while, such as a dungeon. When it closes, its accounts go to
    /// the zone `fallback`, and the instance and its own objects are deleted from the ledger.
    ///
    /// `fallback` must have been started at least once.
    pub fn instance(mut self, fallback: impl Into<String>) -> Self {
        self.fallback = Some(fallback.into());
        self
    }

    /// Gives the zone up if the game calls no `poll` for this long, so that a standby can replace a process that hangs.
    /// The players are disconnected and look for the zone again, and every later `poll` fails.
    ///
    /// The time also runs between `start` and the first `poll`. It must be at least 100 ms. The default is no watchdog.
    pub fn watchdog(mut self, timeout: Duration) -> Self {
        self.watchdog = Some(timeout);
        self
    }

    /// Listens on `address`, takes the zone over from any process that holds it, and loads its objects.
    /// It blocks while it talks to the ledger and the bus.
    ///
    /// If this build cannot read one of the zone's singletons, it fails, and the running process keeps the zone.
    pub fn start(self, address: impl Address) -> Result<Zone> {
        self.check()?;
        let address = address.as_text();
        ledger::on_own_thread(|| startup::start(self, &address))
    }

    fn check(&self) -> Result<()> {
        let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || matches!(c, '-' | '_');
        let problem = if !(1..=64).contains(&self.name.len()) || !self.name.chars().all(is_plain) {
            format!("`{}` cannot name a zone; use up to 64 of `a` to `z`, digits, `-` and `_`", Escaped(&self.name))
        } else if !(Duration::from_millis(100)..=Duration::from_secs(3_600)).contains(&self.lease_time) {
            "a zone's lease must be from 100 ms to an hour".into()
        } else if self.watchdog.is_some_and(|timeout| timeout < Duration::from_millis(100)) {
            "a zone's watchdog must wait for at least 100 ms".into()
        } else {
            return Ok(());
        };
        Err(Error::new(ErrorKind::Invalid, problem))
    }
}

// This prints only the name, because the other options hold passwords.
impl fmt::Debug for ZoneOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ZoneOptions").field("name", &self.name).finish_non_exhaustive()
    }
}
