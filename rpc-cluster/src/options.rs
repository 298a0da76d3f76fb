//! Starts a zone.

use std::{fmt, panic::resume_unwind, thread, time::Duration};

use farcall::{Address, Error, ErrorKind, Escaped, Result, ServerOptions};
use farcall_core::zone::Backstage;

use crate::{
    bus,
    desk::Desk,
    directory::{Directory, Entry, ZoneInfo},
    ledger::Ledger,
    logins::Logins,
    pass::Passes,
    post::Post,
    saving::Saving,
    scribe::Scribe,
    standby,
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
    lease: Duration,
    pass_lifetime: Duration,
    is_service: bool,
    is_standby: bool,
}

impl ZoneOptions {
    /// A zone of this name, which has up to 64 of `a` to `z`, digits, `-` and `_`.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            ledger: "farcall-world.db".into(),
            bus: None,
            server: ServerOptions::new(),
            commit_period: Duration::from_secs(1),
            lease: Duration::from_secs(3),
            pass_lifetime: Duration::from_secs(60),
            is_service: false,
            is_standby: false,
        }
    }

    /// The ledger that all zones of the world share: the path of a SQLite file, or
    /// `postgres://USER:PASSWORD@HOST/DATABASE`. The default is `farcall-world.db` in the current folder.
    pub fn ledger(mut self, url: impl Into<String>) -> Self {
        self.ledger = url.into();
        self
    }

    /// The bus that they share: `nats://HOST:PORT` or `tls://HOST:PORT`. The default reaches only this process.
    pub fn bus(mut self, url: impl Into<String>) -> Self {
        self.bus = Some(url.into());
        self
    }

    /// The options of its server. The server's name becomes the zone's.
    pub fn server(mut self, options: ServerOptions) -> Self {
        self.server = options;
        self
    }

    /// The time between commits, and so about what a crash loses. The default is 1 s.
    /// A hand-off, a player's leaving and `committed` have one taken at once.
    pub fn commit_every(mut self, period: Duration) -> Self {
        self.commit_period = period;
        self
    }

    /// The silence after which the zone counts as down, from 100 ms to an hour. The default is 3 s.
    pub fn lease(mut self, lease: Duration) -> Self {
        self.lease = lease;
        self
    }

    /// How long a client is known at other zones without being approved again. The default is 60 s.
    pub fn pass_lifetime(mut self, lifetime: Duration) -> Self {
        self.pass_lifetime = lifetime;
        self
    }

    /// Makes it a service, such as chat or an auction: it saves and takes calls as a zone does, but takes no players.
    pub fn service(mut self) -> Self {
        self.is_service = true;
        self
    }

    /// Has [`start`](Self::start) block until the process that holds the zone has closed, or been silent for its lease.
    pub fn standby(mut self) -> Self {
        self.is_standby = true;
        self
    }

    /// Listens on `address`, takes the zone over from any process that holds it, and loads its objects.
    /// It blocks while it talks to the ledger and the bus.
    pub fn start(self, address: impl Address) -> Result<Zone> {
        let address = address.as_text();
        // The database's driver blocks, which would panic on a thread of an async runtime.
        thread::scope(|scope| scope.spawn(|| self.start_here(&address)).join())
            .unwrap_or_else(|panic| resume_unwind(panic))
    }

    fn check(&self) -> Result<()> {
        let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || matches!(c, '-' | '_');
        let problem = if !(1..=64).contains(&self.name.len()) || !self.name.chars().all(is_plain) {
            format!("`{}` cannot name a zone; use up to 64 of `a` to `z`, digits, `-` and `_`", Escaped(&self.name))
        } else if !(Duration::from_millis(100)..=Duration::from_secs(3_600)).contains(&self.lease) {
            "a zone's lease must be from 100 ms to an hour".into()
        } else {
            return Ok(());
        };
        Err(Error::new(ErrorKind::Invalid, problem))
    }

    fn start_here(self, address: &str) -> Result<Zone> {
        self.check()?;
        let unusable =
            |what: &str, why: String| Error::new(ErrorKind::Cluster, format!("cannot use the {what}: {why}"));
        let mut ledger = Ledger::at(&self.ledger, self.lease).map_err(|why| unusable("ledger", why))?;
        let ledger_name = format!("ledger {}", ledger.name());
        let failed = |why| unusable(&ledger_name, why);
        let bus = bus::connect(self.bus.as_deref()).map_err(|why| unusable("bus", why))?;
        let membership = ledger.enter().map_err(failed)?;

        // All that can be wrong with the options shows before a running zone is fenced.
        let mut server = self.server.name(&self.name).start_number(membership.start).bind(address)?;
        let (passes, bell) = (Passes::new(&membership.secret, self.pass_lifetime), Backstage(&mut server).bell());
        let reader = passes.clone();
        Backstage(&mut server).become_zone(Box::new(move |pass| reader.read(pass)));
        let info = ZoneInfo {
            name: self.name.clone(),
            players: 0,
            max_players: server.status().max_players,
            is_service: self.is_service,
        };
        let own = Entry {
            info,
            epoch: 0,
            beat: 0,
            lease: self.lease,
            is_live: true,
            invite: server.invite(),
            standby: String::new(),
        };
        let (tenure, objects) = match self.is_standby {
            true => standby::take_over_when_silent(&mut ledger, &mut server, &own),
            false => {
                ledger.take_over(&own, None).and_then(|taken| taken.ok_or("it did not take".into())).map_err(failed)?
            }
        };
        let post = Post::open(bus, membership.world, &tenure, bell.clone()).map_err(|why| unusable("bus", why))?;
        server.insert_state(Desk::new(self.name, bell.clone(), Directory(ledger.directory().map_err(failed)?)));
        let saving = Saving::new(self.commit_period, tenure.commits);
        let is_new = tenure.commits == 0;
        let scribe = Scribe::start(ledger, tenure, self.lease, !self.is_service, bell)?;
        let logins = Logins::new(&mut server, passes);
        Zone::new(server, scribe, post, saving, logins, is_new).load(objects)
    }
}

// It holds passwords.
impl fmt::Debug for ZoneOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ZoneOptions").field("name", &self.name).finish_non_exhaustive()
    }
}
