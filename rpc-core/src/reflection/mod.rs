//! What the program's remote types are, and how they compare with another build's.

pub(crate) mod compare;
pub(crate) mod descriptor;
pub(crate) mod names;
pub(crate) mod portable;
pub(crate) mod registry;
pub(crate) mod schema;
