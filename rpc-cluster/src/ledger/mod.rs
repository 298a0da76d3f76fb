//! The ledger is the database that decides which zone holds each account and each object. This folder has all its SQL.
//!
//! All safety rests on one rule, which uses the zone's epoch as a fencing token. A transaction that writes for a zone
//! first updates that zone's row, on condition that the epoch in the row is still the writer's own.
//!
//! A transaction that locks a zone's row and an account's row locks them in that order.

pub(crate) mod accounts;
pub(crate) mod commits;
mod database;
pub(crate) mod edits;
pub(crate) mod leases;
pub(crate) mod objects;
mod postgresql;
pub(crate) mod retirement;
mod sql;
mod sqlite;
pub(crate) mod tables;

use std::{panic::resume_unwind, thread};

pub(crate) use self::{database::Database, sql::Outcome};

/// Runs `work` on a new thread, and waits for it. The database's driver blocks, and would panic on a thread of an async
/// runtime.
pub(crate) fn on_own_thread<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    thread::scope(|scope| scope.spawn(work).join()).unwrap_or_else(|panic| resume_unwind(panic))
}
