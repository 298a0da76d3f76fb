//! The ledger's tables, version 1. docs/ledger-and-bus.md describes them.

use data_encoding::HEXLOWER;

use super::{
    Database,
    sql::{Outcome, Param::Text, Sql},
};

const VERSION: i64 = 1;

const CREATE_WORLD: &str = "CREATE TABLE farcall_world (
    version BIGINT NOT NULL, name TEXT NOT NULL, secret TEXT NOT NULL, starts BIGINT NOT NULL)";

const CREATE_OTHERS: [&str; 4] = [
    "CREATE TABLE farcall_zones (
        name TEXT PRIMARY KEY, epoch BIGINT NOT NULL, commits BIGINT NOT NULL,
        beat_ms BIGINT NOT NULL, lease_ms BIGINT NOT NULL, invite TEXT NOT NULL, standby TEXT NOT NULL,
        players BIGINT NOT NULL, max_players BIGINT NOT NULL, is_service BIGINT NOT NULL)",
    "CREATE TABLE farcall_accounts (name TEXT PRIMARY KEY, zone TEXT NOT NULL)",
    "CREATE TABLE farcall_objects (
        id BIGINT NOT NULL, scope TEXT NOT NULL, holder TEXT NOT NULL, value {bytes} NOT NULL, PRIMARY KEY (id, scope))",
    "CREATE INDEX farcall_objects_by_holder ON farcall_objects (holder)",
];

/// A ledger of the first release lacks these. Its zones ignore them, so adding them does not change the version.
const CREATE_SESSIONS: [&str; 4] = [
    "CREATE TABLE farcall_leases (
        zone TEXT PRIMARY KEY, epoch BIGINT NOT NULL, fallback TEXT NOT NULL, drain_to TEXT NOT NULL)",
    "CREATE TABLE farcall_sessions (account TEXT PRIMARY KEY, zone TEXT NOT NULL)",
    "CREATE INDEX farcall_sessions_by_zone ON farcall_sessions (zone)",
    "CREATE INDEX farcall_accounts_by_zone ON farcall_accounts (zone)",
];

/// The first release lacks this table too. A text is empty if that process accepts no browsers.
const CREATE_WEB_INVITES: &str =
    "CREATE TABLE farcall_web_invites (zone TEXT PRIMARY KEY, invite TEXT NOT NULL, standby TEXT NOT NULL)";

/// The name and the secret that all zones of a world share, and the start number of this process.
pub(crate) struct Membership {
    /// The world's name. It is random, so that two worlds can share a bus.
    pub(crate) world: String,
    pub(crate) secret: String,
    pub(crate) start: u64,
}

/// Creates the tables that are missing.
pub(crate) fn create(database: &mut Database) -> Outcome<()> {
    database.transaction(|sql| {
        sql.lock_tables()?;
        if !sql.has_table("farcall_world")? {
            sql.run(CREATE_WORLD, &[])?;
        }
        match sql.run("SELECT version FROM farcall_world", &[])?.pop().map(|mut row| row.int()).transpose()? {
            Some(VERSION) => {}
            Some(other) => return Err(format!("it is of version {other}, and this release reads version {VERSION}")),
            None => {
                run_all(sql, &CREATE_OTHERS)?;
                let name = random_text()?;
                let secret = random_text()?;
                sql.run("INSERT INTO farcall_world VALUES (1, $1, $2, 0)", &[Text(&name[..16]), Text(&secret)])?;
            }
        }
        if !sql.has_table("farcall_web_invites")? {
            sql.run(CREATE_WEB_INVITES, &[])?;
        }
        if sql.has_table("farcall_sessions")? { Ok(()) } else { run_all(sql, &CREATE_SESSIONS) }
    })
}

/// Like [`create`], but fails if the database holds no ledger, because its name is then probably mistyped.
pub(crate) fn open(database: &mut Database) -> Outcome<()> {
    if database.is_missing_file() {
        return Err("there is no such file".into());
    }
    if !database.with(|sql| sql.has_table("farcall_world"))? {
        return Err("it holds no ledger; the first zone creates one, and so does `farcall ledger init`".into());
    }
    create(database)
}

/// Counts this start of a process.
pub(crate) fn register(database: &mut Database) -> Outcome<Membership> {
    let statement = "UPDATE farcall_world SET starts = starts + 1 RETURNING name, secret, starts";
    let mut row = database.with(|sql| sql.run(statement, &[]))?.pop().ok_or("`farcall_world` is empty")?;
    Ok(Membership { world: row.text()?, secret: row.text()?, start: row.int()?.cast_unsigned() })
}

fn run_all(sql: &mut dyn Sql, statements: &[&'static str]) -> Outcome<()> {
    statements.iter().try_for_each(|statement| sql.run(statement, &[]).map(drop))
}

fn random_text() -> Outcome<String> {
    let bytes: ring::rand::Random<[u8; 32]> =
        ring::rand::generate(&ring::rand::SystemRandom::new()).map_err(|_| "the system has no randomness")?;
    Ok(HEXLOWER.encode(&bytes.expose()))
}
