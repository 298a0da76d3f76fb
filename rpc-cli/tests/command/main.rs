//! Runs the real `farcall` against a server on loopback.

mod call;
mod console;
mod discover;
mod game;
mod joining;
mod looking;
mod recordings;
mod rig;
mod schema;
