//! The stored form of a durable object. It uses names, so a build that has added or reordered fields can still read it.
//!
//! The form is the MessagePack array `[1, {type: {field: value}}]`, with a third item `true` if the object is in a
//! room. Types and fields are stored under their first name, which the builds before and after a rename both know.

use rmp::encode::{write_array_len, write_map_len, write_str, write_uint};

use crate::{
    codec::{self, CodecOptions},
    schema::{Fielded, TypeDescriptor, registry},
    types::Result,
};

const VERSION: u8 = 1;
const TRUE: u8 = 0xc3;

/// Stored fields that this build does not have. They are saved again unchanged, for the builds that have them.
pub(crate) type UnknownFields = Vec<(String, Vec<u8>)>;

pub(crate) struct SavedPart {
    pub(crate) descriptor: &'static TypeDescriptor,
    pub(crate) value: Box<dyn Fielded>,
    pub(crate) unknown_fields: UnknownFields,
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

pub(crate) fn write_part(
    out: &mut Vec<u8>,
    descriptor: &TypeDescriptor,
    value: &dyn Fielded,
    unknown_fields: &[(String, Vec<u8>)],
    options: CodecOptions,
) -> Result<(), String> {
    let _ = write_str(out, descriptor.first_name());
    let _ = write_map_len(out, (descriptor.fields.len() + unknown_fields.len()) as u32);
    for (index, field) in descriptor.fields.iter().enumerate() {
        let _ = write_str(out, field.aliases.first().unwrap_or(&field.name));
        let failed = |reason| format!("`{}.{}` cannot be saved: {reason}", descriptor.name, field.name);
        value.encode_field(index, out, options).map_err(failed)?;
    }
    for (name, bytes) in unknown_fields {
        let _ = write_str(out, name);
        out.extend_from_slice(bytes);
    }
    Ok(())
}

fn entries(map: &[u8]) -> Result<Vec<(String, &[u8])>, String> {
    let named = |(name, value)| Some((codec::decode(name, CodecOptions::default()).ok()?, value));
    codec::entries(map).and_then(|entries| entries.map(named).collect()).ok_or_else(|| "it is damaged".into())
}

/// Decodes a stored object. Returns its parts, and whether it was in a room.
pub(crate) fn read(bytes: &[u8], options: CodecOptions) -> Result<(Vec<SavedPart>, bool), String> {
    let whole = codec::elements(bytes).filter(|_| codec::value_len(bytes) == Some(bytes.len()));
    let (parts, is_in_room) = match whole.ok_or("it is damaged")?.collect::<Vec<_>>()[..] {
        [[VERSION], parts] => (entries(parts)?, false),
        [[VERSION], parts, [TRUE]] => (entries(parts)?, true),
        _ => return Err(format!("it is not of version {VERSION}, the one that this release reads")),
    };
    let parts: Vec<SavedPart> =
        parts.into_iter().map(|(name, fields)| read_part(&name, fields, options)).collect::<Result<_, _>>()?;
    let is_duplicate =
        |index: usize| parts[..index].iter().any(|other| std::ptr::eq(other.descriptor, parts[index].descriptor));
    if parts.is_empty() || (0..parts.len()).any(is_duplicate) {
        return Err("it is damaged".into());
    }
    if !parts.iter().any(|part| part.descriptor.durable) {
        return Err(format!("`{}` is no longer marked `durable`", parts[0].descriptor.name));
    }
    Ok((parts, is_in_room))
}

fn read_part(name: &str, fields: &[u8], options: CodecOptions) -> Result<SavedPart, String> {
    let mut types = registry().types.iter().map(|entry| entry.descriptor);
    let descriptor = types.find(|descriptor| descriptor.name == name || descriptor.aliases.contains(&name));
    let descriptor = descriptor
        .ok_or_else(|| format!("this build has no type `{name}`; a renamed one needs `alias = \"{name}\"`"))?;
    let mut part = SavedPart { descriptor, value: (descriptor.new)(), unknown_fields: Vec::new() };
    for (name, bytes) in entries(fields)? {
        match descriptor.fields.iter().position(|field| field.name == name || field.aliases.contains(&name.as_str())) {
            Some(index) => part.value.decode_field(index, bytes, options).map_err(|reason| {
                format!("`{}.{name}` is not a `{}`: {reason}", descriptor.name, descriptor.fields[index].type_name)
            })?,
            None => part.unknown_fields.push((name, bytes.to_vec())),
        }
    }
    Ok(part)
}
