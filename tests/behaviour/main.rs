//! What farcall does, seen through its public API.

mod bans;
mod calls;
mod clock;
mod delivery;
mod events;
mod framing;
mod game;
mod hostile;
mod joining;
mod limits;
mod motion;
mod objects;
mod parts;
mod property;
mod quic;
mod raw;
mod reflection;
mod replay;
mod replies;
mod resume;
mod rig;
mod sight;
mod values;
mod wire;
