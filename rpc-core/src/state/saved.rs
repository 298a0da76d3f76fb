//! A durable object as it is stored: by name, so that it opens in a build that has added or reordered things.
//!
//! It is the MessagePack array `[1, {type: {field: value}}]`, with a further `true` if it is in a room.
//! Types and fields go by the first name that they had, which the builds before and after a rename both know.

use rmp::encode::{write_array_len, write_map_len, write_str, write_uint};

use crate::{
    reflection::{
        descriptor::{Fielded, TypeDescriptor},
        registry::registry,
    },
    vocabulary::codec::{self, Rules},
};

const VERSION: u8 = 1;
const TRUE: u8 = 0xc3;

/// Stored fields that this build does not have. They are written back, for the build that does.
pub(crate) type Leftovers = Vec<(String, Vec<u8>)>;

pub(crate) struct SavedPart {
    pub(crate) of: &'static TypeDescriptor,
    pub(crate) value: Box<dyn Fielded>,
    pub(crate) leftovers: Leftovers,
}

/// Begins an object. Writing to a `Vec` cannot fail.
pub(crate) fn write_head(out: &mut Vec<u8>, parts: usize, is_in_room: bool) {
    let _ = (write_array_len(out, 2 + u32::from(is_in_room)), write_uint(out, VERSION.into()));
    let _ = write_map_len(out, parts as u32);
}

pub(crate) fn write_tail(out: &mut Vec<u8>, is_in_room: bool) {
    out.extend(is_in_room.then_some(TRUE));
}

pub(crate) fn write_part(
    out: &mut Vec<u8>,
    of: &TypeDescriptor,
    value: &dyn Fielded,
    leftovers: &[(String, Vec<u8>)],
    rules: Rules,
) -> Result<(), String> {
    let _ = (write_str(out, of.first_name()), write_map_len(out, (of.fields.len() + leftovers.len()) as u32));
    for (index, field) in of.fields.iter().enumerate() {
        let _ = write_str(out, field.aliases.first().unwrap_or(&field.name));
        let failed = |reason| format!("`{}.{}` cannot be saved: {reason}", of.name, field.name);
        value.encode_field(index, out, rules).map_err(failed)?;
    }
    for (name, bytes) in leftovers {
        let _ = write_str(out, name);
        out.extend_from_slice(bytes);
    }
    Ok(())
}

fn entries(map: &[u8]) -> Result<Vec<(String, &[u8])>, String> {
    let named = |(name, value)| Some((codec::decode(name, Rules::default()).ok()?, value));
    codec::entries(map).and_then(|entries| entries.map(named).collect()).ok_or_else(|| "it is damaged".into())
}

/// The parts, and whether it was in a room.
pub(crate) fn read(bytes: &[u8], rules: Rules) -> Result<(Vec<SavedPart>, bool), String> {
    let whole = codec::elements(bytes).filter(|_| codec::value_len(bytes) == Some(bytes.len()));
    let (parts, is_in_room) = match whole.ok_or("it is damaged")?.collect::<Vec<_>>()[..] {
        [[VERSION], parts] => (entries(parts)?, false),
        [[VERSION], parts, [TRUE]] => (entries(parts)?, true),
        _ => return Err(format!("it is not of version {VERSION}, the one that this release reads")),
    };
    let parts: Vec<SavedPart> =
        parts.into_iter().map(|(name, fields)| read_part(&name, fields, rules)).collect::<Result<_, _>>()?;
    let is_twice = |at: usize| parts[..at].iter().any(|other| std::ptr::eq(other.of, parts[at].of));
    if parts.is_empty() || (0..parts.len()).any(is_twice) {
        return Err("it is damaged".into());
    }
    if !parts.iter().any(|part| part.of.durable) {
        return Err(format!("`{}` is no longer marked `durable`", parts[0].of.name));
    }
    Ok((parts, is_in_room))
}

fn read_part(name: &str, fields: &[u8], rules: Rules) -> Result<SavedPart, String> {
    let mut types = registry().types.iter().map(|entry| entry.descriptor);
    let of = types.find(|of| of.name == name || of.aliases.contains(&name));
    let of = of.ok_or_else(|| format!("this build has no type `{name}`; a renamed one needs `alias = \"{name}\"`"))?;
    let mut part = SavedPart { of, value: (of.new)(), leftovers: Vec::new() };
    for (name, bytes) in entries(fields)? {
        match of.fields.iter().position(|field| field.name == name || field.aliases.contains(&name.as_str())) {
            Some(index) => part.value.decode_field(index, bytes, rules).map_err(|reason| {
                format!("`{}.{name}` is not a `{}`: {reason}", of.name, of.fields[index].type_name)
            })?,
            None => part.leftovers.push((name, bytes.to_vec())),
        }
    }
    Ok(part)
}
