//! The plugin's behaviour, in apps without a window on a simulated network.

mod calls;
mod connection;
mod entities;
mod listen_server;
mod motion;
mod rig;
mod server_components;
