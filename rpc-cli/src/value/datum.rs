//! A dynamic type for any value that can cross the network. `serde_json::Value` would not do: it has no `f32`, no
//! 128-bit integer and no NaN, and its keys must be text.

use std::fmt;

use serde::{
    Deserialize, Deserializer, Serialize, Serializer,
    de::{MapAccess, SeqAccess, Visitor},
};

/// A value of any type. It serializes in its wire form, and its `Display` prints JSON.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Datum {
    Null,
    Bool(bool),
    Unsigned(u128),
    Signed(i128),
    F32(f32),
    F64(f64),
    Text(String),
    List(Vec<Self>),
    Map(Vec<(Self, Self)>),
}

impl Datum {
    pub(crate) fn text(text: impl fmt::Display) -> Self {
        Self::Text(text.to_string())
    }

    pub(crate) fn count(count: usize) -> Self {
        Self::Unsigned(count as u128)
    }

    pub(crate) fn record<'a>(entries: impl IntoIterator<Item = (&'a str, Self)>) -> Self {
        Self::Map(entries.into_iter().map(|(key, value)| (Self::text(key), value)).collect())
    }

    /// Decodes a value. An unreadable value becomes a record that holds the error, so that the other values can still
    /// be printed.
    pub(crate) fn decode(value: &farcall::Value) -> Self {
        value.decode().unwrap_or_else(|error| Self::record([("unreadable", Self::text(error))]))
    }

    /// Returns whether this is an enum variant that has this name and holds data.
    pub(crate) fn is_variant(&self, name: &str) -> bool {
        matches!(self, Self::Map(entries) if matches!(&entries[..], [(Self::Text(key), _)] if key == name))
    }
}

fn write_json(f: &mut fmt::Formatter<'_>, scalar: &impl Serialize) -> fmt::Result {
    f.write_str(&crate::output::escape_json(&serde_json::to_string(scalar).map_err(|_| fmt::Error)?))
}

impl fmt::Display for Datum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let comma = |index| if index == 0 { "" } else { "," };
        match self {
            Self::F32(number) if !number.is_finite() => write!(f, "\"{number}\""),
            Self::F64(number) if !number.is_finite() => write!(f, "\"{number}\""),
            Self::List(items) => {
                f.write_str("[")?;
                for (index, item) in items.iter().enumerate() {
                    write!(f, "{}{item}", comma(index))?;
                }
                f.write_str("]")
            }
            Self::Map(entries) => {
                f.write_str("{")?;
                for (index, (key, value)) in entries.iter().enumerate() {
                    write!(f, "{}{}:{value}", comma(index), Key(key))?;
                }
                f.write_str("}")
            }
            scalar => write_json(f, scalar),
        }
    }
}

/// Prints a map's key. A key that is not text is printed as its JSON, in quotes.
struct Key<'a>(&'a Datum);

impl fmt::Display for Key<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Datum::Text(_) => self.0.fmt(f),
            // Maps inside the key are printed as pairs. Each level of quoting doubles the backslashes, so keys inside
            // keys would otherwise grow exponentially.
            key => write_json(f, &as_pairs(key).to_string()),
        }
    }
}

/// Turns each map that has a key other than text into a list of pairs.
fn as_pairs(datum: &Datum) -> Datum {
    match datum {
        Datum::List(items) => Datum::List(items.iter().map(as_pairs).collect()),
        Datum::Map(entries) => {
            let pairs = entries.iter().map(|(key, value)| (as_pairs(key), as_pairs(value)));
            if entries.iter().all(|(key, _)| matches!(key, Datum::Text(_))) {
                Datum::Map(pairs.collect())
            } else {
                Datum::List(pairs.map(|(key, value)| Datum::List(vec![key, value])).collect())
            }
        }
        scalar => scalar.clone(),
    }
}

impl Serialize for Datum {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_unit(),
            Self::Bool(value) => value.serialize(serializer),
            Self::Unsigned(number) => number.serialize(serializer),
            Self::Signed(number) => number.serialize(serializer),
            Self::F32(number) => number.serialize(serializer),
            Self::F64(number) => number.serialize(serializer),
            Self::Text(text) => text.serialize(serializer),
            Self::List(items) => items.serialize(serializer),
            Self::Map(entries) => serializer.collect_map(entries.iter().map(|(key, value)| (key, value))),
        }
    }
}

impl<'de> Deserialize<'de> for Datum {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyValue)
    }
}

struct AnyValue;

macro_rules! scalars {
    ($($method:ident($kind:ty) => $variant:ident,)*) => {$(
        fn $method<E>(self, value: $kind) -> Result<Datum, E> {
            Ok(Datum::$variant(value.into()))
        }
    )*};
}

impl<'de> Visitor<'de> for AnyValue {
    type Value = Datum;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    scalars! {
        visit_bool(bool) => Bool, visit_str(&str) => Text, visit_f32(f32) => F32, visit_f64(f64) => F64,
        visit_u64(u64) => Unsigned, visit_u128(u128) => Unsigned, visit_i64(i64) => Signed, visit_i128(i128) => Signed,
    }

    fn visit_unit<E>(self) -> Result<Datum, E> {
        Ok(Datum::Null)
    }

    fn visit_some<D: Deserializer<'de>>(self, deserializer: D) -> Result<Datum, D::Error> {
        Datum::deserialize(deserializer)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Datum, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).collect::<Result<_, _>>().map(Datum::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Datum, A::Error> {
        std::iter::from_fn(|| entries.next_entry().transpose()).collect::<Result<_, _>>().map(Datum::Map)
    }
}
