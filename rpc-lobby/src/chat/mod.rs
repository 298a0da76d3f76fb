//! Chat: messages to everyone, to a lobby or to one player, with a history, notices and slash commands.
//!
//! The server opts in with [`ChatService::open`]. Clients then call [`Chat`], and read everything from an
//! inbox of [`Received`].

mod calls;
mod command;
mod delivery;
mod error;
mod history;
mod message;
mod service;

pub use calls::{Chat, Posted, Received};
pub use command::{Command, Invocation};
pub use delivery::{notify, notify_all, notify_lobby};
pub use error::ChatError;
pub use message::{Audience, Message, Sender};
pub use service::ChatService;
