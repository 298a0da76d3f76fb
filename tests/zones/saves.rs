//! Writes and reads an object's save as JSON, to play the part of another build.

use farcall::prelude::*;
use serde_json::{Value, json};

use crate::rig::*;

fn type_name<T>() -> &'static str {
    std::any::type_name::<T>().rsplit("::").next().unwrap()
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Replaces the value of the ledger's only object with a `T` that has these fields.
pub(crate) fn overwrite<T: Remote>(rig: &Rig, fields: &Value) {
    let bytes = rmp_serde::to_vec(&json!([1, { type_name::<T>(): fields }])).unwrap();
    rig.sql().run(&format!("UPDATE farcall_objects SET value = X'{}'", hex(&bytes)));
}

/// Returns the value of the ledger's only object.
pub(crate) fn stored_bytes(rig: &Rig) -> Vec<u8> {
    let query = "SELECT value FROM farcall_objects";
    match rig.sql() {
        Sql::Sqlite(sql) => sql.query_row(query, [], |row| row.get(0)).unwrap(),
        Sql::Postgres(mut sql) => sql.query_one(query, &[]).unwrap().get(0),
    }
}

/// Returns the fields of the ledger's only object.
pub(crate) fn stored(rig: &Rig) -> Value {
    let bytes = stored_bytes(rig);
    let save: Value = rmp_serde::from_slice(&bytes).unwrap();
    // JSON holds a name only once, so a member that was written twice makes it shorter.
    assert!(rmp_serde::to_vec(&save).unwrap().len() >= bytes.len(), "a member was written twice: {save}");
    save[1].as_object().unwrap().values().next().unwrap().clone()
}

/// Returns a stopped world whose only object is a `T` with these fields. It belongs to the zone `north`.
pub(crate) fn world_with<T: Remote + Default>(fields: &Value) -> Rig {
    let mut rig = Rig::embedded();
    rig.start("north").spawn(T::default());
    rig.zones.clear();
    overwrite::<T>(&rig, fields);
    rig
}

/// Changes the only `T` in the zone `north`, commits, and returns the fields that were stored.
pub(crate) fn edit<T: Remote>(rig: &mut Rig, change: impl FnOnce(&mut T)) -> Value {
    if rig.zones.is_empty() {
        rig.start("north");
    }
    change(rig.zone("north").iter_mut::<T>().next().expect("the save was read").1);
    rig.commit("north");
    stored(rig)
}
