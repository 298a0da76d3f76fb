//! The server's half of the pipeline.

pub(crate) mod abroad;
mod admit;
pub(crate) mod approval;
pub(crate) mod backstage;
mod calls;
pub(crate) mod config;
mod door;
mod flush;
pub(crate) mod gate;
pub(crate) mod journal;
mod leaving;
mod lifetime;
pub(crate) mod moderation;
mod moving;
mod peers;
mod prefetch;
mod receive;
mod replicate;
mod routes;
mod sight;
mod welcome;

use std::{cmp::Reverse, collections::BinaryHeap, sync::Arc, time::Duration};

use self::{
    abroad::Export,
    config::ServerConfig,
    door::Door,
    journal::Journal,
    moving::Moving,
    peers::Peers,
    replicate::Scratch,
    routes::{Route, Routes},
};
use crate::{
    reflection::registry::registry,
    state::{bans::Bans, interest::Interest, meter::Meter},
    surface::{
        hub::Hub,
        objects::Objects,
        world::{ServerSide, World},
    },
    vocabulary::{
        error::Result,
        id::{AnyId, Origin, PeerId},
    },
    wire::{link::Link, local::LocalLink},
};

/// All that only a server holds.
pub struct Host {
    config: ServerConfig,
    routes: Routes,
    door: Door,
    peers: Peers,
    interest: Interest,
    moving: Moving,
    bans: Bans,
    meter: Meter,
    scratch: Scratch,
    /// Only a zone has one.
    journal: Option<Journal>,
    exports: Vec<Export>,
    timers: BinaryHeap<Reverse<(Duration, Timer)>>,
    /// Objects that were spawned for a peer who had left.
    orphans: Vec<(AnyId, PeerId)>,
    origin: Origin,
    /// Objects, parts, peers and rooms are all numbered from this one counter.
    last_number: u64,
    /// Raised whenever a `latest` field changes.
    stamp: u64,
    started: Duration,
    polled_at: Duration,
}

/// Something to look at when its time has come. By then it may be moot.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Timer {
    Hello(Route),
    Approval(Route),
    Grace(PeerId),
    /// A delayed `latest` call may run.
    Rate(PeerId),
    Seat(u128),
    Farewell(u128),
    Bans,
}

impl Host {
    fn next_number(&mut self) -> u64 {
        self.last_number += 1;
        self.last_number
    }

    fn set_timer(&mut self, at: Duration, timer: Timer) {
        self.timers.push(Reverse((at, timer)));
    }
}

impl World<ServerSide> {
    pub(crate) fn host(link: Box<dyn Link>, mut config: ServerConfig) -> Result<Self> {
        registry().check()?;
        config.check()?;
        let hub = Hub::new("server", config.limits.clone(), link.platform(), link.bell());
        let watches_bans = config.ban_store.is_some();
        let mut side = Host {
            routes: Routes::new(link, LocalLink::listen(Arc::clone(&hub.platform), Arc::clone(&hub.bell))),
            door: Door::default(),
            peers: Peers::default(),
            interest: Interest::new(config.cell_size),
            moving: Moving::default(),
            bans: Bans::new(config.ban_store.take())?,
            meter: Meter::new(),
            scratch: Scratch::default(),
            journal: None,
            exports: Vec::new(),
            timers: BinaryHeap::new(),
            orphans: Vec::new(),
            origin: config.start.map_or_else(|| Origin::from_random(hub.platform.random()), Origin::of_start),
            last_number: 0,
            stamp: config.first_stamp,
            started: hub.now,
            polled_at: hub.now,
            config,
        };
        if watches_bans {
            side.set_timer(hub.now, Timer::Bans);
        }
        Ok(Self { objects: Objects::new(), hub, side })
    }

    fn read_clock(&mut self) {
        self.hub.now = self.hub.platform.now();
        self.objects.server_time = self.hub.now.saturating_sub(self.side.started);
    }

    fn random_secret(&self) -> u128 {
        u128::from(self.hub.platform.random()) << 64 | u128::from(self.hub.platform.random())
    }

    pub(crate) fn link(&self) -> &dyn Link {
        self.side.routes.network()
    }

    /// The entries of the tables that grow with peers and objects.
    pub(crate) fn table_entries(&self) -> usize {
        let side = &self.side;
        side.routes.len() + side.door.len() + side.peers.table_entries() + side.interest.len() + side.moving.len()
    }
}
