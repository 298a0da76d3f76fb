//! `oneway`, `pipelined` and `roundtrip`: the calls to make, their timing and their verification.

use std::time::Instant;

use anyhow::{Result, ensure};

use crate::{
    job::{Figures, Job, figures, percentile},
    world::{Move, Tally, answer},
};

/// The calls in a flush, or in flight.
pub const BATCH: usize = 256;
/// A prime, so that calls visit every object, and not in the order of memory.
const STRIDE: usize = 7_919;

/// The calls to make. They end, on a whole batch, when the time is up.
pub struct Moves {
    objects: u32,
    stride: u32,
    object: u32,
    until: Instant,
    answers: u32,
    pub sent: Tally,
}

impl Moves {
    pub fn new(objects: usize, until: Instant) -> Self {
        let stride = (STRIDE % objects) as u32;
        let objects = objects as u32;
        Self { objects, stride, object: 0, until, answers: 0, sent: Tally::default() }
    }
}

impl Iterator for Moves {
    type Item = Move;

    #[inline]
    fn next(&mut self) -> Option<Move> {
        if self.sent.calls.is_multiple_of(BATCH as u64) && Instant::now() >= self.until {
            return None;
        }
        self.object += self.stride;
        if self.object >= self.objects {
            self.object -= self.objects;
        }
        // The coordinates are never whole numbers, because some formats shorten those.
        let x = f32::from(self.sent.calls as u16) + 0.25;
        let to = [x, x + 0.5, -x];
        self.sent.record(self.object, to);
        self.answers = self.answers.wrapping_add(answer(to).to_bits());
        Some(Move { object: self.object, to })
    }
}

pub struct Replies {
    /// How many calls may await a reply; `None` for one-way calls.
    pub in_flight: Option<usize>,
    answers: u32,
    last: Instant,
    micros: Vec<f64>,
}

impl Replies {
    pub fn new(in_flight: Option<usize>) -> Self {
        Self { in_flight, answers: 0, last: Instant::now(), micros: Vec::new() }
    }

    #[inline]
    pub fn record(&mut self, answer: f32) {
        self.answers = self.answers.wrapping_add(answer.to_bits());
        if self.in_flight == Some(1) {
            let now = Instant::now();
            self.micros.push((now - self.last).as_secs_f64() * 1e6);
            self.last = now;
        }
    }
}

/// How many of the job's calls may await a reply; `None` for one-way calls.
pub fn in_flight(job: &Job) -> Option<usize> {
    match job.workload.as_str() {
        "pipelined" | "tasks" => Some(BATCH),
        "roundtrip" | "awaited" => Some(1),
        _ => None,
    }
}

/// Warms up, then measures. `run` makes every call and then fetches the server's tally, so the clock stops
/// only once the last call has been applied.
pub fn measure(
    job: &Job,
    objects: usize,
    mut run: impl FnMut(&mut Moves, &mut Replies) -> Result<Tally>,
) -> Result<Figures> {
    let in_flight = in_flight(job);
    let mut moves = Moves::new(objects, Instant::now());
    let mut replies = Replies::new(in_flight);
    let mut phase = |millis| {
        let start = Instant::now();
        let before = moves.sent.calls;
        (moves.until, replies.last) = (start + job.lasts(millis), start);
        replies.micros.clear();
        let applied = run(&mut moves, &mut replies)?;
        ensure!(applied == moves.sent, "sent {:?}, but the server applied {applied:?}", moves.sent);
        ensure!(in_flight.is_none() || replies.answers == moves.answers, "the replies are wrong");
        Ok((applied.calls - before) as f64 / start.elapsed().as_secs_f64())
    };
    phase(200)?;
    let rate = phase(1_500)?;
    Ok(figures([match in_flight {
        Some(1) => ("p50_us", percentile(&mut replies.micros, 0.5)),
        _ => ("calls_per_s", rate),
    }]))
}
