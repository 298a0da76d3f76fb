//! By how much time and peak heap grow from a usual size to ten times that, still below the limit.

use std::time::Instant;

use anyhow::{Context, Result};
use farcall_bench::job::{Figures, percentile};

use super::rig::{Crate, Nest, Probe, Rig, is_in};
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
        (0..size).for_each(|_| rig.client.at(Probe::ID).poke());
        taken(rig, size)
    }),
    ("objects_at_join", 5_000, |rig, size| {
        (0..size).for_each(|_| _ = rig.server.spawn(Crate { contents: vec![1; 16] }));
        let mut joiner = rig.net.client();
        rig.admit(&mut joiner)?;
        rig.until(|_| joiner.ids::<Crate>().len() == size)
    }),
    ("pending_replies", 400, |rig, size| {
        let mut replies: Vec<_> = (0..size).map(|_| rig.client.at(Probe::ID).hold()).collect();
        rig.until(|rig| rig.probe().owed.len() == size)?;
        rig.probe().owed.drain(..).for_each(|responder| responder.send(1));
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
];

fn taken(rig: &mut Rig, count: usize) -> Result<()> {
    rig.until(|rig| rig.probe().taken == count)
}

/// The median seconds, and the peak heap. Counting is slow, so it has a run of its own.
fn cost(case: Case, size: usize) -> Result<[f64; 2]> {
    let mut rig = Rig::new()?;
    let (result, heap) = allocator::watch(|| case(&mut rig, size));
    result?;
    let mut seconds = [0.0; REPEATS];
    for sample in &mut seconds {
        let (mut rig, start) = (Rig::new()?, Instant::now());
        case(&mut rig, size)?;
        *sample = start.elapsed().as_secs_f64();
    }
    Ok([percentile(&mut seconds, 0.5), heap.peak])
}

pub fn measure() -> Result<Figures> {
    let mut figures = Figures::new();
    for &(name, size, case) in CASES {
        let cost = |size| cost(case, size).with_context(|| format!("{name} at {size}"));
        let (usual, large) = (cost(size)?, cost(10 * size)?);
        figures.push((format!("time_growth_{name}"), large[0] / usual[0]));
        figures.push((format!("heap_growth_{name}"), large[1] / usual[1]));
    }
    Ok(figures)
}
