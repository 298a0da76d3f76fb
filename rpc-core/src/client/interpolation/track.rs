//! The recent values of one `latest` field, and how the field moved between them.

use std::{
    collections::VecDeque,
    ops::{Deref, DerefMut},
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use super::{Arrival, LatestValue, render_clock::RenderClock};
use crate::{
    codec::{Encoded, rounds_to},
    session::IDLE_RESEND_DELAY,
    types::is_newer,
    world::{Blend, Gaps, MAX_INTERVAL, MAX_SAMPLE_BYTES, Rewound, Sample},
};

/// What every `latest` field counts against `world_bytes` for its track. A track that takes more counts the rest too.
pub(in crate::client) const TRACK_BYTES: usize = 1_024;
/// A track may always hold this many samples, however little memory is left.
const MIN_SAMPLES: usize = 8;
/// This is enough for 250 updates a second at the longest delay.
const MAX_SAMPLES: usize = 512;

const RESEND_DELAY: f64 = IDLE_RESEND_DELAY.as_secs_f64();
/// A resend waits for the server's next flush. However fast a value is updated, that may take this long.
const MIN_FLUSH_WAIT: f64 = 0.075;
/// How far a value is extrapolated beyond its newest update, in seconds and in update intervals.
const MAX_EXTRAPOLATION: f64 = 0.25;
const MAX_EXTRAPOLATION_INTERVALS: f64 = 2.5;
/// After a silence of this length, an extrapolated value returns to its newest update.
const MAX_SILENCE: f64 = 5.0;

/// A sample, and how it came.
struct Received {
    sample: Sample,
    arrival: Arrival,
    /// Whether the field is known to have kept this value until its next sample, or for good if there is none.
    is_settled: bool,
}

impl Deref for Received {
    type Target = Sample;

    fn deref(&self) -> &Sample {
        &self.sample
    }
}

impl DerefMut for Received {
    fn deref_mut(&mut self) -> &mut Sample {
        &mut self.sample
    }
}

impl Received {
    fn holds(&self, update: &LatestValue<'_>) -> bool {
        *self.bytes == *update.bytes && self.teleport_count == update.teleport_count
    }

    fn is_rounded_form_of(&self, update: &LatestValue<'_>) -> bool {
        self.teleport_count == update.teleport_count
            && update.precision.is_some_and(|precision| rounds_to(update.bytes, &self.bytes, precision))
    }

    /// Takes the update's value, if the sample holds the quantized form of it.
    fn make_exact(&mut self, update: &LatestValue<'_>) {
        if self.is_rounded_form_of(update) {
            self.bytes.copy_from_slice(update.bytes);
        }
    }

    fn heap_bytes(&self) -> usize {
        if self.bytes.spilled() { self.bytes.capacity() } else { 0 }
    }
}

pub(super) struct Track {
    /// The newest stamp among the field's updates.
    stamp: u64,
    /// The stamp and the teleport count of the value that the field holds. That of a predicted part may be older.
    value: (u64, u64),
    precision: Option<f64>,
    /// Oldest first. The last one always holds the newest update.
    samples: VecDeque<Received>,
    /// The sum of the samples' `heap_bytes`.
    heap_bytes: usize,
    gaps: Gaps,
    /// How many changes have followed each other since the field last stood still.
    steps: u8,
    is_drawn: AtomicBool,
}

impl Track {
    pub(super) fn new(stamp: u64) -> Self {
        Self {
            stamp,
            value: (stamp, 0),
            precision: None,
            samples: VecDeque::new(),
            heap_bytes: 0,
            gaps: Gaps::default(),
            steps: 0,
            is_drawn: AtomicBool::new(false),
        }
    }

    /// Returns whether an update with this stamp is the field's newest.
    pub(super) fn accept_stamp(&mut self, stamp: u64) -> bool {
        let is_newest = !is_newer(self.stamp, stamp);
        if is_newest {
            self.stamp = stamp;
        }
        is_newest
    }

    /// Returns whether the field should take an update's value, because it holds no newer one.
    pub(super) fn accept_value(&mut self, update: &LatestValue<'_>) -> bool {
        let is_newest = !is_newer(self.value.0, update.stamp);
        if is_newest {
            self.value = (update.stamp, update.teleport_count);
        }
        is_newest
    }

    pub(super) fn teleport_count(&self) -> u64 {
        self.value.1
    }

    /// Whether an update on the main log only repeats the value that the field had before it.
    pub(super) fn is_repeated_by(&self, update: &LatestValue<'_>) -> bool {
        let before = || self.samples.get(self.first_after(update.sent.as_secs_f64()).checked_sub(1)?);
        update.arrival == Arrival::Reliable
            && before().is_some_and(|before| before.holds(update) || before.is_rounded_form_of(update))
    }

    /// Whether the game has interpolated this field.
    pub(super) fn is_drawn(&self) -> bool {
        self.is_drawn.load(Relaxed)
    }

    pub(super) fn mark_drawn(&self) {
        self.is_drawn.store(true, Relaxed);
    }

    /// The memory that the track takes beyond [`TRACK_BYTES`].
    pub(super) fn extra_bytes(&self) -> usize {
        // The table of tracks may be half empty.
        let bytes = 2 * size_of::<Self>() + self.samples.capacity() * size_of::<Received>() + self.heap_bytes;
        bytes.saturating_sub(TRACK_BYTES)
    }

    /// The update interval, if the field is in steady motion. A value that has made one or two steps may make no more.
    fn steady_interval(&self) -> Option<f64> {
        self.gaps.interval().filter(|_| self.steps >= 2)
    }

    /// Stores an update. Returns the field's update interval if the update continues a steady motion.
    pub(super) fn record(&mut self, update: &LatestValue<'_>, is_newest: bool, clock: &RenderClock) -> Option<f64> {
        if update.bytes.len() > MAX_SAMPLE_BYTES {
            if is_newest {
                self.samples = VecDeque::new();
                self.heap_bytes = 0;
            }
            return None;
        }
        self.precision = update.precision;
        let sent = update.sent.as_secs_f64();
        let mut index = if is_newest { self.samples.len() } else { self.first_after(sent) };
        let mut time = sent;
        if let Some(before) = index.checked_sub(1).map(|index| &mut self.samples[index]) {
            if matches!(update.arrival, Arrival::Resend | Arrival::Reliable) {
                before.make_exact(update);
            }
            // The confirmation of a call repeats values that may still be moving.
            if before.holds(update) && update.arrival == Arrival::Reliable {
                return None;
            }
            if before.holds(update) && (update.arrival == Arrival::Resend || sent <= before.time) {
                before.is_settled |= update.arrival != Arrival::Datagram;
                return None;
            }
            if update.arrival == Arrival::Resend && sent - RESEND_DELAY > before.time {
                // The datagram with this value was lost, and it was sent this much earlier.
                time = sent - RESEND_DELAY;
            } else if sent <= before.time {
                if !is_newest {
                    return None;
                }
                time = before.time;
                index -= 1;
                self.remove(index);
            }
        }
        if !is_newest && (index == 0 || index == self.samples.len()) {
            return None;
        }
        let bytes = Encoded::from_slice(update.bytes);
        let sample = Received {
            sample: Sample { time, start: time, teleport_count: update.teleport_count, bytes },
            arrival: update.arrival,
            is_settled: update.arrival != Arrival::Datagram,
        };
        let is_step = is_newest && self.measure_gap(&sample);
        self.heap_bytes += sample.heap_bytes();
        self.samples.insert(index, sample);
        self.plan_start(index, clock);
        // The first step after a rest was planned before this update told how fast the steps come.
        if is_step && self.samples[index - 1].start > clock.previous_render_time() {
            self.plan_start(index - 1, clock);
        }
        if is_step { self.steady_interval() } else { None }
    }

    fn first_after(&self, time: f64) -> usize {
        self.samples.partition_point(|sample| sample.time <= time)
    }

    /// Measures the time from the last sample to the next. Returns whether it is short enough to be part of a motion.
    fn measure_gap(&mut self, next: &Received) -> bool {
        let Some(last) = self.samples.back() else { return false };
        let gap = next.time - last.time;
        if gap > MAX_INTERVAL {
            if last.is_settled {
                self.steps = 0;
            }
            return false;
        }
        if last.arrival.is_timed() && next.arrival.is_timed() {
            self.gaps.add(gap);
            self.steps = self.steps.saturating_add(1);
        }
        true
    }

    /// Decides when the field began to move towards the sample at `index`.
    fn plan_start(&mut self, index: usize, clock: &RenderClock) {
        let Some(from) = index.checked_sub(1).map(|index| &self.samples[index]) else { return };
        let end = self.samples[index].time;
        let mut start = from.time;
        if from.is_settled {
            start = self.gaps.start_after_rest(from.time, end, clock.interval());
            // The value has been drawn standing still so far, and must not jump.
            start = start.max(clock.previous_render_time()).min(end);
        }
        self.samples[index].start = start;
    }

    /// Drops the samples that no time from `oldest` on needs. A track that is still too long loses its newest but one.
    pub(super) fn trim(&mut self, oldest: f64, may_grow: bool) {
        while self.samples.get(2).is_some_and(|third| third.time <= oldest) {
            self.remove(0);
        }
        // One place stays free for the next update, so that a track that may not grow never allocates.
        let places = if may_grow { MAX_SAMPLES } else { self.samples.capacity().clamp(MIN_SAMPLES, MAX_SAMPLES) };
        if self.samples.len() >= places {
            let index = self.samples.len() - 2;
            self.samples[index + 1].start = self.samples[index].start;
            self.remove(index);
        }
        if self.samples.capacity() > MIN_SAMPLES.max(4 * self.samples.len()) {
            self.samples.shrink_to(self.samples.capacity() / 2);
        }
    }

    fn remove(&mut self, index: usize) {
        if let Some(sample) = self.samples.remove(index) {
            self.heap_bytes -= sample.heap_bytes();
        }
    }

    /// Returns the samples before and after a time. Beyond either end of the track, both are from that end.
    fn around(&self, time: f64) -> Option<[&Received; 2]> {
        let next = self.first_after(time).min(self.samples.len().checked_sub(1)?);
        Some([&self.samples[next.saturating_sub(1)], &self.samples[next]])
    }

    /// Returns the two values around the render time, and the factor between them.
    pub(super) fn blend(&self, clock: &RenderClock) -> Option<Blend<'_>> {
        let render_time = clock.render_time();
        let [from, to] = self.around(render_time)?;
        let mut blend = from.blend_to(to, render_time);
        if let Some(start) = from.move_to(to).filter(|_| render_time > to.time) {
            blend.t += ((render_time - to.time).min(self.max_extrapolation(to, clock)) / (to.time - start)) as f32;
        }
        Some(blend)
    }

    pub(super) fn rewind(&self, time: f64) -> Option<Rewound<'_>> {
        let samples = self.around(time)?.map(|received| &received.sample);
        Some(Rewound::between(samples, time, self.samples.back()?.teleport_count, self.precision))
    }

    /// How far the field may be drawn beyond its `last` sample, in seconds.
    ///
    /// After a datagram, the server sends either the next change or a resend. Until that is overdue, the value may have
    /// stopped, so it is not extrapolated. Nor is it while other updates arrive, because it may be waiting for bandwidth.
    fn max_extrapolation(&self, last: &Received, clock: &RenderClock) -> f64 {
        let Some(interval) = self.steady_interval().filter(|_| !last.is_settled) else { return 0.0 };
        let overdue = clock.arrived_until() - (last.time + RESEND_DELAY + interval.max(MIN_FLUSH_WAIT));
        if overdue > MAX_SILENCE || clock.has_update_since(last.time + RESEND_DELAY) {
            return 0.0;
        }
        // The value has waited, and catches up at twice its speed instead of jumping.
        (2.0 * overdue).clamp(0.0, MAX_EXTRAPOLATION.min(interval * MAX_EXTRAPOLATION_INTERVALS))
    }
}
