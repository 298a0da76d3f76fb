//! Reads and writes the rows of `farcall_objects`.

use farcall::AnyId;
use farcall_core::internal::zone::{id_from_bits, id_to_bits};

use super::{
    Database, Outcome,
    sql::{
        Objects,
        Param::{Int, Text},
        Row, Sql,
    },
};

/// Objects in their stored form, in the order of their ids.
pub type Stored = Vec<(AnyId, Vec<u8>)>;

/// What an object is saved with.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Holder {
    /// The account of this name.
    Account(String),
    /// The zone of this name.
    Zone(String),
}

impl Holder {
    fn from_column(text: &str) -> Self {
        match text.strip_prefix("account:") {
            Some(account) => Self::Account(account.into()),
            None => Self::Zone(text.strip_prefix("zone:").unwrap_or(text).into()),
        }
    }

    fn to_column(&self) -> String {
        match self {
            Self::Account(name) => holder_column("", Some(name)),
            Self::Zone(name) => holder_column(name, None),
        }
    }
}

impl std::fmt::Display for Holder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Account(name) => write!(f, "the account `{}`", farcall::Escaped(name)),
            Self::Zone(name) => write!(f, "the zone `{}`", farcall::Escaped(name)),
        }
    }
}

fn holder_column(zone: &str, account: Option<&str>) -> String {
    account.map_or_else(|| format!("zone:{zone}"), |account| format!("account:{account}"))
}

fn read_object(row: &mut Row) -> Outcome<(AnyId, Vec<u8>)> {
    Ok((id_from_bits(row.int()?.cast_unsigned()), row.bytes()))
}

pub(super) fn load(sql: &mut dyn Sql, holder: &Holder) -> Outcome<Stored> {
    let statement = "SELECT id, value FROM farcall_objects WHERE holder = $1 ORDER BY id";
    sql.run(statement, &[Text(&holder.to_column())])?.iter_mut().map(read_object).collect()
}

/// Loads only a zone's singletons. Their ids have the top bit set, and so are negative in the table.
pub(super) fn load_singletons(sql: &mut dyn Sql, zone: &str) -> Outcome<Stored> {
    let statement = "SELECT id, value FROM farcall_objects WHERE id < 0 AND scope = $1 ORDER BY id";
    sql.run(statement, &[Text(zone)])?.iter_mut().map(read_object).collect()
}

/// Deletes the objects in `removed`, and then stores those in `written`. An object with no account belongs to `zone`.
pub(super) fn write<'a>(
    sql: &mut dyn Sql,
    zone: &'a str,
    removed: &[AnyId],
    written: impl Iterator<Item = (AnyId, Option<&'a str>, &'a [u8])>,
) -> Outcome<()> {
    // A singleton has the same id in every zone, so its key also holds the zone's name.
    let key = |id: AnyId| (id_to_bits(id).cast_signed(), if id.is_singleton() { zone } else { "" });
    let mut deletes = Objects::default();
    (deletes.ids, deletes.scopes) = removed.iter().map(|&id| key(id)).unzip();
    if !deletes.ids.is_empty() {
        sql.remove(&deletes)?;
    }
    let mut upserts = Objects::default();
    for (id, account, value) in written {
        let (id, scope) = key(id);
        upserts.ids.push(id);
        upserts.scopes.push(scope);
        upserts.holders.push(holder_column(zone, account));
        upserts.values.push(value);
    }
    if upserts.ids.is_empty() { Ok(()) } else { sql.put(&upserts) }
}

pub(super) fn delete_all(sql: &mut dyn Sql, holder: &Holder) -> Outcome<()> {
    sql.run("DELETE FROM farcall_objects WHERE holder = $1", &[Text(&holder.to_column())]).map(drop)
}

/// A position in the list of all objects, which begins with the newest. Each page is a short query of its own, so a long
/// read holds up no zone.
pub(crate) struct Cursor {
    id: i64,
    scope: String,
}

impl Cursor {
    pub(crate) const START: Self = Self { id: i64::MAX, scope: String::new() };

    /// Returns the next objects. An empty page is the end.
    pub(crate) fn next_page(&mut self, database: &mut Database) -> Outcome<Vec<(Holder, AnyId, Vec<u8>)>> {
        let statement = "SELECT id, value, scope, holder FROM farcall_objects
            WHERE (id, scope) < ($1, $2) ORDER BY id DESC, scope DESC LIMIT 500";
        let mut page = Vec::new();
        for mut row in database.with(|sql| sql.run(statement, &[Int(self.id), Text(&self.scope)]))? {
            let (id, value) = read_object(&mut row)?;
            *self = Self { id: id_to_bits(id).cast_signed(), scope: row.text()? };
            page.push((Holder::from_column(&row.text()?), id, value));
        }
        Ok(page)
    }
}
