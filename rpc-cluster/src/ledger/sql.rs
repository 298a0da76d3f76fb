//! The operations that the ledger needs from a database.
//!
//! Every statement is a constant, and every value is passed as a parameter. In a statement, `{now}` stands for the
//! database's time in milliseconds, and `{bytes}` for its column type for bytes.

/// The result of a database operation. After any error the connection is dropped, which ends its transaction.
pub(crate) type Outcome<T> = Result<T, String>;

#[derive(Clone, Copy)]
pub(super) enum Param<'a> {
    Int(i64),
    Text(&'a str),
}

pub(super) enum Cell {
    Int(i64),
    Text(String),
    Bytes(Vec<u8>),
}

/// One row of a result. Each method reads the next cell, from left to right.
pub(super) struct Row(pub(super) std::vec::IntoIter<Cell>);

const CHANGED: &str = "a column of the ledger's tables has been changed";

impl Row {
    pub(super) fn int(&mut self) -> Outcome<i64> {
        if let Some(Cell::Int(int)) = self.0.next() { Ok(int) } else { Err(CHANGED.into()) }
    }

    pub(super) fn text(&mut self) -> Outcome<String> {
        if let Some(Cell::Text(text)) = self.0.next() { Ok(text) } else { Err(CHANGED.into()) }
    }

    /// Reads a cell of bytes. A cell of another type gives no bytes, which the caller then reports as a damaged value.
    pub(super) fn bytes(&mut self) -> Vec<u8> {
        if let Some(Cell::Bytes(bytes)) = self.0.next() { bytes } else { Vec::new() }
    }
}

/// Rows of `farcall_objects`, as one `Vec` for each column.
#[derive(Default)]
pub(super) struct Objects<'a> {
    pub(super) ids: Vec<i64>,
    pub(super) scopes: Vec<&'a str>,
    pub(super) holders: Vec<String>,
    pub(super) values: Vec<&'a [u8]>,
}

pub(super) trait Sql: Send {
    /// Begins a transaction that will write.
    fn begin(&mut self) -> Outcome<()>;
    /// Keeps other processes from creating the tables until this transaction ends.
    fn lock_tables(&mut self) -> Outcome<()>;
    /// Returns whether the table exists. Unlike `CREATE TABLE IF NOT EXISTS`, this needs no right to create tables.
    fn has_table(&mut self, name: &str) -> Outcome<bool>;
    fn run(&mut self, statement: &'static str, params: &[Param<'_>]) -> Outcome<Vec<Row>>;
    /// Runs a statement for many names. `$1` is `first`, and `column = {each}` matches each of the names.
    fn run_for_each(&mut self, statement: &'static str, first: &str, names: &[String]) -> Outcome<()>;
    /// Inserts each object, or replaces it if it exists.
    fn put(&mut self, objects: &Objects<'_>) -> Outcome<()>;
    /// Deletes each object, by its id and scope.
    fn remove(&mut self, objects: &Objects<'_>) -> Outcome<()>;
}
