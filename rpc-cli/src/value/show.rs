//! Prepares a received value for printing.

use farcall::{AnyId, PeerId, Value};
use farcall_core::internal::inspect::{Aliased, Shape, id_from_bits, id_to_bits};

use super::{Datum, TypeHint};
use crate::{
    output::Output,
    shapes::present,
    world::{World, peer_bits, peer_label},
};

/// How many names of a struct or an enum are searched for each key. Without a limit, a huge struct would take
/// quadratic time.
const MAX_SEARCHED_NAMES: usize = 1_024;

/// Formats ids and values. In text, an id is a label. In JSON, it is the bare number in quotes, because many
/// JSON readers would round a number of that size.
#[derive(Clone, Copy)]
pub(crate) struct ValueFormatter<'a> {
    pub(crate) world: &'a World<'a>,
    pub(crate) output: Output,
}

impl ValueFormatter<'_> {
    pub(crate) fn object(self, id: AnyId) -> String {
        if self.output.is_json { id_to_bits(id).to_string() } else { self.world.label(id) }
    }

    pub(crate) fn peer(self, peer: PeerId) -> String {
        self.peer_from_bits(peer_bits(peer))
    }

    fn peer_from_bits(self, bits: u64) -> String {
        if self.output.is_json && bits != 0 { bits.to_string() } else { peer_label(bits) }
    }

    /// Returns a field's name, and its value prepared for printing.
    pub(crate) fn field(self, type_index: usize, field: usize, value: &Value) -> (String, Datum) {
        let info = &self.world.types()[type_index].fields[field];
        (info.name.clone(), self.value(Datum::decode(value), &info.type_name, &info.shape))
    }

    pub(crate) fn value(self, datum: Datum, type_name: &str, shape: &Shape) -> Datum {
        let mut datum = self.by_hint(datum, &TypeHint::from_type_name(type_name));
        // Scripts rely on an id inside a game's own type being a bare number in JSON.
        if !self.output.is_json {
            self.label_by_shape(&mut datum, shape);
        }
        datum
    }

    /// Replaces ids and peers with their labels. It follows the value, so a cycle in the shapes does no harm.
    fn label_by_shape(self, datum: &mut Datum, shape: &Shape) {
        match (&mut *datum, present(shape, &self.world.schema().shapes)) {
            (Datum::Unsigned(bits), Shape::Id) => *datum = Datum::Text(self.object(id_from_bits(*bits as u64))),
            (Datum::Unsigned(bits), Shape::Peer) => *datum = Datum::Text(self.peer_from_bits(*bits as u64)),
            (Datum::List(items), Shape::List(shape) | Shape::Array(shape, _)) => {
                for item in items {
                    self.label_by_shape(item, shape);
                }
            }
            (Datum::List(items), Shape::Tuple(shapes)) => {
                for (item, shape) in items.iter_mut().zip(shapes) {
                    self.label_by_shape(item, shape);
                }
            }
            (Datum::Map(entries), Shape::Map(keys, values)) => {
                for (key, value) in entries {
                    self.label_by_shape(key, keys);
                    self.label_by_shape(value, values);
                }
            }
            (Datum::Map(entries), shape) => {
                for (key, value) in entries {
                    self.label_by_shape(value, shape_under(key, shape).unwrap_or(&Shape::Any));
                }
            }
            _ => {}
        }
    }

    /// Formats the ids and peers that the name of the Rust type reveals.
    fn by_hint(self, datum: Datum, hint: &TypeHint) -> Datum {
        match (datum, hint.present()) {
            (datum, TypeHint::Unknown) => datum,
            (Datum::Unsigned(bits), TypeHint::Object) => Datum::Text(self.object(id_from_bits(bits as u64))),
            (Datum::Unsigned(bits), TypeHint::Peer) => Datum::Text(self.peer_from_bits(bits as u64)),
            (Datum::List(items), _) => Datum::List(
                items.into_iter().enumerate().map(|(index, item)| self.by_hint(item, hint.item(index))).collect(),
            ),
            (Datum::Map(entries), _) => {
                let entries = entries.into_iter().map(|(key, value)| {
                    let value =
                        self.by_hint(value, hint.value(if let Datum::Text(key) = &key { Some(key) } else { None }));
                    (self.by_hint(key, hint.key()), value)
                });
                Datum::Map(entries.collect())
            }
            (datum, _) => datum,
        }
    }
}

/// Returns the shape of the member, or of the variant's content, that a key names.
fn shape_under<'a>(key: &Datum, shape: &'a Shape) -> Option<&'a Shape> {
    let Datum::Text(key) = key else { return None };
    match shape {
        Shape::Struct(members) => {
            let names = members.iter().flat_map(|member| member.names().map(|name| (name, &member.shape)));
            names.take(MAX_SEARCHED_NAMES).find(|(name, _)| name == key).map(|(_, shape)| shape)
        }
        Shape::Enum(variants) => {
            variants.iter().take(MAX_SEARCHED_NAMES).find(|variant| variant.name == *key)?.shape.as_ref()
        }
        _ => None,
    }
}

/// A list of values, each with its name.
pub(crate) struct NamedValues(pub(crate) Vec<(String, Datum)>);

impl NamedValues {
    pub(crate) fn into_json(self) -> Datum {
        Datum::Map(self.0.into_iter().map(|(name, value)| (Datum::Text(name), value)).collect())
    }

    /// Formats the values as `NAME=VALUE` words, which is the form that `call` accepts.
    pub(crate) fn to_text(&self) -> String {
        self.0.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(" ")
    }
}
