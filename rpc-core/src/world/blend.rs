//! How a `latest` field moves between two of its values. A client draws by these rules, and `seen` rewinds by them.
//!
//! All times are in seconds on the server's clock.

use serde::de::DeserializeOwned;

use super::interpolate::Interpolate;
use crate::codec::{self, CodecOptions};

/// A larger value is not kept for interpolation.
pub(crate) const MAX_SAMPLE_BYTES: usize = 512;
/// A value that changes less often than this makes single steps. It is a little over the interval of 2 Hz.
pub(crate) const MAX_INTERVAL: f64 = 0.65;
/// A gap of more than this many update intervals means that the value rested, or that an update was lost.
const LONG_GAP_INTERVALS: f64 = 1.75;

/// Two encoded values, and the interpolation factor between them.
#[derive(Clone, Copy)]
pub(crate) struct Blend<'a> {
    pub(crate) from: &'a [u8],
    pub(crate) to: &'a [u8],
    pub(crate) t: f32,
}

impl Blend<'_> {
    /// Decodes both values, and blends them.
    pub(crate) fn decode<V: Interpolate + DeserializeOwned>(&self, options: CodecOptions) -> Option<V> {
        let from: V = codec::decode(self.from, options).ok()?;
        let to: V = codec::decode(self.to, options).ok()?;
        // At the end, the sum would not give `to` exactly. Blending it with itself still normalizes a rounded rotation.
        Some(if self.t == 1.0 { to.interpolate(&to, 0.0) } else { from.interpolate(&to, self.t) })
    }

    /// Blends the values as a datagram with this `precision` would have brought them.
    pub(super) fn decode_rounded<V>(&self, precision: Option<f64>, options: CodecOptions) -> Option<V>
    where
        V: Interpolate + DeserializeOwned,
    {
        let Some(precision) = precision else { return self.decode(options) };
        let [from, to] = [self.from, self.to].map(|value| codec::rounded(value, precision));
        Blend { from: &from, to: &to, t: self.t }.decode(options)
    }
}

/// One value that a field has had.
pub(crate) struct Sample {
    /// When the field took this value.
    pub(crate) time: f64,
    /// When the field began to move from the sample before towards this one.
    pub(crate) start: f64,
    pub(crate) teleport_count: u64,
    pub(crate) bytes: codec::Encoded,
}

impl Sample {
    /// Returns the value at `time`, which does not go beyond either sample.
    pub(crate) fn blend_to<'a>(&'a self, next: &'a Self, time: f64) -> Blend<'a> {
        let t = match self.move_to(next) {
            Some(start) => ((time - start) / (next.time - start)).clamp(0.0, 1.0),
            None => f64::from(u8::from(time >= next.time)),
        };
        Blend { from: &self.bytes, to: &next.bytes, t: t as f32 }
    }

    /// When the field begins to move to the next sample. Returns `None` if it jumps there.
    pub(crate) fn move_to(&self, next: &Self) -> Option<f64> {
        Some(next.start.max(self.time)).filter(|&start| start < next.time && self.teleport_count == next.teleport_count)
    }
}

/// What a field was at a call's view time.
pub(crate) enum Rewound<'a> {
    /// The field has no history, so its present value stands for all times.
    Present,
    /// The value, and the field's `precision`.
    Past(Blend<'a>, Option<f64>),
    /// The object has been teleported since.
    Teleported,
}

impl<'a> Rewound<'a> {
    /// Rewinds to a time, given the samples around it and the object's present teleport count.
    pub(crate) fn between([from, to]: [&'a Sample; 2], time: f64, teleport_count: u64, precision: Option<f64>) -> Self {
        let drawn = if time >= to.time { to } else { from };
        if drawn.teleport_count == teleport_count {
            Self::Past(from.blend_to(to, time), precision)
        } else {
            Self::Teleported
        }
    }
}

/// The last few times between two changes of a field. Those that have not been measured yet are infinite.
pub(crate) struct Gaps([f32; 4]);

impl Default for Gaps {
    fn default() -> Self {
        Self([f32::INFINITY; 4])
    }
}

impl Gaps {
    pub(crate) fn add(&mut self, gap: f64) {
        self.0.rotate_right(1);
        self.0[0] = gap as f32;
    }

    /// The time between two updates while the field moves. Gaps that hold a lost update or a rest are left out.
    pub(crate) fn interval(&self) -> Option<f64> {
        let shortest = self.0.into_iter().fold(f32::INFINITY, f32::min);
        let is_ordinary = |gap: &f64| *gap < f64::from(shortest) * LONG_GAP_INTERVALS;
        self.0.into_iter().map(f64::from).filter(is_ordinary).reduce(f64::max)
    }

    /// When a field that seemed to rest from `rested` on began the move that ends at `end`. A slow value seems to rest
    /// between its updates too, so only a long gap shows that it really stood still.
    pub(crate) fn start_after_rest(&self, rested: f64, end: f64, usual_interval: f64) -> f64 {
        let interval = self.interval().unwrap_or(usual_interval);
        if end - rested > interval * LONG_GAP_INTERVALS { end - interval } else { rested }
    }
}
