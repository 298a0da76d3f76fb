//! Turns what a person typed into a value.

use std::collections::BTreeMap;

use farcall_core::internal::inspect::id_to_bits;
use serde_json::value::RawValue;

use super::{Datum, Shape};
use crate::{
    failure::{Failure, Outcome},
    world::World,
};

/// Reads one argument. The word is JSON, or a bare word if `shape` makes its meaning clear.
pub(crate) fn read_word(word: &str, shape: &Shape, world: &World<'_>) -> Outcome<Datum> {
    let is_json = || serde_json::from_str::<&RawValue>(word).is_ok();
    match shape {
        Shape::Option(_) if word == "null" => Ok(Datum::Null),
        Shape::Option(inner) => read_word(word, inner, world),
        Shape::Text if !(word.starts_with('"') && is_json()) => Ok(Datum::text(word)),
        _ if word.trim_start().starts_with(['"', '[', '{']) => read(word, shape, Some(world)),
        // A type that is unknown here may be an alias of an id type.
        Shape::Unknown => match world.bits_of_label(word) {
            Some(bits) => Ok(Datum::Unsigned(bits.into())),
            None if is_json() => read(word, shape, Some(world)),
            None => Ok(Datum::text(word)),
        },
        _ => scalar(word, shape, world),
    }
}

/// Reads JSON whose type is not known. An error never quotes the text, because it may be a secret.
pub(crate) fn read_json(json: &str) -> Outcome<Datum> {
    read(json, &Shape::Unknown, None)
}

fn read(json: &str, shape: &Shape, world: Option<&World<'_>>) -> Outcome<Datum> {
    // This checks the syntax, and also limits the nesting.
    parse::<serde_json::Value>(json)?;
    read_valid(json.trim(), shape, world)
}

fn parse<'a, T: serde::Deserialize<'a>>(json: &'a str) -> Outcome<T> {
    serde_json::from_str(json).map_err(|error| Failure::usage(format_args!("it is not JSON: {error}")))
}

/// Reads JSON that is known to be valid. It recurses over the raw text, because serde_json would round an integer of
/// more than 64 bits.
fn read_valid(json: &str, shape: &Shape, world: Option<&World<'_>>) -> Outcome<Datum> {
    let typed = world.filter(|_| *shape.present() != Shape::Unknown);
    match (json.as_bytes().first(), shape.present(), typed) {
        (Some(b'n'), ..) => Ok(Datum::Null),
        (Some(b'['), Shape::List(_) | Shape::Tuple(_) | Shape::Unknown, _) => {
            let items = parse::<Vec<&RawValue>>(json)?.into_iter().enumerate();
            let items = items.map(|(index, item)| read_valid(item.get(), shape.item(index), world));
            items.collect::<Outcome<_>>().map(Datum::List)
        }
        (Some(b'{'), Shape::Map(_) | Shape::Result(_) | Shape::Unknown, _) => {
            let entries = parse::<BTreeMap<String, &RawValue>>(json)?.into_iter().map(|(key, value)| {
                let value = read_valid(value.get(), shape.value(Some(&key)), world)?;
                match (shape.key(), world) {
                    (Shape::Text, _) | (_, None) => Ok((Datum::Text(key), value)),
                    (shape, Some(world)) => Ok((read_word(&key, shape, world)?, value)),
                }
            });
            entries.collect::<Outcome<_>>().map(Datum::Map)
        }
        (Some(b'"'), shape, Some(world)) => scalar(&parse::<String>(json)?, shape, world),
        (Some(b'"'), ..) => parse(json).map(Datum::Text),
        (_, Shape::Text, _) => Err(expected("a string", json)),
        (_, shape, Some(world)) => scalar(json, shape, world),
        _ => integer(json).or_else(|| json.parse().ok().map(Datum::F64)).map_or_else(|| parse(json), Ok),
    }
}

fn scalar(word: &str, shape: &Shape, world: &World<'_>) -> Outcome<Datum> {
    let (read, wanted) = match shape {
        Shape::Text | Shape::Unknown => return Ok(Datum::text(word)),
        Shape::Object => return Ok(Datum::Unsigned(id_to_bits(world.id_argument(word)?).into())),
        Shape::Option(inner) => return scalar(word, inner, world),
        Shape::Peer => (world.peer_argument(word).map(|bits| Datum::Unsigned(bits.into())), "peer#N, `me` or `server`"),
        Shape::Bool => (word.parse().ok().map(Datum::Bool), "true or false"),
        Shape::Integer => (integer(word), "a whole number"),
        Shape::Float => (word.parse().ok().map(Datum::F64), "a number"),
        Shape::List(_) | Shape::Tuple(_) => (None, "a JSON array"),
        Shape::Map(_) | Shape::Result(_) => (None, "a JSON object"),
    };
    read.ok_or_else(|| expected(wanted, word))
}

fn integer(word: &str) -> Option<Datum> {
    word.parse().map(Datum::Unsigned).or_else(|_| word.parse().map(Datum::Signed)).ok()
}

fn expected(wanted: &str, found: &str) -> Failure {
    Failure::usage(format_args!("expected {wanted}, not `{found}`"))
}
