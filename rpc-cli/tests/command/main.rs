//! Runs the real `farcall` against a server on loopback.

mod call;
mod console;
mod depot;
mod discover;
mod game;
mod generate;
mod ids;
mod joining;
mod looking;
mod recordings;
mod renewal;
mod rig;
mod schema;
mod shape_changes;
mod shapes;
mod status;
mod streams;
mod zones;
