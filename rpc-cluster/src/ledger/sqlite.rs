//! The ledger in a SQLite file.

use std::{fs::OpenOptions, path::Path, thread, time::Duration};

use rusqlite::{Connection, ErrorCode, OpenFlags, params, params_from_iter, types::Value};

use super::sql::{Cell, Objects, Outcome, Param, Row, Sql};
use crate::service_url::describe_error;

const NOW: &str = "CAST(unixepoch('subsec') * 1000 AS INTEGER)";

pub(super) struct Sqlite(Connection);

impl Sqlite {
    pub(super) fn open(path: &Path) -> Outcome<Self> {
        // The file is opened here only if it is new. Closing any handle of an existing file would release the locks
        // that other zones of this process hold on it.
        let mut new_file = OpenOptions::new();
        // Only the owner may read the file, because it holds the secret that signs transfer tokens.
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut new_file, 0o600);
        match new_file.write(true).create_new(true).open(path) {
            Err(error) if error.kind() != std::io::ErrorKind::AlreadyExists => return Err(describe_error(error)),
            made => drop(made),
        }
        let connection =
            Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE).map_err(describe_error)?;
        // SQLite's own busy handler sleeps for up to 100 ms, but another zone's commit takes only about 1 ms.
        let wait_briefly = |tries: i32| {
            thread::sleep(Duration::from_millis(1));
            tries < 5_000
        };
        connection.busy_handler(Some(wait_briefly)).map_err(describe_error)?;
        connection.set_prepared_statement_cache_capacity(32);
        // When two connections switch a new file to WAL at once, SQLite does not call the busy handler. So this retries
        // by itself.
        for tries in 0.. {
            match connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL") {
                Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) && wait_briefly(tries) => {}
                outcome => return outcome.map(|()| Self(connection)).map_err(describe_error),
            }
        }
        Err("the file stays locked".into())
    }
}

impl Sql for Sqlite {
    fn begin(&mut self) -> Outcome<()> {
        self.run("BEGIN IMMEDIATE", &[]).map(drop)
    }

    fn lock_tables(&mut self) -> Outcome<()> {
        Ok(())
    }

    fn has_table(&mut self, name: &str) -> Outcome<bool> {
        let statement = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name = $1";
        Ok(!self.run(statement, &[Param::Text(name)])?.is_empty())
    }

    fn run(&mut self, statement: &'static str, params: &[Param<'_>]) -> Outcome<Vec<Row>> {
        let text = statement.replace('$', "?").replace("{now}", NOW).replace("{bytes}", "BLOB").replace("{each}", "?2");
        let mut statement = self.0.prepare_cached(&text).map_err(describe_error)?;
        let values = params.iter().map(|param| match *param {
            Param::Int(int) => Value::Integer(int),
            Param::Text(text) => Value::Text(text.into()),
        });
        let cell = |value| match value {
            Value::Integer(int) => Cell::Int(int),
            Value::Text(text) => Cell::Text(text),
            Value::Blob(bytes) => Cell::Bytes(bytes),
            Value::Null | Value::Real(_) => Cell::Bytes(Vec::new()),
        };
        let columns = statement.column_count();
        let rows = statement.query_map(params_from_iter(values), |row| {
            let cells = (0..columns).map(|column| row.get(column).map(cell));
            Ok(Row(cells.collect::<Result<Vec<_>, _>>()?.into_iter()))
        });
        rows.and_then(Iterator::collect).map_err(describe_error)
    }

    fn run_for_each(&mut self, statement: &'static str, first: &str, names: &[String]) -> Outcome<()> {
        names.iter().try_for_each(|name| self.run(statement, &[Param::Text(first), Param::Text(name)]).map(drop))
    }

    fn put(&mut self, Objects { ids, scopes, holders, values }: &Objects<'_>) -> Outcome<()> {
        let text = "INSERT OR REPLACE INTO farcall_objects (id, scope, holder, value) VALUES (?1, ?2, ?3, ?4)";
        let mut statement = self.0.prepare_cached(text).map_err(describe_error)?;
        for row in 0..ids.len() {
            statement.execute(params![ids[row], scopes[row], holders[row], values[row]]).map_err(describe_error)?;
        }
        Ok(())
    }

    fn remove(&mut self, Objects { ids, scopes, .. }: &Objects<'_>) -> Outcome<()> {
        let text = "DELETE FROM farcall_objects WHERE id = ?1 AND scope = ?2";
        let mut statement = self.0.prepare_cached(text).map_err(describe_error)?;
        for key in ids.iter().zip(scopes) {
            statement.execute(key).map_err(describe_error)?;
        }
        Ok(())
    }
}
