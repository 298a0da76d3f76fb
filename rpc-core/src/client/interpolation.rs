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

pub(super) use self::track::TRACK_BYTES;
use self::{render_clock::RenderClock, track::Track};
use crate::{
    types::Handle,
    world::{Blend, Rewound},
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
    /// Whether the field must keep its value, because its part is predicted.
    pub(super) is_only_sampled: bool,
    /// Whether the field is marked `rewind`.
    pub(super) is_rewound: bool,
    pub(super) bytes: &'a [u8],
}

/// The recent values of every `latest` field.
#[derive(Default)]
pub(super) struct InterpolationBuffer {
    tracks: FxHashMap<(Handle, usize), Track>,
    clock: RenderClock,
    /// Whether the game has interpolated any field. From then on, only such fields decide the delay.
    is_any_drawn: AtomicBool,
    /// The samples of `rewind` fields are kept back to this time.
    oldest_view_time: Option<f64>,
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

    pub(super) fn keep_from(&mut self, oldest_view_time: Duration) {
        self.oldest_view_time = Some(oldest_view_time.as_secs_f64());
    }

    /// The memory that the fields take beyond [`TRACK_BYTES`] each.
    pub(super) fn extra_bytes(&self) -> usize {
        self.extra_bytes
    }

    /// Stores an update, and returns whether the field should take its value. Unless the field's history `may_grow`,
    /// the update replaces another one.
    pub(super) fn record(&mut self, handle: Handle, field: usize, update: &LatestValue<'_>, may_grow: bool) -> bool {
        let track = self.tracks.entry((handle, field)).or_insert_with(|| Track::new(update.stamp));
        // The confirmation of a call repeats values that have not changed, and may have waited behind a lost packet.
        if update.arrival.is_timed() && !track.is_repeated_by(update) {
            self.clock.note_update(update.sent.as_secs_f64());
        }
        let is_newest = track.accept_stamp(update.stamp);
        self.extra_bytes -= track.extra_bytes();
        let interval = track.record(update, is_newest, &self.clock);
        track.trim(self.oldest_view_time.filter(|_| update.is_rewound).unwrap_or(self.clock.render_time()), may_grow);
        self.extra_bytes += track.extra_bytes();
        if let Some(interval) = interval
            && (track.is_drawn() || !*self.is_any_drawn.get_mut())
        {
            self.clock.note_interval(interval);
        }
        !update.is_only_sampled && track.accept_value(update)
    }

    pub(super) fn forget(&mut self, handle: Handle, field: usize) {
        if let Some(track) = self.tracks.remove(&(handle, field)) {
            self.extra_bytes -= track.extra_bytes();
        }
    }

    /// Returns the two values of a field around the render time, and the factor between them.
    pub(super) fn blend(&self, handle: Handle, field: usize) -> Option<Blend<'_>> {
        self.tracks.get(&(handle, field))?.blend(&self.clock)
    }

    /// Works like [`blend`](Self::blend), and notes that the game draws the field.
    pub(super) fn draw(&self, handle: Handle, field: usize) -> Option<Blend<'_>> {
        let track = self.tracks.get(&(handle, field))?;
        if !track.is_drawn() {
            track.mark_drawn();
            self.is_any_drawn.store(true, Relaxed);
        }
        track.blend(&self.clock)
    }

    pub(super) fn rewind(&self, handle: Handle, field: usize, view_time: Duration) -> Rewound<'_> {
        let track = self.tracks.get(&(handle, field));
        track.and_then(|track| track.rewind(view_time.as_secs_f64())).unwrap_or(Rewound::Present)
    }

    /// How often the part had been teleported when the field took its present value.
    pub(super) fn teleports(&self, handle: Handle, field: usize) -> u64 {
        self.tracks.get(&(handle, field)).map_or(0, Track::teleport_count)
    }
}
