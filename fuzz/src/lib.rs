//! A small game, and the two hand-driven ends through which the fuzzer talks to it.

pub mod game;
pub mod wire;
