//! The recent values of the moving fields that have a `precision`, and their encodings in the current flush.

use std::{collections::VecDeque, mem, ops::Range, time::Duration};

use rustc_hash::FxHashMap;

use crate::{
    codec::{self, Steps},
    schema::registry,
    session::FRAME_BYTES,
    store::{PartKey, Store},
    wire::{
        BASELINE_AGE, BASELINE_COUNT, Baselines, BitWriter, EntryHeaders, FieldKey, MOTION_HEADER_BYTES, write_template,
    },
};

/// A longer body would not fit a datagram. Such a value is sent as if its field had no `precision`.
const MAX_BODY_BYTES: usize = FRAME_BYTES - MOTION_HEADER_BYTES - EntryHeaders::MAX_BYTES;
/// How many encodings of one value are kept for further viewers.
const MAX_SHARED_BODIES: usize = 32;
/// A line through two values says nothing about a value that is this many changes away.
const MAX_CHANGES: u64 = 1_000;

/// The ticks of the newest values of one field that a viewer has acknowledged, newest first. No tick is 0.
pub(super) type AcknowledgedTicks = [u64; 3];

struct Sample {
    tick: u64,
    time: Duration,
    /// In how many flushes the field had changed by then.
    changes: u64,
    steps: Steps,
}

/// The body of an entry, for the viewers that have the same baselines and the same form of values.
#[derive(Clone)]
struct SharedBody {
    acknowledged: AcknowledgedTicks,
    has_shapes: bool,
    baselines: Baselines,
    /// Where it is in [`Buffers::bodies`].
    bytes: Range<usize>,
    bits: usize,
}

/// The body of an entry, and what it is coded against.
pub(super) struct Body<'a> {
    pub(super) baselines: Baselines,
    pub(super) bytes: &'a [u8],
    pub(super) bits: usize,
}

#[derive(Default)]
struct Buffers {
    /// The bodies of the current flush.
    bodies: Vec<u8>,
    bits: BitWriter,
    template: Vec<u8>,
}

#[derive(Default)]
struct FieldHistory {
    /// Oldest first. All of them have the same template and the same teleport count.
    samples: VecDeque<Sample>,
    /// The template with its names, and in its compact form.
    templates: [Vec<u8>; 2],
    teleport_count: u32,
    changes: u64,
    /// The last tick at which a sample was wanted. The field may not have had a value that can be quantized.
    sampled_tick: u64,
    bodies: Vec<SharedBody>,
}

impl FieldHistory {
    fn sample(&mut self, key: PartKey, field: usize, store: &Store, template: &mut Vec<u8>) -> Option<Steps> {
        let precision = key.type_entry().descriptor.fields[field].precision?;
        let part = store.part(key);
        let value = Some(part.baseline.get(field)).filter(|value| !value.is_empty())?;
        let steps = codec::quantize(value, precision, template).filter(|_| template.len() < MAX_BODY_BYTES)?;
        if *template != self.templates[0] {
            self.samples.clear();
            self.templates[0].clear();
            let form = registry().forms.field(key.type_index().get(), field);
            // A value that has no compact form hides its floats inside an extension.
            codec::quantize(form.compact(value, &mut Vec::new()), precision, &mut self.templates[1])
                .filter(|compact| compact.len() == steps.len())?;
            self.templates[0].clone_from(template);
        }
        if mem::replace(&mut self.teleport_count, part.teleport_count) != part.teleport_count {
            self.samples.clear();
        }
        Some(steps)
    }

    fn drop_old_samples(&mut self, now: Duration) {
        while self.samples.len() > BASELINE_COUNT
            || self.samples.front().is_some_and(|old| old.time + BASELINE_AGE < now)
        {
            self.samples.pop_front();
        }
    }

    fn at(&self, tick: u64) -> Option<&Sample> {
        self.samples.get(self.samples.binary_search_by_key(&tick, |sample| sample.tick).ok()?)
    }

    /// Writes how the newest sample differs from its prediction. Returns `None` if the viewer has no usable baseline.
    fn write_difference(&self, acknowledged: AcknowledgedTicks, out: &mut BitWriter) -> Option<Baselines> {
        let current = self.samples.back()?;
        let newer = self.at(acknowledged[0])?;
        // Baselines that lie further apart give a speed with less rounding error.
        let older = acknowledged[1..].iter().rev().find_map(|&tick| self.at(tick));
        let older =
            older.filter(|older| older.changes < newer.changes && current.changes - older.changes <= MAX_CHANGES);
        let mut baselines = Baselines { newer_age: current.tick - newer.tick, ..Baselines::default() };
        if let Some(older) = older {
            baselines.gap = newer.tick - older.tick;
            baselines.ahead = current.changes - newer.changes;
            baselines.apart = newer.changes - older.changes;
        }
        let mut differences = baselines.predict(&older.unwrap_or(newer).steps, &newer.steps);
        for (predicted, actual) in differences.iter_mut().zip(&current.steps) {
            *predicted = actual - *predicted;
        }
        out.put_steps(&differences);
        Some(baselines)
    }

    fn encode(&self, acknowledged: AcknowledgedTicks, has_shapes: bool, buffers: &mut Buffers) -> Option<SharedBody> {
        let Buffers { bodies, bits, .. } = buffers;
        bits.clear();
        let baselines = self.write_difference(acknowledged, bits).filter(|_| bits.as_bytes().len() <= MAX_BODY_BYTES);
        if baselines.is_none() {
            bits.clear();
            write_template(bits, self.teleport_count, &self.templates[usize::from(has_shapes)]);
            bits.put_steps(&self.samples.back()?.steps);
        }
        let start = bodies.len();
        bodies.extend_from_slice(Some(bits.as_bytes()).filter(|body| body.len() <= MAX_BODY_BYTES)?);
        let baselines = baselines.unwrap_or_default();
        Some(SharedBody { acknowledged, has_shapes, baselines, bytes: start..bodies.len(), bits: bits.len() })
    }
}

#[derive(Default)]
pub(in crate::server::replication) struct MotionHistory {
    fields: FxHashMap<FieldKey, FieldHistory>,
    /// The number of the current flush.
    tick: u64,
    now: Duration,
    next_sweep: Duration,
    buffers: Buffers,
}

impl MotionHistory {
    pub(in crate::server::replication) fn begin_flush(&mut self, now: Duration) {
        self.tick += 1;
        self.now = now;
        self.buffers.bodies.clear();
        if now >= self.next_sweep {
            self.next_sweep = now + BASELINE_AGE;
            self.fields.retain(|_, history| history.samples.back().is_some_and(|last| last.time + BASELINE_AGE >= now));
        }
    }

    pub(super) fn tick(&self) -> u64 {
        self.tick
    }

    pub(super) fn now(&self) -> Duration {
        self.now
    }

    pub(super) fn contains(&self, field: FieldKey) -> bool {
        self.fields.contains_key(&field)
    }

    /// Notes that a field has changed since the last flush.
    pub(in crate::server::replication) fn note_change(&mut self, field: FieldKey) {
        if let Some(history) = self.fields.get_mut(&field) {
            history.changes += 1;
        }
    }

    /// Encodes a field's published value for one viewer. Returns `None` if the value cannot be quantized.
    #[inline]
    pub(super) fn encode(
        &mut self,
        store: &Store,
        part: PartKey,
        field: FieldKey,
        acknowledged: AcknowledgedTicks,
        has_shapes: bool,
    ) -> Option<Body<'_>> {
        let history = self.fields.entry(field).or_default();
        if mem::replace(&mut history.sampled_tick, self.tick) != self.tick {
            history.bodies.clear();
            let steps = history.sample(part, field.field(), store, &mut self.buffers.template)?;
            history.samples.push_back(Sample { tick: self.tick, time: self.now, changes: history.changes, steps });
            history.drop_old_samples(self.now);
        }
        history.samples.back().filter(|newest| newest.tick == self.tick)?;
        let fits = |body: &&SharedBody| body.acknowledged == acknowledged && body.has_shapes == has_shapes;
        let SharedBody { baselines, bytes, bits, .. } = match history.bodies.iter().find(fits) {
            Some(body) => body.clone(),
            None => {
                let body = history.encode(acknowledged, has_shapes, &mut self.buffers)?;
                history.bodies.extend((history.bodies.len() < MAX_SHARED_BODIES).then(|| body.clone()));
                body
            }
        };
        Some(Body { baselines, bytes: &self.buffers.bodies[bytes], bits })
    }

    pub(in crate::server::replication) fn len(&self) -> usize {
        self.fields.len()
    }
}
