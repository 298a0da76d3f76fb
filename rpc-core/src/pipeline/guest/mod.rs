//! The client's half of the pipeline.

mod calls;
mod clock;
pub(crate) mod connection;
mod mirror;
mod receive;

use std::{collections::VecDeque, sync::Arc, time::Duration};

use self::{calls::Early, clock::ServerClock, connection::Connection};
use super::{datagrams::DEFAULT_BUDGET, session::Session};
use crate::{
    reflection::{names::Names, registry::registry},
    state::{jobs::Outgoing, motion::Motion, store::PartRef},
    surface::{
        hub::Hub,
        objects::Objects,
        world::{ClientSide, World},
    },
    vocabulary::{
        error::{Error, ErrorKind, Result},
        id::Origin,
        limits::Limits,
    },
    wire::{
        greeting::{self, HELLO_BYTES, Hello},
        link::Link,
    },
};

/// The plain data behind `ClientOptions`.
#[derive(Clone, Default)]
#[expect(missing_docs, reason = "the options that fill it in are documented")]
pub struct ClientConfig {
    pub limits: Limits,
    pub hello: Hello,
    pub never_resumes: bool,
    pub first_stamp: u64,
}

/// All that only a client holds.
pub struct Guest {
    link: Box<dyn Link>,
    connection: Connection,
    session: Session,
    names: Arc<Names>,
    origin: Origin,
    clock: ServerClock,
    motion: Motion,
    /// Calls that wait for admission, or for their target to load.
    held: VecDeque<Outgoing>,
    held_bytes: usize,
    /// Datagram calls that overtook their target's spawn.
    early: VecDeque<Early>,
    /// Kept so that taking back writes allocates nothing.
    dirty: Vec<PartRef>,
    /// The stamp of the `latest` values on the main log.
    stamp: u64,
    /// What the objects count against `world_bytes`.
    world_bytes: usize,
    /// The client is being dropped, so no game code may run.
    is_muted: bool,
}

impl ClientConfig {
    /// Fails where no client could start with it.
    pub fn check(&self) -> Result<()> {
        registry().check()?;
        self.limits.check()?;
        // A resume adds its token and counts.
        if greeting::write(&self.hello).len() + 512 > HELLO_BYTES {
            let message =
                format!("the name, password and credentials must together stay under {} KiB", (HELLO_BYTES >> 10) - 1);
            return Err(Error::new(ErrorKind::Invalid, message));
        }
        Ok(())
    }
}

impl World<ClientSide> {
    pub(crate) fn guest(link: Box<dyn Link>, config: ClientConfig) -> Self {
        let ClientConfig { limits, mut hello, never_resumes, first_stamp } = config;
        (hello.schema, hello.resumable) = (registry().hash, !never_resumes);
        let hub = Hub::new("client", limits, link.platform(), link.bell());
        let patience = hub.limits.connect_timeout + hub.limits.approval_timeout + Duration::from_secs(1);
        let side = Guest {
            link,
            connection: Connection::new(hello, patience),
            session: Session::new(hub.limits.backlog_bytes, DEFAULT_BUDGET, first_stamp),
            names: Names::identical(),
            origin: Origin::default(),
            clock: ServerClock::default(),
            motion: Motion::new(),
            held: VecDeque::new(),
            held_bytes: 0,
            early: VecDeque::new(),
            dirty: Vec::new(),
            stamp: 0,
            world_bytes: 0,
            is_muted: false,
        };
        Self { objects: Objects::new(), hub, side }
    }

    pub(crate) fn link(&self) -> &dyn Link {
        &*self.side.link
    }
}
