//! A function that a game gave to `#[remote(migrate)]`.

use std::fmt::Display;

use serde::{Serialize, de::DeserializeOwned};

use crate::{
    codec::{self, CodecOptions},
    types::{Reason, catch_panic, truncate},
};

/// Turns the stored form of a field or of a type into the next one.
pub struct Migration {
    /// The index of the field, or `None` for a migration of the whole type.
    pub field: Option<usize>,
    /// Decodes the old form, calls the game's function, and returns the new form encoded.
    pub run: fn(&[u8], CodecOptions) -> Result<Vec<u8>, String>,
}

/// Does the work of [`Migration::run`] for one function.
pub fn migrate<Old: DeserializeOwned, New: Serialize, E: Display>(
    function: fn(Old) -> Result<New, E>,
    bytes: &[u8],
    options: CodecOptions,
) -> Result<Vec<u8>, String> {
    let run = || {
        let old = codec::decode(bytes, options).map_err(|why| format!("the save does not fit its argument: {why}"))?;
        let new = function(old).map_err(truncate)?;
        let mut out = Vec::new();
        codec::encode(&new, &mut out, options).map_err(|why| format!("its result cannot be saved: {why}"))?;
        Ok(out)
    };
    match catch_panic(run) {
        Ok(result) => result,
        Err(Reason::Panicked(message)) => Err(format!("it panicked: {message}")),
        Err(reason) => Err(reason.to_string()),
    }
}
