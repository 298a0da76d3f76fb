//! Prepares a received value for printing.

use farcall::{AnyId, PeerId, Value};
use farcall_core::internal::inspect::{id_from_bits, id_to_bits};

use super::{Datum, Shape};
use crate::{
    output::Output,
    world::{World, peer_bits, peer_label},
};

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
        (info.name.clone(), self.value(Datum::decode(value), &Shape::from_type_name(&info.type_name)))
    }

    pub(crate) fn value(self, datum: Datum, shape: &Shape) -> Datum {
        match (datum, shape.present()) {
            (datum, Shape::Unknown) => datum,
            (Datum::Unsigned(bits), Shape::Object) => Datum::Text(self.object(id_from_bits(bits as u64))),
            (Datum::Unsigned(bits), Shape::Peer) => Datum::Text(self.peer_from_bits(bits as u64)),
            (Datum::List(items), _) => Datum::List(
                items.into_iter().enumerate().map(|(index, item)| self.value(item, shape.item(index))).collect(),
            ),
            (Datum::Map(entries), _) => {
                let entries = entries.into_iter().map(|(key, value)| {
                    let value =
                        self.value(value, shape.value(if let Datum::Text(key) = &key { Some(key) } else { None }));
                    (self.value(key, shape.key()), value)
                });
                Datum::Map(entries.collect())
            }
            (datum, _) => datum,
        }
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
