//! A connection to the ledger's database, which is made again after any failure.

use std::{fmt, path::PathBuf, time::Duration};

use super::{
    postgresql::Postgres,
    sql::{Outcome, Sql},
    sqlite::Sqlite,
};
use crate::location::Location;

enum Place {
    File(PathBuf),
    Postgres(Location),
}

pub(super) struct Database {
    place: Place,
    lease: Duration,
    connection: Option<Box<dyn Sql>>,
}

impl Database {
    pub(super) fn at(url: &str, lease: Duration) -> Outcome<Self> {
        let url = url.trim();
        let place = match url.split_once(':').map(|(scheme, rest)| (scheme.to_lowercase(), rest)) {
            Some((scheme, _)) if scheme == "postgres" || scheme == "postgresql" => {
                Place::Postgres(Location::parse(url)?)
            }
            Some((scheme, path)) if scheme == "sqlite" => Place::File(path.strip_prefix("//").unwrap_or(path).into()),
            _ if url.contains("://") || url.contains("dbname=") || url.contains("host=") => {
                return Err("give a file's path, `sqlite:PATH` or `postgres://USER:PASSWORD@HOST/DATABASE`".into());
            }
            _ => Place::File(url.into()),
        };
        let place = match place {
            Place::File(path) if path.as_os_str().is_empty() || path.as_os_str() == ":memory:" => {
                return Err("a SQLite ledger needs the path of a file".into());
            }
            // The program may change its folder before the next connection.
            Place::File(path) => Place::File(std::path::absolute(path).map_err(|error| error.to_string())?),
            other => other,
        };
        Ok(Self { place, lease, connection: None })
    }

    /// Runs statements, each a transaction of its own.
    pub(super) fn with<T>(&mut self, work: impl FnOnce(&mut dyn Sql) -> Outcome<T>) -> Outcome<T> {
        let mut connection = match (self.connection.take(), &self.place) {
            (Some(connection), _) => connection,
            (None, Place::File(path)) => Box::new(Sqlite::open(path)?),
            (None, Place::Postgres(location)) => Box::new(Postgres::connect(location.clone(), self.lease)?),
        };
        work(&mut *connection).inspect(|_| self.connection = Some(connection))
    }

    /// Runs them as one. After an error, it may or may not have been committed.
    pub(super) fn transaction<T>(&mut self, work: impl FnOnce(&mut dyn Sql) -> Outcome<T>) -> Outcome<T> {
        self.with(|sql| {
            sql.begin()?;
            let value = work(sql)?;
            sql.run("COMMIT", &[]).map(|_| value)
        })
    }
}

impl fmt::Display for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.place {
            Place::File(path) => path.display().fmt(f),
            Place::Postgres(location) => location.fmt(f),
        }
    }
}
