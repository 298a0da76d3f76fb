//! `handoff` and `commit`: zones on a PostgreSQL and a NATS of the benchmark's own.

#[allow(dead_code)]
#[path = "../../../../../tests/zones/servers.rs"]
mod servers;

use std::{
    env, thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use farcall::{ClientOptions, prelude::*};
use farcall_bench::{
    drive::{LOOPBACK, NAP},
    job::{Figures, Job, figures, percentile},
    process::{Child, Parent, Role},
};
use farcall_cluster::{HandOffError, InZone, ZoneOptions};

pub(crate) use self::servers::are_installed;
use self::servers::{Nats, Postgres};
use crate::clock::millis;

const ITEMS_EACH: usize = 20;
const ZONES: [&str; 2] = ["north", "south"];

#[derive(Remote, Default)]
#[remote(durable)]
struct Traveller {
    crossings: u32,
}

#[farcall::methods]
impl Traveller {
    #[rpc(to = server)]
    fn cross(&mut self, cx: &mut ServerCx<Self>) -> Reply<Result<(), HandOffError>> {
        self.crossings += 1;
        let to = ZONES[usize::from(cx.zone_name() == ZONES[0])];
        cx.hand_off(cx.caller(), to)
    }

    #[rpc(to = server)]
    fn take_stock(&self, cx: &mut ServerCx<Self>) -> (u32, usize) {
        (self.crossings, cx.owned_by::<Item>(cx.caller()).count())
    }
}

/// About 90 bytes when stored.
#[derive(Remote, Default)]
#[remote(durable)]
struct Item {
    name: String,
    at: [f32; 3],
    wear: u32,
    #[remote(server_only)]
    charms: Vec<u32>,
}

fn item() -> Item {
    Item { name: "a sword of some renown".into(), at: [1.5; 3], wear: 0, charms: vec![1_000; 4] }
}

pub fn serve(parent: &Parent, _: &Job) -> Result<()> {
    let [name, ledger, bus]: [String; 3] = loop {
        match parent.try_hear()? {
            Some(orders) => break orders,
            None => thread::sleep(NAP),
        }
    };
    let mut zone = ZoneOptions::new(name).ledger(ledger).bus(bus).start(LOOPBACK)?;
    zone.on_any::<PeerEvent>(|world, Heard { target: peer, event, .. }| {
        if matches!(event, PeerEvent::Joined { .. }) && world.owned_by::<Traveller>(peer).count() == 0 {
            world.spawn_for(peer, Traveller::default());
            for _ in 0..ITEMS_EACH {
                world.spawn_for(peer, item());
            }
        }
    });
    parent.tell(zone.invite())?;
    loop {
        zone.poll()?;
        zone.flush();
        zone.wait(NAP);
    }
}

/// Measures the time from a client's hand-off call to the reply to its first call in the other zone. Other clients are
/// connected meanwhile.
pub fn hand_off(job: &Job) -> Result<Figures> {
    const PLAYERS: usize = 20;
    let postgres = Postgres::start(None);
    let nats = Nats::start(&[]);
    let ledger = postgres.new_database();
    let start = |name: &str| {
        let mut zone = Child::start(&env::current_exe()?, Role::Serve, job)?;
        zone.tell([name, &ledger, &nats.url()])?;
        anyhow::Ok((zone.hear::<String>()?, zone))
    };
    let zones = [start(ZONES[0])?, start(ZONES[1])?];
    let join = |number: usize| {
        let mut client = ClientOptions::new().player_key(number.to_string()).connect(&zones[number % 2].0)?;
        client.block_until_connected()?;
        anyhow::Ok(client)
    };
    let mut clients = (0..PLAYERS).map(join).collect::<Result<Vec<_>>>()?;
    let mut times = Vec::new();
    for turn in 0..if job.quick { job.size / 4 } else { job.size } {
        for client in &mut clients {
            client.poll();
            client.flush();
        }
        let client = &mut clients[turn % PLAYERS];
        let me = client.mine::<Traveller>().context("no traveller")?;
        let from = client.peer_id();
        let began = Instant::now();
        let reply = client.at(me).cross();
        client.block_on(reply)??;
        while client.peer_id() == from {
            client.wait(NAP);
            client.poll();
        }
        let reply = client.at(me).take_stock();
        ensure!(client.block_on(reply)? == ((turn / PLAYERS + 1) as u32, ITEMS_EACH), "something did not cross");
        times.push(millis(began.elapsed()));
    }
    Ok(figures([("p50_ms", percentile(&mut times, 0.5)), ("p99_ms", percentile(&mut times, 0.99))]))
}

/// Measures the whole `poll` that takes a commit, and the time from there until the ledger has the commit.
pub fn commit(job: &Job) -> Result<Figures> {
    const COMMITS: u32 = 100;
    let postgres = Postgres::start(None);
    let ledger = postgres.new_database();
    let start = || ZoneOptions::new("north").ledger(&ledger).commit_every(Duration::MAX).start(LOOPBACK);
    let mut zone = start()?;
    let mut held = Vec::new();
    let mut stored = Vec::new();
    for _ in 0..job.size {
        zone.spawn(item());
    }
    for _ in 0..COMMITS {
        for (_, item) in zone.iter_mut::<Item>() {
            item.wear += 1;
        }
        let reply = zone.committed();
        let began = Instant::now();
        zone.poll()?;
        held.push(millis(began.elapsed()));
        while reply.try_take().transpose()?.is_none() {
            zone.wait(NAP);
            zone.poll()?;
        }
        stored.push(millis(began.elapsed()));
    }
    let saved = start()?.iter::<Item>().filter(|(_, item)| item.wear == COMMITS).count();
    ensure!(saved == job.size, "only {saved} objects were saved");
    let p50 = percentile(&mut held, 0.5);
    let p99 = percentile(&mut held, 0.99);
    Ok(figures([("held_ms_p50", p50), ("held_ms_p99", p99), ("stored_ms_p50", percentile(&mut stored, 0.5))]))
}
