//! By how much time and peak heap grow from a usual size to ten times that, still below the limit.

use std::{
    env,
    net::Ipv4Addr,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use farcall::{Banned, Spawn, View, prelude::*};
use farcall_bench::{
    job::{Figures, Job, percentile},
    process::{Child, Role},
};

use super::rig::{Crate, Nest, Poked, Probe, Rig, Spot, is_in};
use crate::allocator;

/// Does work of a size, and sees it arrive.
type Case = fn(&mut Rig, usize) -> Result<()>;

const REPEATS: usize = 5;

/// Each case's name, its usual size, and its work.
const CASES: &[(&str, usize, Case)] = &[
    ("message_bytes", 100_000, |rig, size| {
        rig.client.at(Probe::ID).bytes(vec![200; size]);
        taken(rig, size)
    }),
    ("array_elements", 10_000, |rig, size| {
        rig.client.at(Probe::ID).words(vec!["word".into(); size]);
        taken(rig, size)
    }),
    ("nesting", 12, |rig, size| {
        const CALLS: usize = 100;
        for _ in 0..CALLS {
            rig.client.at(Probe::ID).nest((0..size).fold(Nest::End, |inner, _| Nest::In(inner.into())));
        }
        taken(rig, CALLS * size)
    }),
    ("calls_per_poll", 100, |rig, size| {
        for _ in 0..size {
            rig.client.at(Probe::ID).poke();
        }
        taken(rig, size)
    }),
    ("objects_at_join", 5_000, |rig, size| {
        for _ in 0..size {
            rig.server.spawn(Crate { contents: vec![1; 16] });
        }
        let mut joiner = rig.net.client();
        rig.admit(&mut joiner)?;
        rig.until(|_| joiner.ids::<Crate>().len() == size)
    }),
    ("pending_replies", 400, |rig, size| {
        let mut replies: Vec<_> = (0..size).map(|_| rig.client.at(Probe::ID).hold()).collect();
        rig.until(|rig| rig.probe().deferred.len() == size)?;
        for responder in rig.probe().deferred.drain(..) {
            responder.send(1);
        }
        rig.until(|_| {
            replies.retain(|reply| reply.try_take() != Some(Ok(1)));
            replies.is_empty()
        })
    }),
    ("peers", 100, |rig, size| {
        let mut peers: Vec<_> = (0..size).map(|_| rig.net.client()).collect();
        rig.until(|_| {
            for peer in &mut peers {
                peer.poll();
                peer.flush();
            }
            peers.iter().all(is_in)
        })
    }),
    ("listeners_of_one_object", 3_000, |rig, size| {
        let id = rig.server.spawn(Crate::default());
        for _ in 0..size {
            rig.server.on::<Lifecycle<Crate>>(id, |_, _| {});
        }
        rig.server.despawn(id);
        rig.until(|rig| rig.server.usage().listeners == 0)
    }),
    ("cancelled_listeners", 3_000, |rig, size| {
        let listeners: Vec<_> = (0..size).map(|_| rig.server.on_any::<Poked>(|_, _| {})).collect();
        ensure!(listeners.into_iter().all(|listener| rig.server.cancel(listener)));
        Ok(())
    }),
    ("views_of_two_sizes", 4_000, |rig, size| {
        let peer = peer(rig)?;
        for index in 0..size {
            rig.server.spawn(Spot { at: [index / 20, index % 20].map(|axis| axis as f32 * 30.0) });
        }
        for step in 0..=size / 20 {
            for radius in [2.0, 100.0] {
                rig.server.set_view(peer, View::at([step as f32 * 30.0, 60.0], radius));
                rig.server.flush();
            }
        }
        rig.until(|rig| rig.client.ids::<Spot>().len() > 0)
    }),
    ("rooms_of_one_peer", 1_000, |rig, size| {
        let peer = peer(rig)?;
        rig.server.set_view(peer, View::at([0.0; 2], 10.0));
        let rooms: Vec<_> = (0..size).map(|_| rig.server.new_room()).collect();
        for &room in &rooms {
            rig.server.spawn_with(Spawn::new(Spot::default()).room(room));
            rig.server.enter_room(peer, room);
        }
        rig.until(|rig| rig.client.ids::<Spot>().len() == size)?;
        for &room in &rooms {
            rig.server.leave_room(peer, room);
        }
        rig.until(|rig| rig.client.ids::<Spot>().len() == 0)
    }),
    ("owner_look_ups", 2_000, |rig, size| {
        let peer = peer(rig)?;
        let owned = rig.server.spawn_for(peer, Spot::default());
        for _ in 0..size {
            rig.server.spawn(Spot::default());
            ensure!(rig.server.owned_by::<Spot>(peer).eq([owned]));
        }
        Ok(())
    }),
    ("replies_that_time_out", 400, |rig, size| {
        // The client is not polled, so it answers nothing. The failed replies are held, and read only at the end.
        let peer = peer(rig)?;
        let ask = |turn| rig.server.to(peer).within(Duration::from_millis(turn)).at(Probe::ID).ask();
        let replies: Vec<_> = (0..size as u64).map(ask).collect();
        for _ in 0..=size {
            rig.net.run(Duration::from_millis(1), &mut rig.server, []);
        }
        ensure!(replies.iter().all(|reply| matches!(reply.try_take(), Some(Err(_)))));
        Ok(())
    }),
    ("delayed_calls", 200, |rig, size| {
        let ids: Vec<_> = (0..size).map(|_| rig.server.spawn(Crate::default())).collect();
        rig.until(|rig| rig.client.ids::<Crate>().len() == size)?;
        // The second call to each object waits for the method's rate.
        for round in 1..=2 {
            for &id in &ids {
                rig.client.at(id).shake();
            }
            taken(rig, round * size)?;
        }
        Ok(())
    }),
    ("bans", 2_000, |rig, size| {
        for index in 0..size as u32 {
            rig.server.ban(Banned::Name(format!("cheater {index}")), None, "cheating")?;
            rig.server.ban(Banned::Address(Ipv4Addr::from(0xf000_0000 + index).into()), None, "cheating")?;
        }
        ensure!(rig.server.bans().count() == 2 * size);
        Ok(())
    }),
    ("parts_replaced_in_a_handler", 2_000, |rig, size| {
        let ids: Vec<_> = (0..size).map(|_| rig.server.spawn(Spot::default())).collect();
        rig.server.with(Probe::ID, |_, world| {
            for &id in &ids {
                world.attach(id, Spot { at: [1.0; 2] });
            }
        });
        ensure!(rig.server.iter::<Spot>().all(|(_, spot)| spot.at == [1.0; 2]));
        Ok(())
    }),
];

fn peer(rig: &Rig) -> Result<PeerId> {
    rig.client.peer_id().context("the client is not in")
}

fn taken(rig: &mut Rig, count: usize) -> Result<()> {
    rig.until(|rig| rig.probe().taken == count)
}

/// How long a case takes in this process.
pub fn seconds(name: &str, size: usize) -> Result<f64> {
    let (_, _, case) = CASES.iter().find(|(other, ..)| *other == name).context("no such case")?;
    // This warm-up pays the costs of a first use. They would add to both sizes, and hide growth.
    case(&mut Rig::new()?, 2)?;
    let mut rig = Rig::new()?;
    let start = Instant::now();
    case(&mut rig, size)?;
    Ok(start.elapsed().as_secs_f64())
}

/// Measures a case's peak heap. Counting allocations is slow, so this is a run of its own.
fn peak_heap(case: Case, size: usize) -> Result<f64> {
    let mut rig = Rig::new()?;
    let (result, heap) = allocator::watch(|| case(&mut rig, size));
    result.map(|()| heap.peak)
}

/// Returns the median cost at ten times `size`, divided by the median cost at `size`. The two sizes take turns.
fn growth(size: usize, repeats: usize, cost: impl Fn(usize) -> Result<f64>) -> Result<f64> {
    let cost = |size| cost(size).with_context(|| format!("at {size}"));
    let pairs = (0..repeats).map(|_| Ok((cost(size)?, cost(10 * size)?)));
    let (mut usual, mut large): (Vec<_>, Vec<_>) = pairs.collect::<Result<_>>()?;
    Ok(percentile(&mut large, 0.5) / percentile(&mut usual, 0.5))
}

pub fn measure(job: &Job) -> Result<Figures> {
    let mut figures = Figures::new();
    let program = env::current_exe()?;
    for &(name, size, case) in CASES {
        // In one process the usual size would reuse the pages of the run before, while the large one needs new ones.
        let in_new_process =
            |size| Child::start(&program, Role::Grow(name.into()), &Job { size, ..job.clone() })?.hear();
        figures.push((format!("time_growth_{name}"), growth(size, REPEATS, in_new_process).context(name)?));
        figures.push((format!("heap_growth_{name}"), growth(size, 1, |size| peak_heap(case, size)).context(name)?));
    }
    Ok(figures)
}
