//! The stored form of a durable object. It uses names, so a build that has added or reordered fields can still read it.
//!
//! The form is the MessagePack array `[1, {type: {field: value}}]`, with a third item `true` if the object is in a
//! room. Types and fields are stored under their first name, which the builds before and after a rename both know.
//! A type that has migrations also stores how many it has had. A child stores its parent among its first part's fields,
//! where a build that knows no parents keeps it as an unknown field.

mod field_codec;
mod identity;
mod list_matching;
mod member_search;
mod migrations;
mod needs;
mod shape;
mod unknown_members;

use std::{any::Any, borrow::Cow, collections::BTreeMap};

use rmp::encode::{write_array_len, write_map_len, write_str, write_uint};

use self::{field_codec::FieldCodec, unknown_members::UnknownMembers};
use super::ChildLifetime;
use crate::{
    codec::{self, CodecOptions, Value},
    schema::{Fielded, Remote, TypeDescriptor, registry},
    types::{AnyId, Reason, Result},
};

pub use needs::SaveNeeds;

/// The version of the stored form.
pub const VERSION: u8 = 1;
/// The name under which a part stores its count of migrations.
pub const MIGRATIONS_FIELD: &str = "#migrations";
/// The name under which a child stores `[parent, shares its lifetime, is owned by the server]`.
const PARENT_FIELD: &str = "#parent";
const TRUE: u8 = 0xc3;

/// The name and the encoded value of a field.
type StoredField<'a> = (String, Cow<'a, [u8]>);

/// What a stored part holds and this build does not know. It is saved again unchanged, for the builds that know it.
#[derive(Default)]
pub(crate) struct UnknownFields {
    fields: Vec<(String, Vec<u8>)>,
    /// The members inside the fields that this build has, by the index of the field.
    members: BTreeMap<usize, UnknownMembers>,
}

impl UnknownFields {
    pub(crate) fn is_empty(&self) -> bool {
        self.fields.is_empty() && self.members.is_empty()
    }
}

pub(crate) struct SavedPart {
    pub(crate) descriptor: &'static TypeDescriptor,
    pub(crate) value: Box<dyn Fielded>,
    pub(crate) unknown_fields: UnknownFields,
    /// Whether a migration has run, so that the stored form is out of date.
    pub(crate) is_migrated: bool,
    parent: Option<SavedParent>,
}

#[derive(Clone, Copy)]
pub(crate) struct SavedParent {
    pub(crate) parent: AnyId,
    pub(crate) lifetime: ChildLifetime,
    /// The server owns the child. It is in a player's save only because its parent is.
    pub(crate) is_servers: bool,
}

pub(crate) struct SavedObject {
    pub(crate) parts: Vec<SavedPart>,
    pub(crate) is_in_room: bool,
    pub(crate) parent: Option<SavedParent>,
}

/// Begins a stored object. The results of rmp's writers are ignored, because writing to a `Vec` cannot fail.
pub(crate) fn write_head(out: &mut Vec<u8>, parts: usize, is_in_room: bool) {
    let _ = write_array_len(out, 2 + u32::from(is_in_room));
    let _ = write_uint(out, VERSION.into());
    let _ = write_map_len(out, parts as u32);
}

/// Ends a stored object, after its parts.
pub(crate) fn write_tail(out: &mut Vec<u8>, is_in_room: bool) {
    if is_in_room {
        out.push(TRUE);
    }
}

/// Appends a part. This also updates `unknown`, so that its members follow their structs from commit to commit.
pub(crate) fn write_part(
    out: &mut Vec<u8>,
    descriptor: &TypeDescriptor,
    value: &dyn Fielded,
    unknown: &mut UnknownFields,
    parent: Option<SavedParent>,
    options: CodecOptions,
) -> Result<(), String> {
    let has_migrations = !descriptor.migrations.is_empty();
    let _ = write_str(out, descriptor.first_name());
    let own_fields = usize::from(has_migrations) + usize::from(parent.is_some());
    let _ = write_map_len(out, (descriptor.fields.len() + unknown.fields.len() + own_fields) as u32);
    for (index, field) in descriptor.fields.iter().enumerate() {
        let _ = write_str(out, field.first_name());
        let written = match unknown.members.get_mut(&index) {
            Some(members) => members.write(FieldCodec { descriptor, index, options }, value, out),
            None => value.encode_field(index, out, options),
        };
        written.map_err(|reason| format!("`{}.{}` cannot be saved: {reason}", descriptor.name, field.name))?;
    }
    for (name, bytes) in &unknown.fields {
        let _ = write_str(out, name);
        out.extend_from_slice(bytes);
    }
    if has_migrations {
        let _ = write_str(out, MIGRATIONS_FIELD);
        let _ = write_uint(out, descriptor.migrations.len() as u64);
    }
    if let Some(SavedParent { parent, lifetime, is_servers }) = parent {
        let _ = write_str(out, PARENT_FIELD);
        codec::encode_own(&(parent, lifetime == ChildLifetime::Parent, is_servers), out);
    }
    Ok(())
}

fn entries(map: &[u8]) -> Result<Vec<StoredField<'_>>, String> {
    let named = |(name, value)| Some((codec::decode(name, CodecOptions::default()).ok()?, Cow::Borrowed(value)));
    codec::entries(map).and_then(|entries| entries.map(named).collect()).ok_or_else(|| "it is damaged".into())
}

/// Returns the map of a stored object's parts, and whether the object was in a room.
fn split(bytes: &[u8]) -> Result<(&[u8], bool), String> {
    let whole = codec::elements(bytes).filter(|_| codec::value_len(bytes) == Some(bytes.len()));
    match whole.ok_or("it is damaged")?.collect::<Vec<_>>()[..] {
        [[VERSION], parts] => Ok((parts, false)),
        [[VERSION], parts, [TRUE]] => Ok((parts, true)),
        _ => Err(format!("it is not of version {VERSION}, the one that this release reads")),
    }
}

/// Returns a stored object's parts as they are stored.
pub fn value(bytes: &[u8]) -> Result<Value, String> {
    split(bytes).map(|(parts, _)| Value(parts.to_vec()))
}

/// Says why this build cannot load a stored object, if it cannot.
pub fn check(bytes: &[u8]) -> Result<(), String> {
    read(bytes, CodecOptions::default().of_any_size()).map(drop)
}

/// Decodes one part of a stored object, and migrates it. Returns `None` if the object has no part of that type.
pub fn part<T: Remote>(bytes: &[u8]) -> Result<Option<T>, String> {
    let descriptor = T::descriptor();
    let is_wanted = |name: &str| descriptor.name == name || descriptor.aliases.contains(&name);
    let Some((name, fields)) = entries(split(bytes)?.0)?.into_iter().find(|(name, _)| is_wanted(name)) else {
        return Ok(None);
    };
    let value: Box<dyn Any> = read_part(&name, &fields, CodecOptions::default().of_any_size())?.value;
    value.downcast().map(|value| Some(*value)).map_err(|_| format!("this build has two types named `{name}`"))
}

/// Decodes a stored object, and migrates it.
pub(crate) fn read(bytes: &[u8], options: CodecOptions) -> Result<SavedObject, String> {
    let (parts, is_in_room) = split(bytes)?;
    let parts: Vec<SavedPart> = entries(parts)?
        .into_iter()
        .map(|(name, fields)| read_part(&name, &fields, options))
        .collect::<Result<_, _>>()?;
    let is_duplicate =
        |index: usize| parts[..index].iter().any(|other| std::ptr::eq(other.descriptor, parts[index].descriptor));
    if parts.is_empty() || (0..parts.len()).any(is_duplicate) {
        return Err("it is damaged".into());
    }
    if !parts.iter().any(|part| part.descriptor.durable) {
        return Err(format!("`{}` is no longer marked `durable`", parts[0].descriptor.name));
    }
    Ok(SavedObject { parent: parts.iter().find_map(|part| part.parent), parts, is_in_room })
}

/// Removes the link to the parent from a part's fields, and returns it.
fn take_parent(fields: &mut Vec<StoredField<'_>>) -> Result<Option<SavedParent>, String> {
    let Some(position) = fields.iter().position(|(name, _)| name == PARENT_FIELD) else { return Ok(None) };
    let (parent, is_bound, is_servers) = codec::decode(&fields.remove(position).1, CodecOptions::default())
        .map_err(|reason| format!("`{PARENT_FIELD}` is not an id and two booleans: {reason}"))?;
    let lifetime = if is_bound { ChildLifetime::Parent } else { ChildLifetime::Own };
    Ok(Some(SavedParent { parent, lifetime, is_servers }))
}

fn find_type(name: &str) -> Option<&'static TypeDescriptor> {
    let mut types = registry().types.iter().map(|entry| entry.descriptor);
    types.find(|descriptor| descriptor.name == name || descriptor.aliases.contains(&name))
}

fn read_part(name: &str, fields: &[u8], options: CodecOptions) -> Result<SavedPart, String> {
    let descriptor = find_type(name)
        .ok_or_else(|| format!("this build has no type `{name}`; a renamed one needs `alias = \"{name}\"`"))?;
    let mut fields = entries(fields)?;
    let parent = take_parent(&mut fields)?;
    let is_migrated = migrations::run(descriptor, &mut fields, options)?;
    let mut part = SavedPart {
        descriptor,
        value: (descriptor.new)(),
        unknown_fields: UnknownFields::default(),
        is_migrated,
        parent,
    };
    for (name, bytes) in fields {
        match descriptor.find_field(&name) {
            Some(index) => part.read_field(index, &bytes, options).map_err(|reason| {
                format!("`{}.{name}` is not a `{}`: {reason}", descriptor.name, descriptor.fields[index].type_name)
            })?,
            None => part.unknown_fields.fields.push((name, bytes.into_owned())),
        }
    }
    Ok(part)
}

impl SavedPart {
    fn read_field(&mut self, index: usize, bytes: &[u8], options: CodecOptions) -> Result<(), Reason> {
        // Most fields are read to the last byte, and then there is nothing to search for.
        if self.value.decode_field(index, bytes, options.reading_everything()).is_ok() {
            return Ok(());
        }
        self.value.decode_field(index, bytes, options)?;
        let field = FieldCodec { descriptor: self.descriptor, index, options };
        if let Some(members) = member_search::find(field, &*self.value, bytes) {
            self.unknown_fields.members.insert(index, members);
        }
        Ok(())
    }
}
