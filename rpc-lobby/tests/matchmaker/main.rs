//! The matchmaker, on simulated networks.

mod list;
mod quick;
mod rig;
