//! An operator's connection to a ledger. It knows nothing of the game's types.

use std::{
    collections::{HashSet, VecDeque},
    iter,
    time::Duration,
};

use farcall::{AnyId, Error, ErrorKind, Result};
use farcall_core::internal::zone::first_id_of_start;

use crate::{
    directory::ZoneInfo,
    ledger::{
        Database, Outcome,
        accounts::{self, Account},
        edits, leases,
        objects::{Cursor, Holder, Stored},
        on_own_thread, retirement, tables,
    },
    logins::is_account,
    startup::unusable,
};

/// If this process freezes in a transaction, the database ends the transaction after this time.
const TRANSACTION_TIMEOUT: Duration = Duration::from_secs(3);

/// The operations of [`Ledger`](crate::Ledger) on objects in their stored form.
pub struct RawLedger {
    /// It is `None` only while this is dropped.
    database: Option<Database>,
}

impl RawLedger {
    /// Connects to an existing ledger.
    pub fn open(url: &str) -> Result<Self> {
        Self::connect(url, tables::open)
    }

    /// Connects to a database, and creates the ledger's tables that it lacks.
    pub fn create(url: &str) -> Result<Self> {
        Self::connect(url, tables::create)
    }

    fn connect(url: &str, prepare: fn(&mut Database) -> Outcome<()>) -> Result<Self> {
        let database = Database::new(url, TRANSACTION_TIMEOUT).map_err(|why| unusable("ledger", why))?;
        let mut this = Self { database: Some(database) };
        this.run(prepare).map(|()| this)
    }

    fn run<T: Send>(&mut self, work: impl FnOnce(&mut Database) -> Outcome<T> + Send) -> Result<T> {
        let database = self.database.as_mut().expect("the database is there until the drop");
        on_own_thread(|| work(database)).map_err(|why| unusable(&format!("ledger {database}"), why))
    }

    /// Lists all accounts, sorted by name.
    pub fn accounts(&mut self) -> impl Iterator<Item = Result<Account>> {
        let mut after = String::new();
        paged(move || {
            let page = self.run(|database| accounts::page(database, &after))?;
            if let Some(last) = page.last() {
                after.clone_from(&last.name);
            }
            Ok(page)
        })
    }

    /// Lists all objects. Those of the most recently started processes come first.
    pub fn objects(&mut self) -> impl Iterator<Item = Result<(Holder, AnyId, Vec<u8>)>> {
        let mut cursor = Cursor::START;
        paged(move || self.run(|database| cursor.next_page(database)))
    }

    /// Lists all zones, each with whether it is live.
    pub fn zones(&mut self) -> Result<Vec<(ZoneInfo, bool)>> {
        let directory = self.run(leases::read_directory)?;
        Ok(directory.0.into_iter().map(|entry| (entry.info, entry.is_live)).collect())
    }

    /// Loads the objects of an account or a zone, as of their last commit.
    pub fn read(&mut self, holder: &Holder) -> Result<Stored> {
        if let Holder::Account(account) = holder {
            check_account(account)?;
        }
        self.run(|database| edits::read(database, holder))?
    }

    /// Replaces the objects that [`read`](Self::read) gave as `before`. It fails if a zone has them, or has changed them.
    pub fn replace(&mut self, holder: &Holder, before: &Stored, after: &Stored) -> Result<()> {
        let error = match self.run(|database| edits::replace(database, holder, before, after)) {
            Ok(outcome) => return outcome,
            Err(error) => error,
        };
        // The connection may have failed after the transaction was stored. Repeating it could double an item.
        match self.read(holder) {
            Ok(stored) if stored.iter().collect::<HashSet<_>>() == after.iter().collect() => Ok(()),
            _ => Err(Error::new(error.kind(), format!("{error}; look at the save before you repeat the edit"))),
        }
    }

    /// Deletes an account that is not playing, with all of its objects.
    pub fn delete(&mut self, account: &str) -> Result<()> {
        check_account(account)?;
        self.run(|database| edits::delete_account(database, account))?
    }

    /// Returns an id that no other object of the world has had, or will have.
    pub fn new_id(&mut self) -> Result<AnyId> {
        self.new_start_number().map(first_id_of_start)
    }

    pub(super) fn new_start_number(&mut self) -> Result<u64> {
        Ok(self.run(tables::register)?.start)
    }

    /// Gives the accounts of a zone that is not running to the zone `to`, or to an instance's fallback.
    pub fn retire(&mut self, zone: &str, to: Option<&str>) -> Result<()> {
        self.run(|database| retirement::retire(database, zone, to))?
    }

    /// Asks a running zone to hand its players off to the zone `to`. Returns how many are still playing there.
    pub fn request_drain(&mut self, zone: &str, to: &str) -> Result<u64> {
        let directory = self.run(leases::read_directory)?;
        let invalid = |why: String| Error::new(ErrorKind::Invalid, why);
        directory.check_destination(zone, to).map_err(invalid)?;
        if let Some(down) = [zone, to].into_iter().find(|name| !directory.live().any(|it| it.info.name == *name)) {
            return Err(invalid(format!("no zone `{}` is running", farcall::Escaped(down))));
        }
        if directory.find(zone).is_some_and(|entry| !entry.records_sessions) {
            return Err(invalid(format!("the zone `{zone}` runs a release that cannot drain")));
        }
        let playing = self.run(|database| accounts::count_sessions(database, zone))?;
        self.run(|database| leases::request_drain(database, zone, if playing > 0 { to } else { "" }))?;
        Ok(playing.cast_unsigned())
    }
}

impl Drop for RawLedger {
    fn drop(&mut self) {
        let database = self.database.take();
        on_own_thread(|| drop(database));
    }
}

fn check_account(account: &str) -> Result<()> {
    let why = "an account's name has 1 to 256 bytes, and no control characters";
    if is_account(account) { Ok(()) } else { Err(Error::new(ErrorKind::UnknownName, why)) }
}

/// Joins pages into one list. It ends after an empty page or an error.
fn paged<T>(mut next_page: impl FnMut() -> Result<Vec<T>>) -> impl Iterator<Item = Result<T>> {
    let mut page = Some(VecDeque::new());
    iter::from_fn(move || {
        if page.as_ref()?.is_empty() {
            page = None;
            match next_page() {
                Ok(items) if items.is_empty() => return None,
                Ok(items) => page = Some(items.into()),
                Err(error) => return Some(Err(error)),
            }
        }
        page.as_mut()?.pop_front().map(Ok)
    })
}
