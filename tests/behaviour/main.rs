//! What farcall does, seen through its public API.

mod calls;
mod clock;
mod delivery;
mod events;
mod game;
mod motion;
mod objects;
mod parts;
mod property;
mod quic;
mod raw;
mod reflection;
mod replies;
mod rig;
mod sight;
