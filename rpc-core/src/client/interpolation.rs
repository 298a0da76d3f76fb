//! A client's recent values of `latest` fields, and the render time at which it interpolates them.

use std::{collections::VecDeque, time::Duration};

use rustc_hash::FxHashMap;
use serde::de::DeserializeOwned;

use super::interpolate::Interpolate;
use crate::{
    codec::{self, CodecOptions, Encoded},
    types::{Handle, is_newer},
};

/// How long a value is extrapolated beyond its newest update, in seconds.
const MAX_EXTRAPOLATION: f64 = 0.25;
/// How much faster or slower than real time the render time may run while its delay adapts.
const MAX_DRIFT: f64 = 0.1;
/// A gap of more than this many update intervals means that the value was idle, and not that updates were lost.
const IDLE_INTERVALS: f64 = 6.0;
const MAX_SAMPLES: usize = 64;
/// A larger value is not kept for interpolation.
const MAX_SAMPLE_BYTES: usize = 512;

struct Sample {
    /// Seconds on the server's clock.
    time: f64,
    teleport_count: u64,
    bytes: Encoded,
}

/// The recent values of one field, oldest first, and the newest stamp among its updates.
struct Track {
    stamp: u64,
    samples: VecDeque<Sample>,
}

/// One arriving value of a `latest` field.
pub(super) struct LatestValue<'a> {
    pub(super) stamp: u64,
    pub(super) sent: Duration,
    pub(super) teleport_count: u64,
    pub(super) bytes: &'a [u8],
}

/// Two encoded values, and the interpolation factor between them.
pub(super) struct Blend<'a> {
    from: &'a [u8],
    to: &'a [u8],
    t: f32,
}

impl Blend<'_> {
    /// Decodes both values, and blends them.
    pub(super) fn decode<V: Interpolate + DeserializeOwned>(&self, options: CodecOptions) -> Option<V> {
        let from: V = codec::decode(self.from, options).ok()?;
        let to: V = codec::decode(self.to, options).ok()?;
        Some(if self.t == 1.0 { to } else { from.interpolate(&to, self.t) })
    }
}

/// The recent values of every `latest` field. All times are in seconds on the server's clock.
pub(super) struct InterpolationBuffer {
    tracks: FxHashMap<(Handle, usize), Track>,
    now: f64,
    render_time: Option<f64>,
    /// The average time between two updates of a changing value.
    update_interval: f64,
    /// The average age of an update when it arrives.
    latency: Option<f64>,
    /// The mean deviation of `latency`.
    jitter: f64,
    /// The newest send time that has been measured. With it, each of the server's flushes is measured only once.
    last_measured: f64,
}

impl InterpolationBuffer {
    pub(super) fn new() -> Self {
        Self {
            tracks: FxHashMap::default(),
            now: 0.0,
            render_time: None,
            update_interval: 0.1,
            latency: None,
            jitter: 0.0,
            last_measured: 0.0,
        }
    }

    /// Advances the render time, which never goes backwards.
    pub(super) fn advance(&mut self, server_time: Duration) {
        let now = server_time.as_secs_f64();
        let step = now - std::mem::replace(&mut self.now, now);
        let Some(latency) = self.latency else { return };
        // The delay includes two update intervals, so that the next update can replace one that is lost.
        let wanted = now - (latency + 3.0 * self.jitter + 2.0 * self.update_interval).min(2.0);
        self.render_time = Some(match self.render_time {
            Some(render_time) if wanted - render_time - step < 0.5 => {
                wanted.max(render_time + step * (1.0 - MAX_DRIFT)).min(render_time + step * (1.0 + MAX_DRIFT))
            }
            _ => wanted,
        });
    }

    pub(super) fn render_time(&self) -> Duration {
        Duration::try_from_secs_f64(self.render_time.unwrap_or(self.now)).unwrap_or_default()
    }

    /// Stores an update, and returns whether it is the field's newest.
    pub(super) fn record(&mut self, handle: Handle, field: usize, update: &LatestValue<'_>, by_datagram: bool) -> bool {
        let time = update.sent.as_secs_f64();
        let is_timing_sample = time > self.last_measured && (by_datagram || self.latency.is_none());
        if is_timing_sample {
            self.measure_latency(time);
        }
        let track = self.tracks.entry((handle, field));
        let track = track.or_insert_with(|| Track { stamp: update.stamp, samples: VecDeque::new() });
        let is_newest = !is_newer(track.stamp, update.stamp);
        if is_newest {
            track.stamp = update.stamp;
        }
        if update.bytes.len() > MAX_SAMPLE_BYTES {
            track.samples.clear();
            return is_newest;
        }
        if let Some(last) = track.samples.back().filter(|last| *last.bytes != *update.bytes && time > last.time) {
            // The interval is capped, so that idle periods and lost updates hardly affect the average.
            let update_interval = (time - last.time).min(self.update_interval * 2.0).min(0.5);
            self.update_interval +=
                (update_interval - self.update_interval) * if is_timing_sample { 0.05 } else { 0.0 };
        }
        let sample = Sample { time, teleport_count: update.teleport_count, bytes: Encoded::from_slice(update.bytes) };
        match track.samples.binary_search_by(|other| other.time.total_cmp(&time)) {
            Ok(index) if is_newest => track.samples[index] = sample,
            Err(index) if is_newest || index > 0 => track.samples.insert(index, sample),
            _ => {}
        }
        let render_time = self.render_time.unwrap_or(0.0);
        while track.samples.len() > MAX_SAMPLES || track.samples.get(3).is_some_and(|fourth| fourth.time < render_time)
        {
            track.samples.pop_front();
        }
        is_newest
    }

    fn measure_latency(&mut self, sent: f64) {
        self.last_measured = sent.min(self.now + 1.0);
        // The age is capped, so that a stall of the game itself hardly affects the average.
        let age = (self.now - sent).clamp(0.0, self.latency.map_or(0.5, |average| average + 0.25));
        let average = self.latency.get_or_insert(age);
        self.jitter += ((age - *average).abs() - self.jitter) * 0.1;
        *average += (age - *average) * 0.1;
    }

    pub(super) fn forget(&mut self, handle: Handle, field: usize) {
        self.tracks.remove(&(handle, field));
    }

    /// Returns the two values of a field around the render time, and the factor between them.
    pub(super) fn blend(&self, handle: Handle, field: usize) -> Option<Blend<'_>> {
        let samples = &self.tracks.get(&(handle, field))?.samples;
        let render_time = self.render_time?;
        let next = samples.partition_point(|sample| sample.time <= render_time).min(samples.len().checked_sub(1)?);
        let (from, to) = (&samples[next.saturating_sub(1)], &samples[next]);
        let was_idle = next >= 2 && samples[next - 2].bytes == from.bytes;
        let is_long_gap = to.time - from.time > self.update_interval * IDLE_INTERVALS;
        // A value that was idle did not move during the whole gap. It started to move one update interval before `to`.
        let start = if was_idle || is_long_gap { from.time.max(to.time - self.update_interval) } else { from.time };
        let t = if next == 0 || from.teleport_count != to.teleport_count {
            f64::from(u8::from(render_time >= to.time))
        } else {
            // A single step is not extrapolated, because the value may have moved only once.
            let extrapolation = if next < 2 || was_idle || is_long_gap {
                0.0
            } else {
                MAX_EXTRAPOLATION.min(self.update_interval * 2.5)
            };
            (render_time.clamp(start, to.time + extrapolation) - start) / (to.time - start).max(f64::MIN_POSITIVE)
        };
        Some(Blend { from: &from.bytes, to: &to.bytes, t: t as f32 })
    }
}
