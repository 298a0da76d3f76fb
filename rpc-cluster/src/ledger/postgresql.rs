//! The ledger in PostgreSQL.
//!
//! A process that is paused inside a transaction keeps its zone's row locked, and the process that takes over needs
//! that row. So the database ends a transaction that is idle for too long. The database also counts the upload of a
//! statement as idle time, so a commit is sent as many small statements.

mod connection;
mod socket;
mod url;

use std::{
    collections::{HashMap, VecDeque},
    ops::Range,
    time::Duration,
};

use futures_util::{FutureExt, TryStreamExt};
use tokio_postgres::{
    Error, Statement,
    types::{ToSql, Type},
};

use self::connection::{Connection, SILENCE_LIMIT};
pub(super) use self::url::PostgresUrl;
use super::sql::{Cell, Objects, Outcome, Param, Row, Sql};

const NOW: &str = "(extract(epoch FROM clock_timestamp()) * 1000)::BIGINT";
/// The database may have to sort many objects before it sends the first one.
const SILENCE_LIMIT_FOR_OBJECTS: Duration = Duration::from_secs(30);
/// About how many bytes one statement of a commit holds. The link must carry that much within the idle limit.
const STATEMENT_BYTES: usize = 32 << 10;
/// How many statements may wait for their answers.
const MAX_PIPELINED: usize = 256;

const PUT: &str = "INSERT INTO farcall_objects (id, scope, holder, value)
    SELECT * FROM unnest($1::BIGINT[], $2::TEXT[], $3::TEXT[], $4::BYTEA[])
    ON CONFLICT (id, scope) DO UPDATE SET holder = excluded.holder, value = excluded.value";
const REMOVE: &str =
    "DELETE FROM farcall_objects WHERE (id, scope) IN (SELECT * FROM unnest($1::BIGINT[], $2::TEXT[]))";

// A value that is too large for one statement is uploaded in pieces. The pieces wait in variables of the session,
// because a temporary table would need another right.
const SET_PIECE: &str = "SELECT set_config('farcall.piece_' || $1::BIGINT, encode($2, 'base64'), false) IS NULL";
const PUT_PIECES: &str = "INSERT INTO farcall_objects (id, scope, holder, value)
    SELECT $1::BIGINT, $2::TEXT, $3::TEXT,
        string_agg(decode(current_setting('farcall.piece_' || number), 'base64'), ''::BYTEA ORDER BY number)
    FROM generate_series(1, $4::BIGINT) AS number
    ON CONFLICT (id, scope) DO UPDATE SET holder = excluded.holder, value = excluded.value";
const CLEAR_PIECES: &str =
    "SELECT count(set_config('farcall.piece_' || number, '', false)) FROM generate_series(1, $1::BIGINT) AS number";

/// A statement with its parameters.
type Request<'a> = (Statement, Vec<Box<dyn ToSql + 'a>>);

pub(super) struct Postgres {
    connection: Connection,
    prepared: HashMap<&'static str, Statement>,
}

impl Postgres {
    pub(super) fn connect(url: &PostgresUrl, lease_time: Duration) -> Outcome<Self> {
        Ok(Self { connection: Connection::open(url, lease_time)?, prepared: HashMap::new() })
    }

    fn prepare(&mut self, statement: &'static str) -> Outcome<Statement> {
        if let Some(known) = self.prepared.get(statement) {
            return Ok(known.clone());
        }
        let text = statement.replace("{now}", NOW).replace("{bytes}", "BYTEA").replace("{each}", "ANY($2::TEXT[])");
        let prepared = self.connection.run(SILENCE_LIMIT, async |client| client.prepare(&text).await)?;
        self.prepared.insert(statement, prepared.clone());
        Ok(prepared)
    }

    fn query<T>(
        &mut self,
        statement: &'static str,
        params: &[&(dyn ToSql + Sync)],
        read: fn(tokio_postgres::Row) -> Result<T, Error>,
    ) -> Outcome<Vec<T>> {
        let limit = if statement.contains("FROM farcall_objects") { SILENCE_LIMIT_FOR_OBJECTS } else { SILENCE_LIMIT };
        let statement = self.prepare(statement)?;
        self.connection.run(limit, async |client| {
            let rows = client.query_raw(&statement, params.iter().copied()).await?;
            rows.and_then(|row| std::future::ready(read(row))).try_collect().await
        })
    }

    /// Runs the statements in order. It sends each one without waiting for the answer to the one before.
    fn pipeline(&mut self, requests: Vec<Request<'_>>) -> Outcome<()> {
        self.connection.run(SILENCE_LIMIT, async |client| {
            let mut unanswered = VecDeque::new();
            for (statement, params) in &requests {
                let mut answer = Box::pin(client.execute_raw(statement, params.iter().map(|param| &**param)));
                // The driver sends a statement when its future is first polled.
                match answer.as_mut().now_or_never() {
                    Some(outcome) => drop(outcome?),
                    None => unanswered.push_back(answer),
                }
                if unanswered.len() > MAX_PIPELINED
                    && let Some(oldest) = unanswered.pop_front()
                {
                    oldest.await?;
                }
            }
            for answer in unanswered {
                answer.await?;
            }
            Ok(())
        })
    }
}

impl Sql for Postgres {
    fn begin(&mut self) -> Outcome<()> {
        // Each statement must see what another process committed while this one waited for the zone's row.
        self.run("BEGIN ISOLATION LEVEL READ COMMITTED", &[]).map(drop)
    }

    fn lock_tables(&mut self) -> Outcome<()> {
        self.query("SELECT pg_advisory_xact_lock(hashtext('farcall'))", &[], |_| Ok(())).map(drop)
    }

    fn has_table(&mut self, name: &str) -> Outcome<bool> {
        // A role that may create tables in its first schema keeps its world there, even if a later schema has another.
        let statement = "SELECT 1 FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
            WHERE relname = $1 AND pg_table_is_visible(pg_class.oid)
            AND (nspname = current_schema() OR NOT has_schema_privilege(current_schema(), 'CREATE'))";
        Ok(!self.query(statement, &[&name], |_| Ok(()))?.is_empty())
    }

    fn run(&mut self, statement: &'static str, params: &[Param<'_>]) -> Outcome<Vec<Row>> {
        let params = params.iter().map(|param| match param {
            Param::Int(int) => int as &(dyn ToSql + Sync),
            Param::Text(text) => text,
        });
        self.query(statement, &params.collect::<Vec<_>>(), read_row)
    }

    fn run_for_each(&mut self, statement: &'static str, first: &str, names: &[String]) -> Outcome<()> {
        let mut requests: Vec<Request<'_>> = Vec::new();
        for rows in batches(names.iter().map(String::len)) {
            requests.push((self.prepare(statement)?, vec![Box::new(first), Box::new(&names[rows])]));
        }
        self.pipeline(requests)
    }

    fn put(&mut self, Objects { ids, scopes, holders, values }: &Objects<'_>) -> Outcome<()> {
        let mut requests: Vec<Request<'_>> = Vec::new();
        let mut max_pieces = 0;
        for rows in batches((0..ids.len()).map(|row| scopes[row].len() + holders[row].len() + values[row].len())) {
            let first = rows.start;
            if values[first].len() <= STATEMENT_BYTES {
                let columns: Vec<Box<dyn ToSql>> = vec![
                    Box::new(&ids[rows.clone()]),
                    Box::new(&scopes[rows.clone()]),
                    Box::new(&holders[rows.clone()]),
                    Box::new(&values[rows]),
                ];
                requests.push((self.prepare(PUT)?, columns));
                continue;
            }
            let mut pieces = 0_i64;
            for piece in values[first].chunks(STATEMENT_BYTES) {
                pieces += 1;
                requests.push((self.prepare(SET_PIECE)?, vec![Box::new(pieces), Box::new(piece)]));
            }
            let params: Vec<Box<dyn ToSql>> =
                vec![Box::new(ids[first]), Box::new(scopes[first]), Box::new(&holders[first]), Box::new(pieces)];
            requests.push((self.prepare(PUT_PIECES)?, params));
            max_pieces = max_pieces.max(pieces);
        }
        if max_pieces > 0 {
            requests.push((self.prepare(CLEAR_PIECES)?, vec![Box::new(max_pieces)]));
        }
        self.pipeline(requests)
    }

    fn remove(&mut self, Objects { ids, scopes, .. }: &Objects<'_>) -> Outcome<()> {
        let mut requests: Vec<Request<'_>> = Vec::new();
        for rows in batches(scopes.iter().map(|scope| scope.len())) {
            requests.push((self.prepare(REMOVE)?, vec![Box::new(&ids[rows.clone()]), Box::new(&scopes[rows])]));
        }
        self.pipeline(requests)
    }
}

fn read_row(row: tokio_postgres::Row) -> Result<Row, Error> {
    let cells = row.columns().iter().enumerate().map(|(index, column)| match *column.type_() {
        Type::INT8 => row.try_get(index).map(Cell::Int),
        Type::BYTEA => row.try_get(index).map(Cell::Bytes),
        _ => row.try_get(index).map(Cell::Text),
    });
    Ok(Row(cells.collect::<Result<Vec<_>, _>>()?.into_iter()))
}

/// Splits rows of these sizes into batches that each fit one statement. A row that is too large is alone in its batch.
fn batches(sizes: impl Iterator<Item = usize>) -> Vec<Range<usize>> {
    /// Each row also has its id, and the length of each column.
    const ROW_OVERHEAD: usize = 24;
    let mut batches: Vec<Range<usize>> = Vec::new();
    let mut bytes = 0;
    for (row, size) in sizes.map(|size| size + ROW_OVERHEAD).enumerate() {
        bytes += size;
        match batches.last_mut() {
            Some(batch) if bytes <= STATEMENT_BYTES => batch.end += 1,
            _ => {
                batches.push(row..row + 1);
                bytes = size;
            }
        }
    }
    batches
}
