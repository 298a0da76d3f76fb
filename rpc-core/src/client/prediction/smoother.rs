//! Decides what `interpolated` gives for one `latest` field of a predicted part.
//!
//! The value moves evenly through its last step. Whenever it would jump, the jump is added as an offset, which then
//! fades. The field's type is known only when it is drawn, so an offset is kept as the two values before and after.

use std::{collections::VecDeque, time::Duration};

use serde::de::DeserializeOwned;

use super::step_clock::Turn;
use crate::{
    codec::{CodecOptions, Encoded},
    world::{Blend, Interpolate, MAX_SAMPLE_BYTES},
};

/// How long an offset takes to fade.
const FADE: Duration = Duration::from_millis(150);
/// This is enough for a correction in every frame, at 400 frames a second.
const MAX_OFFSETS: usize = 64;

/// The times of one frame, and the options with which its values are decoded.
#[derive(Clone, Copy)]
pub(in crate::client) struct DrawContext {
    /// The time of the step clock.
    pub(in crate::client) time: Duration,
    pub(in crate::client) options: CodecOptions,
}

/// A [`Blend`] that owns its values.
#[derive(Clone, PartialEq)]
struct Drawn {
    from: Encoded,
    to: Encoded,
    t: f32,
}

impl Drawn {
    fn new(Blend { from, to, t }: Blend<'_>) -> Self {
        // Equal values compare as equal, whatever they were blended from.
        let (from, t) = if t == 1.0 || from == to { (to, 1.0) } else { (from, t) };
        Self { from: Encoded::from_slice(from), to: Encoded::from_slice(to), t }
    }

    fn decode<V: Interpolate + DeserializeOwned>(&self, options: CodecOptions) -> Option<V> {
        Blend { from: &self.from, to: &self.to, t: self.t }.decode(options)
    }
}

struct Offset {
    before: Drawn,
    after: Drawn,
    since: Duration,
}

#[derive(Default)]
pub(super) struct Smoother {
    present: Encoded,
    /// The value before the last step that borrowed the part, and that step's turn.
    last_step: Option<(Encoded, Turn)>,
    /// During a replay: what would have been drawn without it.
    before_replay: Option<Drawn>,
    /// Oldest first.
    offsets: VecDeque<Offset>,
    teleport_count: u64,
}

impl Smoother {
    fn blend(&self, time: Duration) -> Blend<'_> {
        match &self.last_step {
            Some((before, turn)) => Blend { from: before, to: &self.present, t: turn.progress(time) },
            None => Blend { from: &self.present, to: &self.present, t: 1.0 },
        }
    }

    fn add_offset(&mut self, before: Drawn, after: Drawn, since: Duration) {
        let is_usable = |drawn: &Drawn| !drawn.from.is_empty() && !drawn.to.is_empty();
        if before != after && is_usable(&before) && is_usable(&after) {
            self.offsets.drain(..self.offsets.len().saturating_sub(MAX_OFFSETS - 1));
            self.offsets.push_back(Offset { before, after, since });
        }
    }

    /// Sets the value from which the calls start.
    pub(super) fn restart_from(&mut self, value: &[u8]) {
        self.present = if value.len() > MAX_SAMPLE_BYTES { Encoded::new() } else { Encoded::from_slice(value) };
    }

    /// Sets the value that a call has left. A step comes with its turn.
    pub(super) fn advance(&mut self, value: &[u8], turn: Option<Turn>) {
        if let Some(turn) = turn {
            self.last_step = Some((self.present.clone(), turn));
        }
        self.restart_from(value);
    }

    /// Switches from `ordinary` interpolation to the prediction, which starts from the server's `value`.
    pub(super) fn switch_on(&mut self, ordinary: Option<Blend<'_>>, value: &[u8], teleport_count: u64, time: Duration) {
        (self.last_step, self.teleport_count) = (None, teleport_count);
        self.restart_from(value);
        let predicted = Drawn::new(self.blend(time));
        if let Some(ordinary) = ordinary {
            self.add_offset(Drawn::new(ordinary), predicted.clone(), time);
        }
        self.before_replay = Some(predicted);
    }

    /// Switches back to `ordinary` interpolation.
    pub(super) fn switch_off(&mut self, ordinary: Option<Blend<'_>>, time: Duration) {
        if let Some(ordinary) = ordinary {
            self.add_offset(Drawn::new(self.blend(time)), Drawn::new(ordinary), time);
        }
    }

    pub(super) fn begin_replay(&mut self, time: Duration) {
        self.before_replay = Some(Drawn::new(self.blend(time)));
    }

    /// Hides the jump that a replay has caused, unless the object was teleported or `may_jump`.
    pub(super) fn end_replay(&mut self, teleport_count: u64, may_jump: bool, time: Duration) {
        let before = self.before_replay.take();
        if self.teleport_count != teleport_count || may_jump {
            (self.last_step, self.teleport_count) = (None, teleport_count);
            self.offsets.clear();
        } else if let Some(before) = before {
            self.add_offset(before, Drawn::new(self.blend(time)), time);
        }
    }

    /// Drops the offsets that have faded, and returns whether any are left.
    pub(super) fn fade(&mut self, time: Duration) -> bool {
        self.offsets.retain(|offset| offset.since + FADE > time);
        !self.offsets.is_empty()
    }

    pub(super) fn predicted<V: Interpolate + DeserializeOwned>(&self, cx: DrawContext) -> Option<V> {
        self.blend(cx.time).decode(cx.options)
    }

    pub(super) fn add_offsets<V: Interpolate + DeserializeOwned>(&self, value: V, cx: DrawContext) -> V {
        self.offsets.iter().fold(value, |value, offset| {
            let Some((before, after)) = offset.before.decode::<V>(cx.options).zip(offset.after.decode::<V>(cx.options))
            else {
                return value;
            };
            let weight = 1.0 - cx.time.saturating_sub(offset.since).div_duration_f32(FADE).min(1.0);
            // This is `value + weight * (before - after)`, for a type that can only be interpolated.
            after.interpolate(&value.interpolate(&after.interpolate(&before, weight), 0.5), 2.0)
        })
    }
}
