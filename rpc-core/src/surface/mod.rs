//! What game code holds: the world, and the contexts that lead to it.

pub(crate) mod calling;
pub(crate) mod context;
pub(crate) mod glue;
pub(crate) mod hub;
pub(crate) mod objects;
pub(crate) mod spawn;
pub(crate) mod world;
