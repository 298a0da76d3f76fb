//! A client's recent values of `latest` fields, and the time at which it draws them.

use std::{collections::VecDeque, time::Duration};

use rustc_hash::FxHashMap;

use crate::vocabulary::{
    codec::Encoded,
    id::{Handle, is_newer},
};

/// How far past its newest update a value keeps moving, in seconds.
const MOST_EXTRAPOLATION: f64 = 0.25;
/// How much faster or slower than real time the drawn time may run while its delay adapts.
const MOST_DRIFT: f64 = 0.1;
/// A gap of this many usual ones was a rest, not a loss.
const GAPS_IN_A_REST: f64 = 6.0;
const MOST_SAMPLES: usize = 64;
/// A larger value is not kept for interpolation.
const MOST_SAMPLE_BYTES: usize = 512;

struct Sample {
    /// Seconds on the server's clock.
    time: f64,
    jumps: u64,
    bytes: Encoded,
}

struct Track {
    stamp: u64,
    samples: VecDeque<Sample>,
}

/// One arriving value of a `latest` field.
pub(crate) struct Update<'a> {
    pub(crate) stamp: u64,
    pub(crate) sent: Duration,
    pub(crate) jumps: u64,
    pub(crate) bytes: &'a [u8],
}

/// Two values and how far to go from the first to the second.
pub(crate) struct Blend<'a> {
    pub(crate) from: &'a [u8],
    pub(crate) to: &'a [u8],
    pub(crate) t: f32,
}

/// All times are in seconds on the server's clock.
pub(crate) struct Motion {
    tracks: FxHashMap<(Handle, usize), Track>,
    now: f64,
    drawn: Option<f64>,
    /// The usual time between two updates of a moving value.
    gap: f64,
    /// The usual age of an update on arrival, and its mean deviation.
    lateness: Option<f64>,
    jitter: f64,
    /// The newest send time that has been measured; one flush counts once.
    measured: f64,
}

impl Motion {
    pub(crate) fn new() -> Self {
        Self {
            tracks: FxHashMap::default(),
            now: 0.0,
            drawn: None,
            gap: 0.1,
            lateness: None,
            jitter: 0.0,
            measured: 0.0,
        }
    }

    /// Moves the drawn time on. It never goes back.
    pub(crate) fn advance(&mut self, server_time: Duration) {
        let now = server_time.as_secs_f64();
        let step = now - std::mem::replace(&mut self.now, now);
        let Some(lateness) = self.lateness else { return };
        // Two gaps, so that one lost update is bridged by the next.
        let wanted = now - (lateness + 3.0 * self.jitter + 2.0 * self.gap).min(2.0);
        self.drawn = Some(match self.drawn {
            Some(drawn) if wanted - drawn - step < 0.5 => {
                wanted.max(drawn + step * (1.0 - MOST_DRIFT)).min(drawn + step * (1.0 + MOST_DRIFT))
            }
            _ => wanted,
        });
    }

    pub(crate) fn drawn_time(&self) -> Duration {
        Duration::try_from_secs_f64(self.drawn.unwrap_or(self.now)).unwrap_or_default()
    }

    /// Keeps an update, and says whether it is the field's newest.
    pub(crate) fn record(&mut self, handle: Handle, field: usize, update: &Update<'_>, by_datagram: bool) -> bool {
        let time = update.sent.as_secs_f64();
        let is_measure = time > self.measured && (by_datagram || self.lateness.is_none());
        if is_measure {
            self.measure_lateness(time);
        }
        let track = self.tracks.entry((handle, field));
        let track = track.or_insert_with(|| Track { stamp: update.stamp, samples: VecDeque::new() });
        let is_newest = !is_newer(track.stamp, update.stamp);
        if is_newest {
            track.stamp = update.stamp;
        }
        if update.bytes.len() > MOST_SAMPLE_BYTES {
            track.samples.clear();
            return is_newest;
        }
        if let Some(last) = track.samples.back().filter(|last| *last.bytes != *update.bytes && time > last.time) {
            // Capped, so that rests and losses barely count.
            let gap = (time - last.time).min(self.gap * 2.0).min(0.5);
            self.gap += (gap - self.gap) * if is_measure { 0.05 } else { 0.0 };
        }
        let sample = Sample { time, jumps: update.jumps, bytes: Encoded::from_slice(update.bytes) };
        match track.samples.binary_search_by(|other| other.time.total_cmp(&time)) {
            Ok(at) if is_newest => track.samples[at] = sample,
            Err(at) if is_newest || at > 0 => track.samples.insert(at, sample),
            _ => {}
        }
        let drawn = self.drawn.unwrap_or(0.0);
        while track.samples.len() > MOST_SAMPLES || track.samples.get(3).is_some_and(|fourth| fourth.time < drawn) {
            track.samples.pop_front();
        }
        is_newest
    }

    fn measure_lateness(&mut self, sent: f64) {
        self.measured = sent.min(self.now + 1.0);
        // Capped, so that a stall of the game itself barely counts.
        let late = (self.now - sent).clamp(0.0, self.lateness.map_or(0.5, |usual| usual + 0.25));
        let usual = self.lateness.get_or_insert(late);
        self.jitter += ((late - *usual).abs() - self.jitter) * 0.1;
        *usual += (late - *usual) * 0.1;
    }

    pub(crate) fn forget(&mut self, handle: Handle, field: usize) {
        self.tracks.remove(&(handle, field));
    }

    pub(crate) fn blend(&self, handle: Handle, field: usize) -> Option<Blend<'_>> {
        let samples = &self.tracks.get(&(handle, field))?.samples;
        let drawn = self.drawn?;
        let next = samples.partition_point(|sample| sample.time <= drawn).min(samples.len().checked_sub(1)?);
        let (from, to) = (&samples[next.saturating_sub(1)], &samples[next]);
        let had_rested = next >= 2 && samples[next - 2].bytes == from.bytes;
        let is_long = to.time - from.time > self.gap * GAPS_IN_A_REST;
        // After a rest the value did not creep through the whole gap: it set off one update ago.
        let start = if had_rested || is_long { from.time.max(to.time - self.gap) } else { from.time };
        let t = if next == 0 || from.jumps != to.jumps {
            f64::from(u8::from(drawn >= to.time))
        } else {
            // One step says little about speed: it may have been a single nudge.
            let overrun = if next < 2 || had_rested || is_long { 0.0 } else { MOST_EXTRAPOLATION.min(self.gap * 2.5) };
            (drawn.clamp(start, to.time + overrun) - start) / (to.time - start).max(f64::MIN_POSITIVE)
        };
        Some(Blend { from: &from.bytes, to: &to.bytes, t: t as f32 })
    }
}
