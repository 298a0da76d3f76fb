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
use crate::service_url::{self, ServiceUrl, describe_error};

const NOW: &str = "(extract(epoch FROM clock_timestamp()) * 1000)::BIGINT";
/// How long to wait for a database server that does not answer.
const TIMEOUT: Duration = Duration::from_secs(10);

pub(super) struct Postgres {
    client: Client,
    prepared: HashMap<&'static str, Statement>,
}

impl Postgres {
    pub(super) fn connect(mut url: ServiceUrl, lease_time: Duration) -> Outcome<Self> {
        let authorities = url.take_parameter("sslrootcert").filter(|path| path != "system");
        let is_encrypted = match url.take_parameter("sslmode").as_deref() {
            None => authorities.is_some() || !url.is_on_this_machine(),
            Some("disable") => false,
            Some("require" | "verify-ca" | "verify-full") => true,
            Some(_) => return Err("`sslmode` must be `verify-full` or `disable`".into()),
        };
        let mut config: Config = url.0.as_str().parse().map_err(describe_error)?;
        config.connect_timeout(TIMEOUT).tcp_user_timeout(TIMEOUT).keepalives_idle(TIMEOUT / 2);
        let client = if is_encrypted {
            config.ssl_mode(SslMode::Require).connect(MakeRustlsConnect::new(service_url::tls(authorities.as_deref())?))
        } else {
            config.ssl_mode(SslMode::Disable).connect(NoTls)
        };
        let mut this = Self { client: client.map_err(describe_error)?, prepared: HashMap::new() };
        // A process that is paused inside a transaction keeps the zone's row locked, and the process that takes over
        // needs that row. So the database must end such a transaction after the lease time.
        let settings = "SELECT set_config('idle_in_transaction_session_timeout', $1, false)";
        this.run(settings, &[Param::Text(&lease_time.as_millis().to_string())])?;
        Ok(this)
    }

    fn query(&mut self, statement: &'static str, params: &[&(dyn ToSql + Sync)]) -> Outcome<Vec<postgres::Row>> {
        let statement = match self.prepared.entry(statement) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let text = statement.replace("{now}", NOW).replace("{bytes}", "BYTEA");
                new.insert(self.client.prepare(&text).map_err(describe_error)?)
            }
        };
        self.client.query(&*statement, params).map_err(describe_error)
    }
}

impl Sql for Postgres {
    fn begin(&mut self) -> Outcome<()> {
        // Each statement must see what another process committed while this one waited for the zone's row.
        self.run("BEGIN ISOLATION LEVEL READ COMMITTED", &[]).map(drop)
    }

    fn lock_tables(&mut self) -> Outcome<()> {
        self.query("SELECT pg_advisory_xact_lock(hashtext('farcall'))", &[]).map(drop)
    }

    fn has_table(&mut self, name: &str) -> Outcome<bool> {
        // A role that may create tables in its first schema keeps its world there, even if a later schema has another.
        let statement = "SELECT 1 FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
            WHERE relname = $1 AND pg_table_is_visible(pg_class.oid)
            AND (nspname = current_schema() OR NOT has_schema_privilege(current_schema(), 'CREATE'))";
        Ok(!self.query(statement, &[&name])?.is_empty())
    }

    fn run(&mut self, statement: &'static str, params: &[Param<'_>]) -> Outcome<Vec<Row>> {
        let params = params.iter().map(|param| match param {
            Param::Int(int) => int as &(dyn ToSql + Sync),
            Param::Text(text) => text,
        });
        let read = |row: postgres::Row| {
            let cells = row.columns().iter().enumerate().map(|(index, column)| match *column.type_() {
                Type::INT8 => row.try_get(index).map(Cell::Int),
                Type::BYTEA => row.try_get(index).map(Cell::Bytes),
                _ => row.try_get(index).map(Cell::Text),
            });
            Ok(Row(cells.collect::<Result<Vec<_>, _>>().map_err(describe_error)?.into_iter()))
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
