//! A client's recent values of `latest` fields, and the render time at which it interpolates them.
//!
//! `interpolation/render_clock.rs` chooses the render time, and `interpolation/track.rs` keeps the values of one field.
//! All times are in seconds on the server's clock.

mod render_clock;
mod track;

use std::{
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::Duration,
};

use rustc_hash::FxHashMap;
use serde::de::DeserializeOwned;

pub(super) use self::track::TRACK_BYTES;
use self::{render_clock::RenderClock, track::Track};
use super::interpolate::Interpolate;
use crate::{
    codec::{self, CodecOptions},
    types::Handle,
};

/// How a value reached the client. This tells when the field took the value, and whether more will follow.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Arrival {
    /// The field has just changed. Another change or a `Resend` will follow.
    Datagram,
    /// The field has just changed, and the value came on the main log. Nothing needs to follow.
    Reliable,
    /// The field has been at rest for a while, and the server repeats its value on the main log.
    Resend,
    /// The field's part has appeared. The field may have had the value for any length of time.
    Snapshot,
}

impl Arrival {
    /// Whether the field took the value at the time when it was sent.
    fn is_timed(self) -> bool {
        matches!(self, Self::Datagram | Self::Reliable)
    }
}

/// One arriving value of a `latest` field.
pub(super) struct LatestValue<'a> {
    pub(super) stamp: u64,
    pub(super) sent: Duration,
    pub(super) arrival: Arrival,
    pub(super) teleport_count: u64,
    /// The field's `precision` on the server.
    pub(super) precision: Option<f64>,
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

/// The recent values of every `latest` field.
#[derive(Default)]
pub(super) struct InterpolationBuffer {
    tracks: FxHashMap<(Handle, usize), Track>,
    clock: RenderClock,
    /// Whether the game has interpolated any field. From then on, only such fields decide the delay.
    is_any_drawn: AtomicBool,
    extra_bytes: usize,
}

impl InterpolationBuffer {
    /// Starts the render time, with a first guess at how long updates take to arrive.
    pub(super) fn start(&mut self, server_time: Duration, latency: Duration) {
        self.clock.start(server_time.as_secs_f64(), latency.as_secs_f64());
    }

    /// Advances the render time, which never goes backwards.
    pub(super) fn advance(&mut self, server_time: Duration) {
        self.clock.advance(server_time.as_secs_f64());
    }

    pub(super) fn render_time(&self) -> Duration {
        Duration::try_from_secs_f64(self.clock.render_time()).unwrap_or_default()
    }

    /// The memory that the fields take beyond [`TRACK_BYTES`] each.
    pub(super) fn extra_bytes(&self) -> usize {
        self.extra_bytes
    }

    /// Stores an update, and returns whether it is the field's newest. Unless the field's history `may_grow`, the
    /// update replaces another one.
    pub(super) fn record(&mut self, handle: Handle, field: usize, update: &LatestValue<'_>, may_grow: bool) -> bool {
        if update.arrival.is_timed() {
            self.clock.note_update(update.sent.as_secs_f64());
        }
        let track = self.tracks.entry((handle, field)).or_insert_with(|| Track::new(update.stamp));
        let is_newest = track.accept_stamp(update.stamp);
        self.extra_bytes -= track.extra_bytes();
        let interval = track.record(update, is_newest, &self.clock);
        track.trim(self.clock.render_time(), may_grow);
        self.extra_bytes += track.extra_bytes();
        if let Some(interval) = interval
            && (track.is_drawn() || !*self.is_any_drawn.get_mut())
        {
            self.clock.note_interval(interval);
        }
        is_newest
    }

    pub(super) fn forget(&mut self, handle: Handle, field: usize) {
        if let Some(track) = self.tracks.remove(&(handle, field)) {
            self.extra_bytes -= track.extra_bytes();
        }
    }

    /// Returns the two values of a field around the render time, and the factor between them.
    pub(super) fn blend(&self, handle: Handle, field: usize) -> Option<Blend<'_>> {
        let track = self.tracks.get(&(handle, field))?;
        if !track.is_drawn() {
            track.mark_drawn();
            self.is_any_drawn.store(true, Relaxed);
        }
        track.blend(&self.clock)
    }
}
