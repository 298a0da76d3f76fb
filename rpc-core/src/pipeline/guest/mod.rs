//! The client's half of the pipeline.

mod calls;
mod clock;
pub(crate) mod connection;
pub(crate) mod inspector;
mod journey;
mod mirror;
pub(crate) mod observer;
mod receive;
pub(crate) mod recorder;

use std::{collections::VecDeque, sync::Arc, time::Duration};

use self::{
    calls::Early,
    clock::ServerClock,
    connection::Connection,
    journey::Journey,
    observer::Observer,
    recorder::{Recorder, Tape},
};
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
    pub tape: Option<Tape>,
    /// It is a tool, which knows the world by the server's table alone.
    pub observes: bool,
    /// Its link plays a recording.
    pub is_replay: bool,
}

/// All that only a client holds.
pub struct Guest {
    link: Box<dyn Link>,
    connection: Connection,
    journey: Journey,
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
    recorder: Option<Recorder>,
    observes: bool,
    observer: Option<Box<Observer>>,
    is_replay: bool,
    /// The client is being dropped, so no game code may run.
    is_muted: bool,
}

impl Guest {
    fn new_session(limits: &Limits, first_stamp: u64) -> Session {
        Session::new(limits.backlog_bytes, DEFAULT_BUDGET, first_stamp)
    }
}

impl ClientConfig {
    /// Fails where no client could start with it.
    pub fn check(&self) -> Result<()> {
        registry().check()?;
        self.limits.check()?;
        // A zone's pass is added to it.
        if greeting::write(&self.hello).len() + 900 > HELLO_BYTES {
            let message =
                format!("the name, password and credentials must together stay under {} KiB", (HELLO_BYTES >> 10) - 1);
            return Err(Error::new(ErrorKind::Invalid, message));
        }
        Ok(())
    }
}

impl World<ClientSide> {
    pub(crate) fn guest(link: Box<dyn Link>, config: ClientConfig) -> Self {
        let ClientConfig { limits, mut hello, never_resumes, first_stamp, tape, observes, is_replay } = config;
        (hello.schema, hello.resumable) = (if observes { 0 } else { registry().hash }, !never_resumes && !is_replay);
        (hello.wants_docs, hello.rounds_floats) = (observes, observes);
        let hub = Hub::new("client", limits, link.platform(), link.bell());
        let patience = hub.limits.connect_timeout + hub.limits.approval_timeout + Duration::from_secs(1);
        let side = Guest {
            link,
            connection: Connection::new(hello, patience),
            journey: Journey::default(),
            session: Guest::new_session(&hub.limits, first_stamp),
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
            recorder: tape.map(Recorder::new),
            observes,
            observer: None,
            is_replay,
            is_muted: false,
        };
        Self { objects: Objects::new(), hub, side }
    }

    pub(crate) fn link(&self) -> &dyn Link {
        &*self.side.link
    }
}
