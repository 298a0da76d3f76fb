//! Reads and prints the game's values, without having their Rust types.

mod datum;
mod read;
mod shape;
mod show;

pub(crate) use datum::Datum;
pub(crate) use read::{read_json, read_word};
pub(crate) use shape::Shape;
pub(crate) use show::{NamedValues, ValueFormatter};
