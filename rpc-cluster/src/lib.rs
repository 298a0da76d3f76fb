//! Many servers, one world. A [`Zone`] is a farcall server that saves its durable objects to a shared ledger, hands
//! players to other zones without ever losing or doubling an object, and calls other zones' methods.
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

mod bus;
mod crossings;
mod desk;
mod directory;
mod in_zone;
mod ledger;
mod letter;
mod location;
mod logins;
mod options;
mod pass;
mod post;
mod saving;
mod scribe;
mod standby;
mod zone;

pub use directory::ZoneInfo;
pub use in_zone::{InZone, theirs};
pub use letter::HandOffError;
pub use options::ZoneOptions;
pub use zone::Zone;

type World = farcall::World<farcall::ServerSide>;
