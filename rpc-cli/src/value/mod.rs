//! Reads and prints the game's values, without having their Rust types.

mod argument;
mod datum;
mod read;
mod show;
mod type_hint;

pub(crate) use argument::read_argument;
pub(crate) use datum::Datum;
pub(crate) use read::read_json;
pub(crate) use show::{NamedValues, ValueFormatter};
pub(crate) use type_hint::TypeHint;
