//! Runs the real `farcall` against a server on loopback.

mod call;
mod console;
mod discover;
mod game;
mod ids;
mod joining;
mod looking;
mod recordings;
mod renewal;
mod rig;
mod schema;
mod status;
mod zones;
