//! The ledger in a file.

use std::{fs::OpenOptions, path::Path, thread, time::Duration};

use rusqlite::{Connection, ErrorCode, OpenFlags, params, params_from_iter, types::Value};

use super::sql::{Cell, Objects, Outcome, Param, Row, Sql};
use crate::location::explained;

const NOW: &str = "CAST(unixepoch('subsec') * 1000 AS INTEGER)";

pub(super) struct Sqlite(Connection);

impl Sqlite {
    pub(super) fn open(path: &Path) -> Outcome<Self> {
        // Closing any handle of the file would drop the locks that other zones of this process hold on it.
        let mut new_file = OpenOptions::new();
        // It holds the secret that passes are signed with.
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut new_file, 0o600);
        match new_file.write(true).create_new(true).open(path) {
            Err(error) if error.kind() != std::io::ErrorKind::AlreadyExists => return Err(explained(error)),
            made => drop(made),
        }
        let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE).map_err(explained)?;
        // SQLite's own handler backs off for up to 100 ms, where another zone's commit takes about one.
        let wait_briefly = |tries: i32| {
            thread::sleep(Duration::from_millis(1));
            tries < 5_000
        };
        connection.busy_handler(Some(wait_briefly)).map_err(explained)?;
        connection.set_prepared_statement_cache_capacity(32);
        // Two that switch a new file to WAL at once get no wait.
        for tries in 0.. {
            match connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL") {
                Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) && wait_briefly(tries) => {}
                outcome => return outcome.map(|()| Self(connection)).map_err(explained),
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

    fn run(&mut self, statement: &'static str, params: &[Param<'_>]) -> Outcome<Vec<Row>> {
        let text = statement.replace('$', "?").replace("{now}", NOW).replace("{bytes}", "BLOB");
        let mut statement = self.0.prepare_cached(&text).map_err(explained)?;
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
        rows.and_then(Iterator::collect).map_err(explained)
    }

    fn put(&mut self, Objects { ids, scopes, holders, values }: &Objects<'_>) -> Outcome<()> {
        let text = "INSERT OR REPLACE INTO farcall_objects (id, scope, holder, value) VALUES (?1, ?2, ?3, ?4)";
        let mut statement = self.0.prepare_cached(text).map_err(explained)?;
        let put = |at: usize| statement.execute(params![ids[at], scopes[at], holders[at], values[at]]).map(drop);
        (0..ids.len()).try_for_each(put).map_err(explained)
    }

    fn remove(&mut self, Objects { ids, scopes, .. }: &Objects<'_>) -> Outcome<()> {
        let text = "DELETE FROM farcall_objects WHERE id = ?1 AND scope = ?2";
        let mut statement = self.0.prepare_cached(text).map_err(explained)?;
        ids.iter().zip(scopes).try_for_each(|key| statement.execute(key).map(drop)).map_err(explained)
    }
}
