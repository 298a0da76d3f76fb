//! Brings the stored fields of a part up to date, with the functions that the game gave to `#[remote(migrate)]`.

use std::borrow::Cow;

use rmp::encode::{write_map_len, write_str};

use super::MIGRATIONS_FIELD;
use super::{StoredField, entries};
use crate::{
    codec::{self, CodecOptions},
    schema::{Migration, TypeDescriptor},
};

/// Runs the migrations that the part has not had, and returns whether there were any.
pub(super) fn run(
    descriptor: &TypeDescriptor,
    fields: &mut Vec<StoredField<'_>>,
    options: CodecOptions,
) -> Result<bool, String> {
    let TypeDescriptor { name, migrations, .. } = descriptor;
    let done: usize = match fields.iter().position(|(name, _)| name == MIGRATIONS_FIELD) {
        Some(position) => codec::decode(&fields.remove(position).1, options)
            .map_err(|reason| format!("`{name}.{MIGRATIONS_FIELD}` is not a count: {reason}"))?,
        None => 0,
    };
    // A migration may have changed what a value means, so an older build must not play with it.
    let Some(due) = migrations.get(done..) else {
        return Err(format!("`{name}` has had migration {done}, which this build lacks; run a build that has it"));
    };
    for (index, migration) in due.iter().enumerate() {
        let number = done + index + 1;
        match migration.field {
            Some(field) => migrate_field(descriptor, field, migration, fields, options).map_err(|why| {
                format!("migration {number} of `{name}.{}` failed: {why}", descriptor.fields[field].name)
            })?,
            None => {
                let is_last = due[index + 1..].iter().all(|later| later.field.is_some());
                migrate_type(descriptor, migration, is_last, fields, options)
                    .map_err(|why| format!("migration {number} of `{name}` failed: {why}"))?;
            }
        }
    }
    Ok(!due.is_empty())
}

/// A field that the save lacks is not migrated. It gets its default, which has the newest form.
fn migrate_field(
    descriptor: &TypeDescriptor,
    field: usize,
    migration: &Migration,
    fields: &mut [StoredField<'_>],
    options: CodecOptions,
) -> Result<(), String> {
    for (_, value) in fields.iter_mut().filter(|(name, _)| descriptor.find_field(name) == Some(field)) {
        *value = Cow::Owned((migration.run)(value, options)?);
    }
    Ok(())
}

fn migrate_type(
    descriptor: &TypeDescriptor,
    migration: &Migration,
    is_last: bool,
    fields: &mut Vec<StoredField<'_>>,
    options: CodecOptions,
) -> Result<(), String> {
    let mut old = Vec::new();
    let _ = write_map_len(&mut old, fields.len() as u32);
    for (name, value) in fields.iter() {
        let _ = write_str(&mut old, name);
        old.extend_from_slice(value);
    }
    let new = (migration.run)(&old, options)?;
    if new == [codec::NIL] {
        return Ok(());
    }
    for (name, value) in entries(&new).map_err(|_| "it must return a struct of the fields that it sets")? {
        let field = descriptor.find_field(&name);
        // Only a later migration of the type could still read a name that no field has.
        if field.is_none() && is_last {
            return Err(format!("it returned `{name}`, but the type has no such saved field"));
        }
        fields.retain(|(other, _)| *other != name && (field.is_none() || descriptor.find_field(other) != field));
        let name = field.map_or(name, |field| descriptor.fields[field].first_name().into());
        fields.push((name, Cow::Owned(value.into_owned())));
    }
    Ok(())
}
