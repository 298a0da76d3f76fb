//! The ledger in PostgreSQL.

use std::{
    collections::{HashMap, hash_map::Entry},
    time::Duration,
};

use postgres::{
    Client, Config, NoTls, Statement,
    config::SslMode,
    types::{ToSql, Type},
};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::sql::{Cell, Objects, Outcome, Param, Row, Sql};
use crate::location::{self, Location, explained};

const NOW: &str = "(extract(epoch FROM clock_timestamp()) * 1000)::BIGINT";
/// How long a silent server is waited for.
const PATIENCE: Duration = Duration::from_secs(10);

pub(super) struct Postgres {
    client: Client,
    prepared: HashMap<&'static str, Statement>,
}

impl Postgres {
    pub(super) fn connect(mut location: Location, lease: Duration) -> Outcome<Self> {
        let authorities = location.take("sslrootcert").filter(|path| path != "system");
        let is_encrypted = match location.take("sslmode").as_deref() {
            None => authorities.is_some() || !location.is_on_this_machine(),
            Some("disable") => false,
            Some("require" | "verify-ca" | "verify-full") => true,
            Some(_) => return Err("`sslmode` must be `verify-full` or `disable`".into()),
        };
        let mut config: Config = location.0.as_str().parse().map_err(explained)?;
        config.connect_timeout(PATIENCE).tcp_user_timeout(PATIENCE).keepalives_idle(PATIENCE / 2);
        let client = if is_encrypted {
            config.ssl_mode(SslMode::Require).connect(MakeRustlsConnect::new(location::tls(authorities.as_deref())?))
        } else {
            config.ssl_mode(SslMode::Disable).connect(NoTls)
        };
        let mut this = Self { client: client.map_err(explained)?, prepared: HashMap::new() };
        // A zone that is paused in a transaction holds its row, which its successor needs.
        let settings = "SELECT set_config('idle_in_transaction_session_timeout', $1, false)";
        this.run(settings, &[Param::Text(&lease.as_millis().to_string())])?;
        Ok(this)
    }

    fn query(&mut self, statement: &'static str, params: &[&(dyn ToSql + Sync)]) -> Outcome<Vec<postgres::Row>> {
        let statement = match self.prepared.entry(statement) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let text = statement.replace("{now}", NOW).replace("{bytes}", "BYTEA");
                new.insert(self.client.prepare(&text).map_err(explained)?)
            }
        };
        self.client.query(&*statement, params).map_err(explained)
    }
}

impl Sql for Postgres {
    fn begin(&mut self) -> Outcome<()> {
        // Each statement must see what a rival has committed while this one waited for the zone's row.
        self.run("BEGIN ISOLATION LEVEL READ COMMITTED", &[]).map(drop)
    }

    fn lock_tables(&mut self) -> Outcome<()> {
        self.query("SELECT pg_advisory_xact_lock(hashtext('farcall'))", &[]).map(drop)
    }

    fn run(&mut self, statement: &'static str, params: &[Param<'_>]) -> Outcome<Vec<Row>> {
        let params = params.iter().map(|param| match param {
            Param::Int(int) => int as &(dyn ToSql + Sync),
            Param::Text(text) => text,
        });
        let read = |row: postgres::Row| {
            let cells = row.columns().iter().enumerate().map(|(at, column)| match *column.type_() {
                Type::INT8 => row.try_get(at).map(Cell::Int),
                Type::BYTEA => row.try_get(at).map(Cell::Bytes),
                _ => row.try_get(at).map(Cell::Text),
            });
            Ok(Row(cells.collect::<Result<Vec<_>, _>>().map_err(explained)?.into_iter()))
        };
        self.query(statement, &params.collect::<Vec<_>>())?.into_iter().map(read).collect()
    }

    fn put(&mut self, Objects { ids, scopes, holders, values }: &Objects<'_>) -> Outcome<()> {
        let statement = "INSERT INTO farcall_objects (id, scope, holder, value)
            SELECT * FROM unnest($1::BIGINT[], $2::TEXT[], $3::TEXT[], $4::BYTEA[])
            ON CONFLICT (id, scope) DO UPDATE SET holder = excluded.holder, value = excluded.value";
        self.query(statement, &[ids, scopes, holders, values]).map(drop)
    }

    fn remove(&mut self, Objects { ids, scopes, .. }: &Objects<'_>) -> Outcome<()> {
        let statement =
            "DELETE FROM farcall_objects WHERE (id, scope) IN (SELECT * FROM unnest($1::BIGINT[], $2::TEXT[]))";
        self.query(statement, &[ids, scopes]).map(drop)
    }
}
