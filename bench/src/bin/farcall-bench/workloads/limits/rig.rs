//! A server with the default limits and one client, on a simulated network.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use farcall::{ConnectionState, prelude::*, sim::Net};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub enum Nest {
    End,
    In(Box<Nest>),
}

/// One byte on the wire when it is `None`, but 8 KiB in memory.
type Sparse = Option<[[u64; 32]; 32]>;

#[derive(Remote, Default)]
#[remote(singleton)]
pub struct Probe {
    pub text: String,
    /// Calls, bytes, elements or levels that have arrived.
    #[remote(skip)]
    pub taken: usize,
    #[remote(skip)]
    pub deferred: Vec<farcall::Responder<u32>>,
}

#[farcall::methods]
impl Probe {
    #[rpc(to = server, from = anyone, event = Poked)]
    pub fn poke(&mut self) {
        self.taken += 1;
    }

    #[rpc(to = server, from = anyone, event = Loaded)]
    pub fn bytes(&mut self, bytes: Vec<u8>) {
        self.taken += bytes.len();
    }

    #[rpc(to = server, from = anyone, unreliable)]
    pub fn datagram(&self, _bytes: Vec<u8>) {}

    #[rpc(to = server, from = anyone)]
    pub fn words(&mut self, words: Vec<String>) {
        self.taken += words.len();
    }

    #[rpc(to = server, from = anyone)]
    pub fn nest(&mut self, nest: Nest) {
        let mut rest = &nest;
        while let Nest::In(inner) = rest {
            self.taken += 1;
            rest = inner;
        }
    }

    #[rpc(to = server, from = anyone)]
    pub fn sparse(&self, _items: Vec<Sparse>) {}

    #[rpc(to = server, from = anyone)]
    pub fn hold(&mut self) -> Reply<u32> {
        let (responder, reply) = Reply::pending();
        self.deferred.push(responder);
        reply
    }

    #[rpc(to = peer)]
    pub fn ask(&self) -> u32 {
        1
    }

    #[rpc(to = all)]
    pub fn announce(&self, _bytes: Vec<u8>) {}
}

#[derive(Remote, Default)]
pub struct Crate {
    pub contents: Vec<u8>,
}

#[derive(Remote, Default)]
pub struct Spot {
    #[remote(position)]
    pub at: [f32; 2],
}

pub struct Rig {
    pub client: Client,
    pub server: Server,
    pub net: Net,
}

impl Rig {
    pub fn new() -> Result<Self> {
        let net = Net::new(1);
        let mut rig = Self { server: net.server(), client: net.client(), net };
        rig.server.spawn_singleton(Probe::default());
        rig.until(|rig| is_in(&rig.client))?;
        Ok(rig)
    }

    pub fn probe(&mut self) -> &mut Probe {
        self.server.get_mut(Probe::ID).expect("it never despawns")
    }

    pub fn frame(&mut self) {
        self.net.run(Duration::from_millis(10), &mut self.server, [&mut self.client]);
    }

    /// Calls `look` until it finds something, and runs a frame after each try.
    pub fn find<T>(&mut self, mut look: impl FnMut(&mut Self) -> Option<T>) -> Result<T> {
        let found = (0..20_000).find_map(|_| {
            look(self).or_else(|| {
                self.frame();
                None
            })
        });
        found.context("it never happened")
    }

    pub fn until(&mut self, mut test: impl FnMut(&mut Self) -> bool) -> Result<()> {
        self.find(|rig| test(rig).then_some(()))
    }

    /// Lets a further client in, or gives the reason that it was turned away.
    pub fn admit(&mut self, client: &mut Client) -> Result<()> {
        self.until(|_| {
            client.poll();
            client.flush();
            !matches!(client.connection(), ConnectionState::Connecting | ConnectionState::Loading)
        })?;
        match client.connection() {
            ConnectionState::Closed(reason) => bail!(reason),
            _ => Ok(()),
        }
    }
}

#[farcall::methods]
impl Crate {
    #[rpc(to = server, from = anyone, latest, rate = 1)]
    pub fn shake(&self, cx: &mut ServerCx<Self>) {
        if let Some(probe) = cx.get_mut(Probe::ID) {
            probe.taken += 1;
        }
    }
}

pub fn is_in(client: &Client) -> bool {
    client.connection() == ConnectionState::Connected
}
