//! The options of a zone, and the steps that start one.

use std::{fmt, panic::resume_unwind, thread, time::Duration};

use farcall::{Address, Error, ErrorKind, Escaped, Result, ServerOptions};
use farcall_core::internal::zone::ZoneHooks;

use crate::{
    bus,
    bus_router::BusRouter,
    commit_scheduler::CommitScheduler,
    directory::{Directory, Entry, ZoneInfo},
    ledger::Ledger,
    ledger_worker::LedgerHandle,
    logins::Logins,
    shared::ZoneShared,
    standby,
    transfer_tokens::TransferTokens,
    zone::Zone,
};

/// How to start a [`Zone`].
#[must_use = "it does nothing until `start`"]
pub struct ZoneOptions {
    name: String,
    ledger: String,
    bus: Option<String>,
    server: ServerOptions,
    commit_period: Duration,
    lease_time: Duration,
    pass_lifetime: Duration,
    is_service: bool,
    is_standby: bool,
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

    /// Listens on `address`, takes the zone over from any process that holds it, and loads its objects.
    /// It blocks while it talks to the ledger and the bus.
    pub fn start(self, address: impl Address) -> Result<Zone> {
        let address = address.as_text();
        // The database's driver blocks, and would panic on a thread of an async runtime. So this uses a new thread.
        thread::scope(|scope| scope.spawn(|| self.start_on_this_thread(&address)).join())
            .unwrap_or_else(|panic| resume_unwind(panic))
    }

    fn check(&self) -> Result<()> {
        let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || matches!(c, '-' | '_');
        let problem = if !(1..=64).contains(&self.name.len()) || !self.name.chars().all(is_plain) {
            format!("`{}` cannot name a zone; use up to 64 of `a` to `z`, digits, `-` and `_`", Escaped(&self.name))
        } else if !(Duration::from_millis(100)..=Duration::from_secs(3_600)).contains(&self.lease_time) {
            "a zone's lease must be from 100 ms to an hour".into()
        } else {
            return Ok(());
        };
        Err(Error::new(ErrorKind::Invalid, problem))
    }

    fn start_on_this_thread(self, address: &str) -> Result<Zone> {
        self.check()?;
        let unusable =
            |what: &str, why: String| Error::new(ErrorKind::Cluster, format!("cannot use the {what}: {why}"));
        let mut ledger = Ledger::new(&self.ledger, self.lease_time).map_err(|why| unusable("ledger", why))?;
        let ledger_name = format!("ledger {}", ledger.name());
        let failed = |why| unusable(&ledger_name, why);
        let bus = bus::connect(self.bus.as_deref()).map_err(|why| unusable("bus", why))?;
        let membership = ledger.register().map_err(failed)?;

        // The server is bound before the takeover, so that a mistake in the options cannot fence a running zone.
        let mut server = self.server.name(&self.name).start_number(membership.start).bind(address)?;
        let tokens = TransferTokens::new(&membership.secret, self.pass_lifetime);
        let wake_signal = ZoneHooks(&mut server).wake_signal();
        let reader = tokens.clone();
        ZoneHooks(&mut server).become_zone(Box::new(move |pass| reader.read(pass)));
        let info = ZoneInfo {
            name: self.name.clone(),
            players: 0,
            max_players: server.status().max_players,
            is_service: self.is_service,
        };
        let own = Entry {
            info,
            epoch: 0,
            heartbeat: 0,
            lease_time: self.lease_time,
            is_live: true,
            invite: server.invite(),
            standby: String::new(),
        };
        let (lease, objects) = if self.is_standby {
            standby::take_over_when_silent(&mut ledger, &mut server, &own)
        } else {
            ledger.take_over(&own, None).and_then(|taken| taken.ok_or("it did not take".into())).map_err(failed)?
        };
        let router =
            BusRouter::open(bus, membership.world, &lease, wake_signal.clone()).map_err(|why| unusable("bus", why))?;
        server.insert_state(ZoneShared::new(
            self.name,
            wake_signal.clone(),
            Directory(ledger.directory().map_err(failed)?),
        ));
        let scheduler = CommitScheduler::new(self.commit_period, lease.commits);
        let is_new = lease.commits == 0;
        let ledger = LedgerHandle::start(ledger, lease, self.lease_time, !self.is_service, wake_signal)?;
        let logins = Logins::new(&mut server, tokens);
        Zone::new(server, ledger, router, scheduler, logins, is_new).load(objects)
    }
}

// This prints only the name, because the other options hold passwords.
impl fmt::Debug for ZoneOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ZoneOptions").field("name", &self.name).finish_non_exhaustive()
    }
}
