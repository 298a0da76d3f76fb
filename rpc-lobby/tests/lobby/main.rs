//! Lobbies and chat, through the public API on a simulated network.

mod chat;
mod commands;
mod hosting;
mod joining;
mod names;
mod rejoining;
mod rig;
mod seats;
mod starting;
