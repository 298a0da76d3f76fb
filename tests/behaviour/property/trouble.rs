//! Clients that vanish, stall or flood. They may be dropped for it, but no other client may suffer.

use farcall::{Conditions, Limits, prelude::*, sim::Net};

use crate::rig::limits;

const LARGE_BYTES: usize = 6_000;

/// They are small, so that a short play reaches them.
pub(super) fn server_limits() -> Limits {
    limits(|limits| {
        limits.backlog_bytes = 1 << 20;
        limits.message_bytes = 16 << 10;
        limits.field_bytes = 16 << 10;
        limits.relayed_bytes_per_second = 4 << 10;
    })
}

/// What the troublemakers call. Each call is far larger in its effects than in itself, or is large for every client.
#[derive(Remote, Default, Debug, PartialEq)]
#[remote(singleton)]
pub(super) struct Depot {
    stock: String,
    deliveries: u32,
}

#[farcall::methods]
impl Depot {
    #[rpc(to = all, from = anyone)]
    fn shout(&self, _words: String) {}

    #[rpc(to = all, from = anyone, latest)]
    fn wave(&self, _banner: String) {}

    #[rpc(to = server, from = anyone)]
    fn restock(&mut self) -> u32 {
        self.deliveries += 1;
        self.stock = large(self.deliveries);
        self.deliveries
    }

    #[rpc(to = server, from = anyone)]
    fn download(&self) -> String {
        large(self.deliveries).repeat(2)
    }
}

fn large(number: u32) -> String {
    format!("{number}{}", "x".repeat(LARGE_BYTES))
}

pub(super) struct Troublemaker {
    pub(super) client: Client,
    is_stalled: bool,
}

impl Troublemaker {
    pub(super) fn new(client: Client) -> Self {
        Self { client, is_stalled: false }
    }

    pub(super) fn polling_client(&mut self) -> Option<&mut Client> {
        (!self.is_stalled).then_some(&mut self.client)
    }

    /// Does one of eight things.
    pub(super) fn misbehave(&mut self, net: &Net, way: u8) {
        let client = &mut self.client;
        match way {
            0 => net.set_conditions_for(client, Conditions::default().loss(1.0)),
            1 | 2 => self.is_stalled = !self.is_stalled,
            3 | 4 => (0..250).for_each(|number| client.at(Depot::ID).shout(large(number))),
            5 => (0..50).for_each(|number| client.at(Depot::ID).wave(large(number))),
            6 => (0..300).for_each(|_| drop(client.at(Depot::ID).restock())),
            _ => (0..1_000).for_each(|_| drop(client.at(Depot::ID).download())),
        }
    }
}
