//! The networks of farcall. Use it through the `farcall` crate.

mod conditions;
mod inbox;
mod outbox;
pub mod sim;
mod thread;

pub use conditions::Conditions;
