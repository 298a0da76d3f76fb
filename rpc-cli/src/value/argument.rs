//! Reads an argument by its shape, so that a mistake is found before the call is sent.
//!
//! Where the shape is `Any`, `read.rs` takes over, and works from the name of the Rust type.

use std::collections::BTreeMap;

use farcall::ArgInfo;
use farcall_core::internal::inspect::{Aliased, Member, Shape, Variant};
use serde_json::value::RawValue;

use super::{
    Datum, TypeHint,
    read::{expected, is_json, parse, read_valid, read_word, scalar},
};
use crate::{
    failure::{Failure, Outcome},
    shapes::{AsRust, IntegerRange, present},
    world::World,
};

pub(crate) fn read_argument(word: &str, arg: &ArgInfo, world: &World<'_>) -> Outcome<Datum> {
    let mut reader = Reader { world, path: arg.name.clone() };
    let value = reader.word(word, &arg.shape, &TypeHint::from_type_name(&arg.type_name));
    value.map_err(|why| Failure { message: format!("the argument `{}`: {}", reader.path, why.message), ..why })
}

struct Reader<'a> {
    world: &'a World<'a>,
    /// Where the value that is being read is, such as `order.stops[2]`. A failure leaves it as it is.
    path: String,
}

impl<'a> Reader<'a> {
    fn present(&self, shape: &'a Shape) -> &'a Shape {
        present(shape, &self.world.schema().shapes)
    }

    fn inside<T>(&mut self, step: &str, read: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        let len = self.path.len();
        self.path.push_str(step);
        let value = read(self)?;
        self.path.truncate(len);
        Ok(value)
    }

    /// Reads a whole argument or a map's key. Either may be a bare word.
    fn word(&mut self, word: &str, shape: &'a Shape, hint: &TypeHint) -> Outcome<Datum> {
        match self.present(shape) {
            Shape::Any => read_word(word, hint, self.world),
            _ if word.trim() == "null" && is_nullable(shape) => Ok(Datum::Null),
            text @ (Shape::String | Shape::Char) if !(word.trim_start().starts_with('"') && is_json(word)) => {
                self.bare(word, text, hint)
            }
            // Spaces before the quote are part of the text, if the type's name says that it is text.
            Shape::String if *hint.present() == TypeHint::Text => read_word(word, hint, self.world),
            _ if word.trim_start().starts_with(['"', '[', '{']) => {
                // This checks the syntax, and also limits the nesting.
                parse::<serde_json::Value>(word)?;
                self.json(word.trim(), shape, hint)
            }
            // A game may keep an id in a number of its own.
            number if *hint.present() == TypeHint::Unknown && IntegerRange::of(number).is_some() => {
                match self.world.bits_of_label(word) {
                    Some(bits) => check(Datum::Unsigned(bits.into()), number),
                    None => self.bare(word.trim(), number, hint),
                }
            }
            other => self.bare(word, other, hint),
        }
    }

    /// Reads JSON that is known to be valid.
    fn json(&mut self, json: &str, shape: &'a Shape, hint: &TypeHint) -> Outcome<Datum> {
        match (json.as_bytes().first(), self.present(shape)) {
            (_, Shape::Any) => read_valid(json, hint, Some(self.world)),
            (Some(b'n'), _) if is_nullable(shape) => Ok(Datum::Null),
            (Some(b'['), Shape::List(item)) => self.items(json, None, |_| item, hint),
            (Some(b'['), Shape::Bytes) => self.items(json, None, |_| &Shape::U8, hint),
            (Some(b'['), Shape::Array(item, len)) => self.items(json, Some(*len), |_| item, hint),
            (Some(b'['), Shape::Tuple(items)) => self.items(json, Some(items.len()), |index| &items[index], hint),
            (Some(b'{'), Shape::Map(key, value)) => self.map(json, key, value, hint),
            (Some(b'{'), Shape::Struct(members)) => self.members(json, members),
            (Some(b'{'), Shape::Enum(variants)) => self.variant(json, variants, hint),
            (Some(b'"'), shape) => self.text(&parse::<String>(json)?, shape, hint),
            (Some(b'n' | b'[' | b'{'), shape)
            | (_, shape @ (Shape::String | Shape::Char | Shape::Bytes | Shape::Enum(_))) => Err(mismatch(shape, json)),
            (_, shape) => self.bare(json, shape, hint),
        }
    }

    /// Reads a value that has no quotes.
    fn bare(&self, word: &str, shape: &Shape, hint: &TypeHint) -> Outcome<Datum> {
        match (shape, hint.present(), word.parse()) {
            // `--json` prints an id inside a game's own type as a bare number, so such a number is sent as it is.
            (Shape::Id | Shape::Peer, TypeHint::Unknown, Ok(bits)) => check(Datum::Unsigned(bits), shape),
            _ => self.text(word, shape, hint),
        }
    }

    /// Reads a value that has no parts.
    fn text(&self, text: &str, shape: &Shape, hint: &TypeHint) -> Outcome<Datum> {
        let kind = match shape {
            Shape::Enum(variants) => return unit_variant(text, variants),
            Shape::String | Shape::Char | Shape::Bytes => &TypeHint::Text,
            Shape::Bool => &TypeHint::Bool,
            Shape::F32 | Shape::F64 => &TypeHint::Float,
            Shape::Id => &TypeHint::Object,
            Shape::Peer => &TypeHint::Peer,
            _ if IntegerRange::of(shape).is_none() => return Err(mismatch(shape, text)),
            _ if matches!(hint.present(), TypeHint::Object | TypeHint::Peer) => hint,
            _ => &TypeHint::Integer,
        };
        check(scalar(text, kind, self.world)?, shape)
    }

    fn items(
        &mut self,
        json: &str,
        len: Option<usize>,
        shape_at: impl Fn(usize) -> &'a Shape,
        hint: &TypeHint,
    ) -> Outcome<Datum> {
        let items: Vec<&RawValue> = parse(json)?;
        if let Some(len) = len.filter(|&len| len != items.len()) {
            return Err(Failure::usage(format_args!("expected an array of length {len}, not {}", items.len())));
        }
        let items = items.into_iter().enumerate().map(|(index, item)| {
            self.inside(&format!("[{index}]"), |reader| reader.json(item.get(), shape_at(index), hint.item(index)))
        });
        items.collect::<Outcome<_>>().map(Datum::List)
    }

    fn map(&mut self, json: &str, keys: &'a Shape, values: &'a Shape, hint: &TypeHint) -> Outcome<Datum> {
        let entries = entries(json)?.into_iter().map(|(word, value)| {
            self.inside(&format!("[{word}]"), |reader| {
                let key = match hint.key() {
                    TypeHint::Text => check(Datum::text(&word), keys)?,
                    key_hint => reader.word(&word, keys, key_hint)?,
                };
                Ok((key, reader.json(value.get(), values, hint.value(None))?))
            })
        });
        entries.collect::<Outcome<_>>().map(Datum::Map)
    }

    /// A missing member is left to the server, because it may have a serde default.
    fn members(&mut self, json: &str, members: &'a [Member]) -> Outcome<Datum> {
        let entries = entries(json)?.into_iter().map(|(name, value)| {
            let Some(member) = members.iter().find(|member| member.names().any(|known| known == name)) else {
                let unknown = || Failure::unknown("member", &name, members.iter().map(|member| member.name.as_str()));
                return self.by_position(&name, members.len(), value).ok_or_else(unknown)?;
            };
            let read = |reader: &mut Self| reader.json(value.get(), &member.shape, &TypeHint::Unknown);
            Ok((Datum::text(&member.name), self.inside(&format!(".{name}"), read)?))
        });
        entries.collect::<Outcome<_>>().map(Datum::Map)
    }

    fn variant(&mut self, json: &str, variants: &'a [Variant], hint: &TypeHint) -> Outcome<Datum> {
        let Ok([(name, value)]) = <[_; 1]>::try_from(Vec::from_iter(entries(json)?)) else {
            return Err(expected("an object whose only key is a variant", json));
        };
        let entry = match find_variant(&name, variants).map(|variant| &variant.shape) {
            Err(unknown) => self.by_position(&name, variants.len(), value).ok_or(unknown)??,
            Ok(None) if value.get() == "null" => (Datum::Text(name), Datum::Null),
            Ok(None) => {
                return Err(Failure::usage(format_args!("the variant `{name}` has no content; write \"{name}\"")));
            }
            Ok(Some(shape)) => {
                let read = |reader: &mut Self| reader.json(value.get(), shape, hint.value(Some(&name)));
                (Datum::text(&name), self.inside(&format!(".{name}"), read)?)
            }
        };
        Ok(Datum::Map(vec![entry]))
    }

    /// serde also takes a position in place of a name. The value is not checked, because aliases may shift positions.
    fn by_position(&self, key: &str, count: usize, value: &RawValue) -> Option<Outcome<(Datum, Datum)>> {
        let position = key.parse().ok().filter(|&position| position < count)?;
        Some(read_valid(value.get(), &TypeHint::Unknown, Some(self.world)).map(|value| (Datum::count(position), value)))
    }
}

fn entries(json: &str) -> Outcome<BTreeMap<String, &RawValue>> {
    parse(json)
}

fn is_nullable(shape: &Shape) -> bool {
    matches!(shape, Shape::Option(_) | Shape::Unit)
}

fn find_variant<'a>(name: &str, variants: &'a [Variant]) -> Outcome<&'a Variant> {
    let unknown = || Failure::unknown("variant", name, variants.iter().map(|variant| variant.name.as_str()));
    variants.iter().find(|variant| variant.name == name).ok_or_else(unknown)
}

fn unit_variant(name: &str, variants: &[Variant]) -> Outcome<Datum> {
    let variant = find_variant(name, variants)?;
    if variant.shape.is_some() {
        let declared = AsRust(variant);
        return Err(Failure::usage(format_args!("the variant `{declared}` needs content; write {{\"{name}\": ..}}")));
    }
    Ok(Datum::text(name))
}

/// Fails if a value of the right kind is too large or too small for its type.
fn check(value: Datum, shape: &Shape) -> Outcome<Datum> {
    let out_of_range = |IntegerRange { min, max }| {
        Failure::usage(format_args!("{value} is out of range for `{}`, which holds {min} to {max}", AsRust(shape)))
    };
    match (&value, IntegerRange::of(shape)) {
        (Datum::Unsigned(number), Some(range)) if *number > range.max => Err(out_of_range(range)),
        (Datum::Signed(number), Some(range)) if *number < range.min => Err(out_of_range(range)),
        (Datum::Text(text), _) if *shape == Shape::Char && text.chars().count() != 1 => Err(mismatch(shape, text)),
        _ => Ok(value),
    }
}

fn mismatch(shape: &Shape, found: &str) -> Failure {
    let wanted = match shape {
        Shape::Unit => "null",
        Shape::Bool => "true or false",
        Shape::F32 | Shape::F64 => "a number",
        Shape::Char => "one character",
        Shape::String => "a string",
        Shape::Id => "an object's id",
        Shape::Peer => "peer#N, `me` or `server`",
        Shape::Bytes | Shape::List(_) | Shape::Array(..) | Shape::Tuple(_) => "a JSON array",
        Shape::Map(..) | Shape::Struct(_) => "a JSON object",
        Shape::Enum(_) => "a variant",
        _ => "a whole number",
    };
    expected(wanted, found)
}
