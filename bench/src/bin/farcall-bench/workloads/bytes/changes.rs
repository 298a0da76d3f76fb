//! One slot of 200 is replaced, and one value of 1,000 is changed. The client is local, so there are no packets.

use std::{collections::HashMap, time::Duration};

use anyhow::{Context, Result, ensure};
use farcall::{prelude::*, sim::Net};
use farcall_bench::job::{Figures, figures};
use fastrand::Rng;
use serde::{Deserialize, Serialize};

const CHANGES: u32 = 1_000;
/// A short batch begins with one byte for its length. Its time takes two bytes from 128 ms until 16 s.
const BATCH_HEADER_BYTES: u64 = 3;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Slot {
    item: u32,
    count: u16,
    durability: u8,
}

#[derive(Remote, Default, PartialEq)]
struct Stock {
    slots: Vec<Slot>,
    prices: HashMap<u32, u32>,
}

fn slot(rng: &mut Rng) -> Slot {
    Slot { item: rng.u32(..50_000), count: rng.u16(1..100), durability: rng.u8(..) }
}

/// Returns the average bytes of a change, without its batch's header.
fn bytes_each(change: impl Fn(&mut Stock, &mut Rng)) -> Result<f64> {
    let (net, mut rng) = (Net::new(1), Rng::with_seed(1));
    let mut server = net.server();
    let mut client = server.local_client();
    let slots = (0..200).map(|_| slot(&mut rng)).collect();
    let id = server.spawn(Stock { slots, prices: (0..1_000).map(|item| (item, rng.u32(..))).collect() });
    net.run(Duration::from_secs(1), &mut server, [&mut client]);
    let before = client.stats().bytes_received;
    for _ in 0..CHANGES {
        change(server.get_mut(id).context("the stock is gone")?, &mut rng);
        server.flush();
        client.poll();
        ensure!(client.get(id) == server.get(id), "a change arrived wrong");
    }
    Ok((client.stats().bytes_received - before) as f64 / f64::from(CHANGES) - BATCH_HEADER_BYTES as f64)
}

pub fn measure() -> Result<Figures> {
    Ok(figures([
        ("slot_bytes", bytes_each(|stock, rng| stock.slots[rng.usize(..200)] = slot(rng))?),
        ("map_value_bytes", bytes_each(|stock, rng| _ = stock.prices.insert(rng.u32(..1_000), rng.u32(..)))?),
    ]))
}
