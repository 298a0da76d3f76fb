//! Writes and reads a schema as a JSON file.

use std::{fmt, path::Path};

use farcall::Schema;
use farcall_core::internal::inspect::SCHEMA_VERSION;
use farcall_transport::files::read_text;

use crate::{
    failure::{Failure, Outcome},
    output::Output,
};

pub(crate) struct Dump {
    pub(crate) schema: Schema,
    /// A dump of version 1 has no shapes and no `precision`.
    pub(crate) has_shapes: bool,
}

pub(super) fn write(schema: &Schema, output: Output) -> Outcome {
    output.json(serde_json::to_string_pretty(schema).map_err(Failure::file)?)
}

pub(crate) fn read(path: &Path) -> Outcome<Dump> {
    let unreadable = |why: &dyn fmt::Display| Failure::file(format_args!("cannot read {}: {why}", path.display()));
    let text = read_text(path).map_err(|error| unreadable(&error))?;
    let json: serde_json::Value =
        serde_json::from_str(&text).map_err(|error| unreadable(&format_args!("it is not JSON: {error}")))?;
    // The version is read first, because a file of a later version may have any form.
    let Some(version) = json.get("farcall_schema") else {
        return Err(unreadable(&"it has no \"farcall_schema\" version, so it is not a schema dump")
            .hint("make one with `farcall schema dump ADDR`"));
    };
    match version.as_u64() {
        Some(known) if (1..=SCHEMA_VERSION.into()).contains(&known) => {
            Ok(Dump { schema: serde_json::from_str(&text).map_err(|error| unreadable(&error))?, has_shapes: known > 1 })
        }
        Some(later) if later > SCHEMA_VERSION.into() => Err(unreadable(&format_args!(
            "it is of version {later}, and this release reads versions 1 to {SCHEMA_VERSION}"
        ))
        .hint("use a later release of `farcall`")),
        _ => Err(unreadable(&format_args!(
            "\"farcall_schema\" is {version}, and must be a number from 1 to {SCHEMA_VERSION}"
        ))),
    }
}
