//! The ledger's tables, version 1. docs/zones.md describes them.

use data_encoding::HEXLOWER;

use super::sql::{Outcome, Param::Text, Sql};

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

/// The name and the secret that all zones of a world share, and the start number of this process.
pub(crate) struct Membership {
    /// The world's name. It is random, so that two worlds can share a bus.
    pub(crate) world: String,
    pub(crate) secret: String,
    pub(crate) start: u64,
}

/// Creates the tables if they are missing, and counts this start of a process. Call it inside a transaction.
pub(super) fn register(sql: &mut dyn Sql) -> Outcome<Membership> {
    sql.lock_tables()?;
    if !sql.has_table("farcall_world")? {
        sql.run(CREATE_WORLD, &[])?;
    }
    match sql.run("SELECT version FROM farcall_world", &[])?.pop().map(|mut row| row.int()).transpose()? {
        Some(VERSION) => {}
        Some(other) => return Err(format!("it is of version {other}, and this release reads version {VERSION}")),
        None => {
            for statement in CREATE_OTHERS {
                sql.run(statement, &[])?;
            }
            let name = random_text()?;
            let secret = random_text()?;
            sql.run("INSERT INTO farcall_world VALUES (1, $1, $2, 0)", &[Text(&name[..16]), Text(&secret)])?;
        }
    }
    let counted = sql.run("UPDATE farcall_world SET starts = starts + 1 RETURNING name, secret, starts", &[])?.pop();
    let mut row = counted.ok_or("`farcall_world` is empty")?;
    Ok(Membership { world: row.text()?, secret: row.text()?, start: row.int()?.cast_unsigned() })
}

fn random_text() -> Outcome<String> {
    let bytes: ring::rand::Random<[u8; 32]> =
        ring::rand::generate(&ring::rand::SystemRandom::new()).map_err(|_| "the system has no randomness")?;
    Ok(HEXLOWER.encode(&bytes.expose()))
}
