//! Turns what a person typed into a value, without a shape.

use std::collections::BTreeMap;

use farcall_core::internal::inspect::id_to_bits;
use serde_json::value::RawValue;

use super::{Datum, TypeHint};
use crate::{
    failure::{Failure, Outcome},
    world::World,
};

/// Reads one argument. The word is JSON, or a bare word if `hint` makes its meaning clear.
pub(super) fn read_word(word: &str, hint: &TypeHint, world: &World<'_>) -> Outcome<Datum> {
    match hint {
        TypeHint::Option(_) if word == "null" => Ok(Datum::Null),
        TypeHint::Option(inner) => read_word(word, inner, world),
        TypeHint::Text if !(word.starts_with('"') && is_json(word)) => Ok(Datum::text(word)),
        _ if word.trim_start().starts_with(['"', '[', '{']) => read(word, hint, Some(world)),
        // A type that is unknown here may be an alias of an id type.
        TypeHint::Unknown => match world.bits_of_label(word) {
            Some(bits) => Ok(Datum::Unsigned(bits.into())),
            None if is_json(word) => read(word, hint, Some(world)),
            None => Ok(Datum::text(word)),
        },
        _ => scalar(word, hint, world),
    }
}

/// Reads JSON whose type is not known. An error never quotes the text, because it may be a secret.
pub(crate) fn read_json(json: &str) -> Outcome<Datum> {
    read(json, &TypeHint::Unknown, None)
}

fn read(json: &str, hint: &TypeHint, world: Option<&World<'_>>) -> Outcome<Datum> {
    // This checks the syntax, and also limits the nesting.
    parse::<serde_json::Value>(json)?;
    read_valid(json.trim(), hint, world)
}

pub(super) fn is_json(word: &str) -> bool {
    serde_json::from_str::<&RawValue>(word).is_ok()
}

pub(super) fn parse<'a, T: serde::Deserialize<'a>>(json: &'a str) -> Outcome<T> {
    serde_json::from_str(json).map_err(|error| Failure::usage(format_args!("it is not JSON: {error}")))
}

/// Reads JSON that is known to be valid. It recurses over the raw text, because serde_json would round an integer of
/// more than 64 bits.
pub(super) fn read_valid(json: &str, hint: &TypeHint, world: Option<&World<'_>>) -> Outcome<Datum> {
    let typed = world.filter(|_| *hint.present() != TypeHint::Unknown);
    match (json.as_bytes().first(), hint.present(), typed) {
        (Some(b'n'), ..) => Ok(Datum::Null),
        (Some(b'['), TypeHint::List(_) | TypeHint::Tuple(_) | TypeHint::Unknown, _) => {
            let items = parse::<Vec<&RawValue>>(json)?.into_iter().enumerate();
            let items = items.map(|(index, item)| read_valid(item.get(), hint.item(index), world));
            items.collect::<Outcome<_>>().map(Datum::List)
        }
        (Some(b'{'), TypeHint::Map(_) | TypeHint::Result(_) | TypeHint::Unknown, _) => {
            let entries = parse::<BTreeMap<String, &RawValue>>(json)?.into_iter().map(|(key, value)| {
                let value = read_valid(value.get(), hint.value(Some(&key)), world)?;
                match (hint.key(), world) {
                    (TypeHint::Text, _) | (_, None) => Ok((Datum::Text(key), value)),
                    (hint, Some(world)) => Ok((read_word(&key, hint, world)?, value)),
                }
            });
            entries.collect::<Outcome<_>>().map(Datum::Map)
        }
        (Some(b'"'), hint, Some(world)) => scalar(&parse::<String>(json)?, hint, world),
        (Some(b'"'), ..) => parse(json).map(Datum::Text),
        (_, TypeHint::Text, _) => Err(expected("a string", json)),
        (_, hint, Some(world)) => scalar(json, hint, world),
        _ => integer(json).or_else(|| json.parse().ok().map(Datum::F64)).map_or_else(|| parse(json), Ok),
    }
}

pub(super) fn scalar(word: &str, hint: &TypeHint, world: &World<'_>) -> Outcome<Datum> {
    let (read, wanted) = match hint {
        TypeHint::Text | TypeHint::Unknown => return Ok(Datum::text(word)),
        TypeHint::Object => return Ok(Datum::Unsigned(id_to_bits(world.id_argument(word)?).into())),
        TypeHint::Option(inner) => return scalar(word, inner, world),
        TypeHint::Peer => {
            (world.peer_argument(word).map(|bits| Datum::Unsigned(bits.into())), "peer#N, `me` or `server`")
        }
        TypeHint::Bool => (word.parse().ok().map(Datum::Bool), "true or false"),
        TypeHint::Integer => (integer(word), "a whole number"),
        TypeHint::Float => (word.parse().ok().map(Datum::F64), "a number"),
        TypeHint::List(_) | TypeHint::Tuple(_) => (None, "a JSON array"),
        TypeHint::Map(_) | TypeHint::Result(_) => (None, "a JSON object"),
    };
    read.ok_or_else(|| expected(wanted, word))
}

fn integer(word: &str) -> Option<Datum> {
    word.parse().map(Datum::Unsigned).or_else(|_| word.parse().map(Datum::Signed)).ok()
}

pub(super) fn expected(wanted: &str, found: &str) -> Failure {
    Failure::usage(format_args!("expected {wanted}, not `{found}`"))
}
