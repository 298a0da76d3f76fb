//! A world of zones and clients, all polled by the test's thread, so that a test decides who runs when.

use std::{
    collections::BTreeMap,
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
    thread,
    time::{Duration, Instant},
};

use farcall::{CallError, ClientOptions, ConnectionState, Limits, prelude::*};
use farcall_cluster::{InZone, Ledger, Zone, ZoneOptions};
use tempfile::TempDir;

use crate::{game::*, servers};

/// Makes each scenario a test on SQLite and the in-process bus, and another on PostgreSQL and NATS.
macro_rules! on_both {
    ($($name:ident),* $(,)?) => {
        mod embedded {$(
            #[test]
            fn $name() {
                super::$name(crate::rig::Rig::embedded());
            }
        )*}
        mod on_servers {$(
            #[test]
            #[ignore = "needs PostgreSQL and NATS installed"]
            fn $name() {
                super::$name(crate::rig::Rig::on_servers());
            }
        )*}
    };
}

pub(crate) const NEVER: Duration = Duration::from_secs(3_600);
pub(crate) const LEASE: Duration = Duration::from_secs(2);

pub(crate) struct Rig {
    pub(crate) clients: Vec<Client>,
    pub(crate) zones: BTreeMap<&'static str, Zone>,
    pub(crate) ledger: String,
    pub(crate) bus: String,
    /// The zones that are not polled.
    pub(crate) stalled: Vec<&'static str>,
    _folder: Option<TempDir>,
}

/// The test's own connection to the ledger.
pub(crate) enum Sql {
    Sqlite(rusqlite::Connection),
    Postgres(Box<postgres::Client>),
}

impl Sql {
    pub(crate) fn run(&mut self, statements: &str) {
        match self {
            Self::Sqlite(sql) => sql.execute_batch(statements).unwrap(),
            Self::Postgres(sql) => {
                let statements = statements.replace("BLOB", "BYTEA").replace("X'", "'\\x").replace("IMMEDIATE", "");
                sql.batch_execute(&statements).unwrap();
            }
        }
    }

    pub(crate) fn count(&mut self, what: &str) -> i64 {
        let query = format!("SELECT count(*) FROM {what}");
        match self {
            Self::Sqlite(sql) => sql.query_row(&query, [], |row| row.get(0)).unwrap(),
            Self::Postgres(sql) => sql.query_one(&query.replace("X'", "'\\x"), &[]).unwrap().get(0),
        }
    }
}

impl Rig {
    pub(crate) fn at(ledger: String, bus: String) -> Self {
        Self { clients: vec![], zones: BTreeMap::new(), ledger, bus, stalled: vec![], _folder: None }
    }

    pub(crate) fn embedded() -> Self {
        let folder = TempDir::new().unwrap();
        let ledger = folder.path().join("world.db").display().to_string();
        Self { _folder: Some(folder), ..Self::at(ledger, String::new()) }
    }

    pub(crate) fn on_servers() -> Self {
        let (postgres, nats) = servers::shared();
        Self::at(postgres.new_database(), nats.url())
    }

    pub(crate) fn sql(&self) -> Sql {
        if self.ledger.starts_with("postgres") {
            return Sql::Postgres(postgres::Client::connect(&self.ledger, postgres::NoTls).unwrap().into());
        }
        Sql::Sqlite(rusqlite::Connection::open(&self.ledger).unwrap())
    }

    pub(crate) fn open_ledger(&self) -> Ledger {
        Ledger::open(&self.ledger).unwrap()
    }

    /// Returns the options of a zone that commits only when something asks for a commit.
    pub(crate) fn options(&self, name: &str) -> ZoneOptions {
        ZoneOptions::new(name).ledger(&self.ledger).bus(&self.bus).commit_every(NEVER).lease(LEASE)
    }

    pub(crate) fn start(&mut self, name: &'static str) -> &mut Zone {
        self.start_with(name, self.options(name))
    }

    pub(crate) fn start_with(&mut self, name: &'static str, options: ZoneOptions) -> &mut Zone {
        self.add(name, options.start("127.0.0.1:0").unwrap())
    }

    /// Adds a zone to the rig. A player's credentials are its account, and a new account gets an empty hero.
    pub(crate) fn add(&mut self, name: &'static str, mut zone: Zone) -> &mut Zone {
        zone.insert_state(0_u32);
        zone.approve_with(|world, request| {
            *world.state::<u32>() += 1;
            let account: String = request.credentials().unwrap();
            request.account(account).accept();
        });
        zone.on_any::<PeerEvent>(|world, heard| {
            if matches!(heard.event, PeerEvent::Joined { .. }) && world.owned_by::<Hero>(heard.target).count() == 0 {
                world.spawn_for(heard.target, Hero::default());
            }
        });
        assert!(self.zones.insert(name, zone).is_none());
        self.zone(name)
    }

    pub(crate) fn zone(&mut self, name: &str) -> &mut Zone {
        self.zones.get_mut(name).unwrap()
    }

    /// How often the game has been asked to approve a player there.
    pub(crate) fn approvals(&mut self, name: &str) -> u32 {
        *self.zone(name).state()
    }

    /// Ends a zone with nothing more saved, as a panic in its frame loop does.
    pub(crate) fn crash(&mut self, name: &str) {
        let zone = self.zones.remove(name).unwrap();
        let unwind = AssertUnwindSafe(move || {
            let _zone = zone;
            resume_unwind(Box::new(()))
        });
        assert!(catch_unwind::<_, ()>(unwind).is_err());
    }

    pub(crate) fn restart(&mut self, name: &'static str) -> &mut Zone {
        self.zones.remove(name).unwrap().close().unwrap();
        self.start(name)
    }

    /// Starts a client, and gives its index.
    pub(crate) fn dial(&mut self, account: &str, zone: &str) -> usize {
        let mut limits = Limits::default();
        limits.connect_timeout = Duration::from_secs(1);
        let credentials = farcall::Value::new(account).unwrap();
        let options = ClientOptions::new().name(account).credentials(credentials).limits(limits);
        self.clients.push(options.connect(self.zones[zone].invite()).unwrap());
        self.clients.len() - 1
    }

    /// Logs in at a zone, which must hold the account, and gives the client's index and its hero.
    pub(crate) fn join(&mut self, account: &str, zone: &str) -> (usize, Id<Hero>) {
        let client = self.dial(account, zone);
        (client, self.until_in(client, zone))
    }

    pub(crate) fn until_in(&mut self, client: usize, zone: &str) -> Id<Hero> {
        self.until(|rig| {
            let client = &rig.clients[client];
            let zone_now = rig.zones.get(zone)?;
            assert!(!matches!(client.connection(), ConnectionState::Closed(_)), "{client:?}");
            client.mine().filter(|_| {
                client.connection() == ConnectionState::Connected && zone_now.has_peer(client.peer_id().unwrap())
            })
        })
    }

    pub(crate) fn step(&mut self) {
        for (_, zone) in self.zones.iter_mut().filter(|(name, _)| !self.stalled.contains(name)) {
            zone.poll_with(&mut 1_000_usize).unwrap();
            zone.flush();
        }
        for client in &mut self.clients {
            client.poll();
            client.flush();
        }
        thread::sleep(Duration::from_millis(1));
    }

    #[track_caller]
    pub(crate) fn until<T>(&mut self, mut found: impl FnMut(&mut Self) -> Option<T>) -> T {
        let deadline = Instant::now() + Duration::from_secs(60);
        while Instant::now() < deadline {
            if let Some(found) = found(self) {
                return found;
            }
            self.step();
        }
        panic!("it never happened: {:?}", self.clients);
    }

    pub(crate) fn run(&mut self, time: Duration) {
        let began = Instant::now();
        self.until(|_| (began.elapsed() >= time).then_some(()));
    }

    /// Drops all clients, and waits until their leaving is saved.
    pub(crate) fn log_out_everyone(&mut self) {
        self.clients.clear();
        let mut ledger = self.open_ledger();
        self.until(|_| ledger.accounts().all(|account| !account.unwrap().is_playing).then_some(()));
    }

    #[track_caller]
    pub(crate) fn outcome<T>(&mut self, reply: Reply<T>) -> Result<T, CallError> {
        self.until(|_| reply.try_take())
    }

    #[track_caller]
    pub(crate) fn commit(&mut self, zone: &str) {
        let reply = self.zone(zone).committed();
        self.outcome(reply).unwrap();
    }

    /// Waits until every zone lists every other.
    pub(crate) fn meet(&mut self) {
        let count = self.zones.len();
        self.until(|rig| rig.zones.values_mut().all(|zone| zone.zones().len() == count).then_some(()));
    }

    /// Every item in every zone's world.
    pub(crate) fn items(&self) -> Vec<u32> {
        let of = |zone: &Zone| {
            let in_bags = zone.iter::<Hero>().flat_map(|(_, hero)| hero.bag.clone());
            in_bags.chain(zone.iter::<Loot>().map(|(_, loot)| loot.item)).collect::<Vec<_>>()
        };
        let mut items: Vec<u32> = self.zones.values().flat_map(of).collect();
        items.sort_unstable();
        items
    }
}
