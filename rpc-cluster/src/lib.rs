//! Many servers, one world.
//!
//! A [`Zone`] is a farcall server that saves its durable objects to a shared database, the ledger. It can hand a player
//! to another zone without ever losing or doubling an object, and it can call methods in other zones.
//!
//! ```no_run
//! use farcall::prelude::*;
//! use farcall_cluster::{HandOffError, InZone, ZoneOptions};
//!
//! #[derive(Remote, Default)]
//! #[remote(durable)]
//! struct Hero {
//!     gold: u32,
//! }
//!
//! #[farcall::methods]
//! impl Hero {
//!     #[rpc(to = server)]
//!     fn travel(&self, cx: &mut ServerCx<Self>, to: String) -> Reply<Result<(), HandOffError>> {
//!         cx.hand_off(cx.caller(), &to)
//!     }
//! }
//!
//! let mut zone = ZoneOptions::new("north").start("0.0.0.0:4433")?;
//! zone.on_any::<PeerEvent>(|world, heard| {
//!     let is_new = world.owned_by::<Hero>(heard.target).next().is_none();
//!     if matches!(heard.event, PeerEvent::Joined { .. }) && is_new {
//!         world.spawn_for(heard.target, Hero { gold: 10 });
//!     }
//! });
//! loop {
//!     zone.poll()?;
//!     zone.flush();
//!     zone.wait(std::time::Duration::from_millis(16));
//! }
//! # Ok::<(), farcall::Error>(())
//! ```
//!
//! `docs/zones.md` in farcall's repository says what is promised, and how to deploy.

mod admin;
mod bus;
mod bus_message;
mod bus_router;
mod commit_scheduler;
mod directory;
mod drain;
mod hand_offs;
mod health;
mod in_zone;
mod ledger;
mod ledger_worker;
mod logins;
mod options;
mod runtime;
mod service_url;
mod shared;
mod standby;
mod startup;
mod transfer_tokens;
mod watchdog;
mod zone;
mod zone_runtime;

pub use admin::{Ledger, SavedObject};
pub use bus_message::HandOffError;
pub use directory::ZoneInfo;
pub use health::Health;
pub use in_zone::{InZone, theirs};
pub use ledger::accounts::Account;
pub use options::ZoneOptions;
pub use zone::Zone;

/// What the `farcall` command is built on. It is not part of the public API, and may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::{
        admin::RawLedger,
        ledger::objects::{Holder, Stored},
    };
}

type World = farcall::World<farcall::ServerSide>;
