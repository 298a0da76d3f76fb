//! A stored object as plain MessagePack. Whatever an edit does not touch keeps its exact value and its number format.

use farcall_core::internal::zone::saved;
use rmpv::Value;

use super::typed_value::{self, key_text};
use crate::failure::{Code, Failure, Outcome};

/// The MessagePack extension type of `Some(None)`. docs/protocol.md describes it.
const NESTED_OPTION: i8 = 1;

pub(super) struct Save {
    /// The map `{type: {field: value}}`.
    parts: Value,
    /// What follows the parts in the stored array.
    tail: Vec<Value>,
}

impl Save {
    pub(super) fn decode(mut bytes: &[u8]) -> Outcome<Self> {
        let failed = |why| Failure::new(Code::Failed, format_args!("the object cannot be edited, because {why}"));
        saved::value(bytes).map_err(failed)?;
        let items = rmpv::decode::read_value(&mut bytes).map_err(|error| failed(error.to_string()))?;
        let mut items = Vec::try_from(items).unwrap_or_default().into_iter().skip(1);
        Ok(Self { parts: items.next().unwrap_or(Value::Nil), tail: items.collect() })
    }

    pub(super) fn of_part(type_name: &str, fields: Value) -> Self {
        Self { parts: Value::Map(vec![(type_name.into(), fields)]), tail: Vec::new() }
    }

    pub(super) fn encode(self) -> Outcome<Vec<u8>> {
        let items = [saved::VERSION.into(), self.parts].into_iter().chain(self.tail).collect();
        let mut bytes = Vec::new();
        write(&mut bytes, &Value::Array(items)).map_err(|error| Failure::new(Code::Failed, error))?;
        Ok(bytes)
    }

    pub(super) fn type_names(&self) -> impl Iterator<Item = &str> {
        self.parts.as_map().into_iter().flatten().filter_map(|(name, _)| name.as_str())
    }

    pub(super) fn part(&self, type_name: &str) -> Option<&Value> {
        Some(&self.parts[type_name]).filter(|fields| fields.is_map())
    }

    /// Sets the value at a path such as `Hero.skills.sword`. Unless `is_forced`, the path must exist, and the new value
    /// must be of the same kind as the old one.
    pub(super) fn set(&mut self, path: &str, word: &str, is_forced: bool) -> Outcome {
        let mut place = &mut self.parts;
        for step in path.split('.') {
            place = step_into(place, step, is_forced).map_err(|failure| at(path, failure))?;
        }
        *place = typed_value::read(word, place, is_forced).map_err(|failure| at(path, failure))?;
        Ok(())
    }
}

/// Encodes a value as rmpv does, but for a nested option, which a zone reads only in the form `ext 8`.
fn write(out: &mut Vec<u8>, value: &Value) -> Result<(), rmpv::encode::Error> {
    match value {
        Value::Array(items) => {
            rmp::encode::write_array_len(out, items.len() as u32)?;
            items.iter().try_for_each(|item| write(out, item))
        }
        Value::Map(entries) => {
            rmp::encode::write_map_len(out, entries.len() as u32)?;
            entries.iter().try_for_each(|(key, item)| write(out, key).and_then(|()| write(out, item)))
        }
        Value::Ext(NESTED_OPTION, data) => {
            out.extend([rmp::Marker::Ext8.to_u8(), data.len() as u8, NESTED_OPTION.cast_unsigned()]);
            out.extend(data);
            Ok(())
        }
        scalar => rmpv::encode::write_value(out, scalar),
    }
}

fn at(path: &str, failure: Failure) -> Failure {
    Failure { message: format!("`{path}`: {}", failure.message), ..failure }
}

fn step_into<'a>(value: &'a mut Value, step: &str, is_forced: bool) -> Outcome<&'a mut Value> {
    if is_forced && value.is_nil() {
        *value = Value::Map(Vec::new());
    }
    match value {
        Value::Map(entries) => {
            let names: Vec<String> = entries.iter().map(|(key, _)| key_text(key)).collect();
            let index = match names.iter().position(|name| name == step) {
                Some(index) => index,
                None if is_forced => {
                    entries.push((typed_value::read_key(step, entries), Value::Nil));
                    names.len()
                }
                None => {
                    let unknown = Failure::unknown("saved name", step, names.iter().map(String::as_str));
                    return Err(unknown.hint("--force adds it"));
                }
            };
            Ok(&mut entries[index].1)
        }
        Value::Array(items) => {
            let missing = Failure::usage(format_args!("the list has {} items, and no item `{step}`", items.len()));
            step.parse().ok().and_then(|index: usize| items.get_mut(index)).ok_or(missing)
        }
        _ => Err(Failure::usage(format_args!("there is no `{step}` in that value; set the whole value"))),
    }
}
