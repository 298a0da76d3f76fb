//! The recent values of the fields that are marked `rewind`, as the clients were sent them.

use std::{collections::VecDeque, mem, time::Duration};

use rustc_hash::FxHashMap;

use super::step_ages::StepAges;
use crate::{
    codec::Encoded,
    session::IDLE_RESEND_DELAY,
    store::{Part, PartKey, Store},
    types::{Handle, Mask, indices},
    wire::{FieldKey, millis},
    world::{Gaps, MAX_INTERVAL, MAX_SAMPLE_BYTES, Rewound, Sample},
};

#[derive(Default)]
struct FieldHistory {
    /// Oldest first.
    samples: VecDeque<Sample>,
    gaps: Gaps,
    /// When the field got its first sample. That is the value at the spawn, which tells nothing about the speed of updates.
    first_time: f64,
}

impl FieldHistory {
    /// Adds a sample, and plans the move towards it as a client does.
    fn push(&mut self, mut sample: Sample, flush_interval: f64) {
        if let Some(replaced) = self.samples.back().filter(|last| last.time >= sample.time) {
            (sample.time, sample.start) = (replaced.time, replaced.time);
            self.samples.pop_back();
        }
        if let Some(last) = self.samples.back() {
            let gap = sample.time - last.time;
            let is_first = last.time == self.first_time;
            if gap <= MAX_INTERVAL && !is_first {
                self.gaps.add(gap);
            }
            sample.start = if is_first || gap > IDLE_RESEND_DELAY.as_secs_f64() {
                self.gaps.start_after_rest(last.time, sample.time, flush_interval)
            } else {
                last.time
            };
        } else {
            self.first_time = sample.time;
        }
        self.samples.push_back(sample);
    }
}

#[derive(Default)]
pub(in crate::server) struct RewindHistory {
    fields: FxHashMap<FieldKey, FieldHistory>,
    /// The fields that have changed since the last flush.
    changed: FxHashMap<Handle, Mask>,
    last_flush: Duration,
    /// The seconds between the last two moments that flushes stood for.
    flush_interval: f64,
}

impl RewindHistory {
    #[inline]
    pub(super) fn note_change(&mut self, key: PartKey, handle: Handle, fields: Mask) {
        let fields = fields & key.type_entry().rewind;
        if fields != 0 {
            *self.changed.entry(handle).or_default() |= fields;
        }
    }

    pub(super) fn remove_part(&mut self, key: PartKey, handle: Handle) {
        for field in indices(key.type_entry().rewind) {
            self.fields.remove(&FieldKey::new(handle, field));
        }
    }

    /// Keeps the values that a flush sends, and drops those that are older than anyone can ask for.
    pub(super) fn record(&mut self, store: &Store, ages: &StepAges, moment: Duration, oldest: Duration) {
        // Several flushes may stand for one moment.
        if moment > self.last_flush {
            self.flush_interval = (moment - mem::replace(&mut self.last_flush, moment)).as_secs_f64();
        }
        for (handle, fields) in self.changed.drain() {
            let Some(part) = store.resolve(handle).map(|key| store.part(key)) else { continue };
            let time = Duration::from_millis(millis(moment).saturating_add_signed(-ages.get(handle))).as_secs_f64();
            for field in indices(fields) {
                let history = self.fields.entry(FieldKey::new(handle, field)).or_default();
                let bytes = part.baseline.get(field);
                if bytes.len() > MAX_SAMPLE_BYTES {
                    history.samples.clear();
                    continue;
                }
                let (teleport_count, bytes) = (part.teleport_count.into(), Encoded::from_slice(bytes));
                history.push(Sample { time, start: time, teleport_count, bytes }, self.flush_interval);
                while history.samples.get(1).is_some_and(|second| second.time <= oldest.as_secs_f64()) {
                    history.samples.pop_front();
                }
            }
        }
    }

    pub(in crate::server) fn rewind(&self, key: PartKey, part: &Part, field: usize, time: Duration) -> Rewound<'_> {
        // Nobody sees a stale part, so its changes are not recorded.
        let history = self.fields.get(&FieldKey::new(part.handle, field)).filter(|_| !part.is_stale);
        let Some(samples) = history.map(|history| &history.samples).filter(|samples| !samples.is_empty()) else {
            return Rewound::Present;
        };
        let time = time.as_secs_f64();
        let next = samples.partition_point(|sample| sample.time <= time).min(samples.len() - 1);
        let precision = key.type_entry().descriptor.fields[field].precision;
        Rewound::between(
            [&samples[next.saturating_sub(1)], &samples[next]],
            time,
            part.teleport_count.into(),
            precision,
        )
    }

    pub(super) fn len(&self) -> usize {
        self.fields.len()
    }
}
