//! Lobbies and chat, through the public API on a simulated network.

mod chat;
mod commands;
mod hosting;
mod joining;
mod rig;
mod seats;
mod starting;
