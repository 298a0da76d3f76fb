//! What the benchmark's programs share. farcall's registry is per process, so each count of methods is a program.

pub mod calls;
pub mod drive;
pub mod job;
pub mod methods;
pub mod process;
pub mod world;
