//! The connection to the ledger's database. After any failure, the next statement opens a new connection.

use std::{fmt, path::PathBuf, time::Duration};

use super::{
    postgresql::{Postgres, PostgresUrl},
    sql::{Outcome, Sql},
    sqlite::Sqlite,
};

enum Backend {
    File(PathBuf),
    Postgres(Box<PostgresUrl>),
}

pub(crate) struct Database {
    backend: Backend,
    lease_time: Duration,
    connection: Option<Box<dyn Sql>>,
}

impl Database {
    /// Checks the URL. The connection is opened later, by the first statement.
    pub(crate) fn new(url: &str, lease_time: Duration) -> Outcome<Self> {
        let url = url.trim();
        let backend = match url.split_once(':').map(|(scheme, rest)| (scheme.to_lowercase(), rest)) {
            Some((scheme, rest)) if scheme == "postgres" || scheme == "postgresql" => {
                Backend::Postgres(PostgresUrl::parse(&scheme, rest)?.into())
            }
            Some((scheme, path)) if scheme == "sqlite" => Backend::File(path.strip_prefix("//").unwrap_or(path).into()),
            _ if url.contains("://") || url.contains("dbname=") || url.contains("host=") => {
                return Err("give a file's path, `sqlite:PATH` or `postgres://USER:PASSWORD@HOST/DATABASE`".into());
            }
            _ => Backend::File(url.into()),
        };
        let backend = match backend {
            Backend::File(path) if path.as_os_str().is_empty() || path.as_os_str() == ":memory:" => {
                return Err("a SQLite ledger needs the path of a file".into());
            }
            // The path is made absolute, because the program may change its working folder before it reconnects.
            Backend::File(path) => Backend::File(std::path::absolute(path).map_err(|error| error.to_string())?),
            other => other,
        };
        Ok(Self { backend, lease_time, connection: None })
    }

    /// Returns whether this is a SQLite file that does not exist. Connecting would create it.
    pub(super) fn is_missing_file(&self) -> bool {
        matches!(&self.backend, Backend::File(path) if !path.exists())
    }

    /// Runs `work` on the connection. Each statement is its own transaction.
    pub(super) fn with<T>(&mut self, work: impl FnOnce(&mut dyn Sql) -> Outcome<T>) -> Outcome<T> {
        let mut connection = match (self.connection.take(), &self.backend) {
            (Some(connection), _) => connection,
            (None, Backend::File(path)) => Box::new(Sqlite::open(path)?),
            (None, Backend::Postgres(url)) => Box::new(Postgres::connect(url, self.lease_time)?),
        };
        let value = work(&mut *connection)?;
        self.connection = Some(connection);
        Ok(value)
    }

    /// Runs all statements of `work` in one transaction. After an error, the transaction may or may not have been
    /// committed.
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
        match &self.backend {
            Backend::File(path) => path.display().fmt(f),
            Backend::Postgres(url) => url.fmt(f),
        }
    }
}
