//! Turns a value that arrived into one to print.

use farcall::{AnyId, PeerId, Value};
use farcall_core::tools::{id_from_bits, id_to_bits};

use super::{Datum, Shape};
use crate::{
    output::Output,
    world::{World, peer_bits, peer_label},
};

/// Ids are short in text. In JSON they are whole, and in quotes, since many readers round a number of that size.
#[derive(Clone, Copy)]
pub(crate) struct Shown<'a> {
    pub(crate) world: &'a World<'a>,
    pub(crate) output: Output,
}

impl Shown<'_> {
    pub(crate) fn object(self, id: AnyId) -> String {
        if self.output.is_json { id_to_bits(id).to_string() } else { self.world.label(id) }
    }

    pub(crate) fn peer(self, peer: PeerId) -> String {
        self.peer_of(peer_bits(peer))
    }

    fn peer_of(self, bits: u64) -> String {
        if self.output.is_json && bits != 0 { bits.to_string() } else { peer_label(bits) }
    }

    /// One of a type's fields, with its name.
    pub(crate) fn field(self, of: usize, field: usize, value: &Value) -> (String, Datum) {
        let info = &self.world.types()[of].fields[field];
        (info.name.clone(), self.value(Datum::of(value), &Shape::of(&info.type_name)))
    }

    pub(crate) fn value(self, datum: Datum, shape: &Shape) -> Datum {
        match (datum, shape.present()) {
            (datum, Shape::Unknown) => datum,
            (Datum::Unsigned(bits), Shape::Object) => Datum::Text(self.object(id_from_bits(bits as u64))),
            (Datum::Unsigned(bits), Shape::Peer) => Datum::Text(self.peer_of(bits as u64)),
            (Datum::List(items), _) => {
                Datum::List(items.into_iter().enumerate().map(|(at, item)| self.value(item, shape.item(at))).collect())
            }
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

/// Values with their names.
pub(crate) struct Named(pub(crate) Vec<(String, Datum)>);

impl Named {
    pub(crate) fn into_json(self) -> Datum {
        Datum::Map(self.0.into_iter().map(|(name, value)| (Datum::Text(name), value)).collect())
    }

    /// In the form that `call` takes.
    pub(crate) fn to_text(&self) -> String {
        self.0.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(" ")
    }
}
