//! Turns what an operator typed into a stored value. The command lacks the game's types, so the old value serves as the
//! guide: it says whether `0.1` is an `f32`, or `"7"` a number that is a map's key.

use std::collections::HashMap;

use rmpv::Value;
use serde_json::Value as Json;

use crate::failure::{Failure, Outcome};

/// Reads JSON, or a bare word as text. Unless `is_forced`, it refuses a value of another kind than `old`, because the game
/// could not load it.
pub(super) fn read(word: &str, old: &Value, is_forced: bool) -> Outcome<Value> {
    let json = match serde_json::from_str::<Json>(word) {
        Ok(json) if json.is_string() || !old.is_str() || is_forced => json,
        Err(error) if word.trim_start().starts_with(['"', '[', '{']) && !old.is_str() => {
            return Err(Failure::usage(format_args!("it is not JSON: {error}")));
        }
        _ => Json::String(word.into()),
    };
    convert(&json, old, is_forced)
}

pub(super) fn key_text(key: &Value) -> String {
    key.as_str().map_or_else(|| key.to_string(), String::from)
}

/// Reads a key for the map that has these entries.
pub(super) fn read_key(text: &str, entries: &[(Value, Value)]) -> Value {
    let number = text.parse::<u64>().map(Value::from).or_else(|_| text.parse::<i64>().map(Value::from));
    number.ok().filter(|_| entries.first().is_some_and(|(key, _)| key.is_number())).unwrap_or_else(|| text.into())
}

fn convert(json: &Json, old: &Value, is_forced: bool) -> Outcome<Value> {
    let value = match (json, old) {
        (Json::Null, _) => Value::Nil,
        (Json::Bool(value), _) => (*value).into(),
        (Json::String(text), _) => text.as_str().into(),
        (Json::Number(number), _) => convert_number(number, old)?,
        (Json::Array(items), Value::Binary(_)) if !is_forced => {
            let bytes = items.iter().map(|item| item.as_u64()?.try_into().ok()).collect::<Option<_>>();
            Value::Binary(bytes.ok_or_else(|| Failure::usage("expected a list of numbers from 0 to 255"))?)
        }
        (Json::Array(items), _) => {
            let old = old.as_array().map_or(&[][..], Vec::as_slice);
            let guide = |index: usize| old.get(index).or(old.last()).unwrap_or(&Value::Nil);
            let items = items.iter().enumerate().map(|(index, item)| convert(item, guide(index), is_forced));
            Value::Array(items.collect::<Outcome<_>>()?)
        }
        (Json::Object(members), _) => {
            let old = old.as_map().map_or(&[][..], Vec::as_slice);
            let by_name: HashMap<_, _> = old.iter().map(|(key, value)| (key_text(key), value)).collect();
            let entries = members.iter().map(|(name, member)| {
                let value = match by_name.get(name) {
                    Some(guide) => convert(member, guide, is_forced),
                    // In a map, the other values show the number format. In a struct, they may be of any kind.
                    None => convert(member, old.first().map_or(&Value::Nil, |(_, other)| other), true),
                };
                Ok((read_key(name, old), value?))
            });
            Value::Map(entries.collect::<Outcome<_>>()?)
        }
    };
    if is_forced || old.is_nil() || kind(&value) == kind(old) || (old.is_i64() && value.is_u64()) {
        return Ok(value);
    }
    let failure = Failure::usage(format_args!("the saved value is {}, and this one is {}", kind(old), kind(&value)));
    Err(failure.hint("if the game's type allows it, add --force"))
}

fn convert_number(number: &serde_json::Number, old: &Value) -> Outcome<Value> {
    let float = number.as_f64().unwrap_or_default();
    Ok(match (old, number.as_u64(), number.as_i64()) {
        (Value::F32(_), ..) if (float as f32).is_infinite() => {
            return Err(Failure::usage("it is too large for an f32"));
        }
        (Value::F32(_), ..) => Value::F32(float as f32),
        (Value::F64(_), ..) => Value::F64(float),
        (_, Some(whole), _) => whole.into(),
        (_, _, Some(whole)) => whole.into(),
        (Value::Integer(_), ..) if float.abs() >= 2_f64.powi(63) => {
            return Err(Failure::usage("it is too large for 64 bits"));
        }
        _ => Value::F64(float),
    })
}

fn kind(value: &Value) -> &'static str {
    match value {
        Value::Nil => "null",
        Value::Boolean(_) => "true or false",
        Value::Integer(whole) if whole.is_u64() => "a whole number",
        Value::Integer(_) => "a negative whole number",
        Value::F32(_) | Value::F64(_) => "a number with a fraction",
        Value::String(_) => "text",
        Value::Binary(_) | Value::Array(_) => "a list",
        Value::Map(_) => "a struct or a map",
        Value::Ext(..) => "a 128-bit number or a nested option",
    }
}
