//! What a world remembers.

mod audiences;
pub(crate) mod bans;
pub(crate) mod bucket;
mod directory;
pub(crate) mod events;
pub(crate) mod grid;
pub(crate) mod interest;
pub(crate) mod interpolate;
pub(crate) mod jobs;
pub(crate) mod listeners;
pub(crate) mod meter;
pub(crate) mod motion;
pub(crate) mod pending;
pub(crate) mod reply;
pub(crate) mod saved;
mod shelf;
pub(crate) mod store;
