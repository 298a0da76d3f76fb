//! Reads `Motion` frames, keeps their values as baselines, and acknowledges them.
//!
//! It knows nothing about objects. So a value is a baseline even if its part has not appeared yet, or has gone.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use rustc_hash::FxHashMap;

use crate::{
    codec::{self, Steps},
    wire::{
        BASELINE_AGE, BASELINE_COUNT, Baselines, BitReader, EntryHeaders, FieldKey, Frame, Malformed, read_template,
    },
};

/// Baselines are kept a little longer than the server uses them, because a datagram may arrive late.
const KEPT_AGE: Duration = BASELINE_AGE.saturating_add(Duration::from_millis(250));
const KEPT_COUNT: usize = BASELINE_COUNT * 3 / 2;
/// What a field's place in the table takes.
const FIELD_BYTES: usize = 256;
/// How many `MotionAck` frames wait for a flush. The newest ones matter most.
const MAX_ACKS: usize = 16;

/// What all values of a field have in common, until the server sends one that stands alone.
pub(super) struct Template {
    pub(super) teleport_count: u64,
    /// An encoded value whose floats are zero.
    pub(super) value: Vec<u8>,
}

struct Sample {
    tick: u64,
    sent: Duration,
    template: Arc<Template>,
    steps: Steps,
}

impl Sample {
    /// The template is counted for each sample, although most samples share theirs. A queue may be half empty.
    fn bytes(&self) -> usize {
        2 * size_of::<Self>() + self.template.value.len() + 8 * self.steps.len()
    }
}

/// One value of a `Motion` frame.
pub(super) struct MotionEntry<'a> {
    pub(super) key: FieldKey,
    pub(super) template: &'a Template,
    pub(super) steps: &'a [i64],
    pub(super) age: i64,
    pub(super) header_bits: usize,
    pub(super) body_bits: usize,
}

/// What a frame says besides its entries.
pub(super) struct MotionHeader {
    pub(super) number: u64,
    pub(super) tick: u64,
    pub(super) count: usize,
    pub(super) sent: Duration,
}

pub(super) struct MotionReceiver {
    /// Each field's values, in the order of their ticks.
    fields: FxHashMap<FieldKey, VecDeque<Sample>>,
    bytes: usize,
    max_bytes: usize,
    next_sweep: Duration,
    /// The frames that have not been acknowledged yet, as the two numbers of a `MotionAck`.
    acks: VecDeque<(u64, u64)>,
}

impl MotionReceiver {
    pub(super) fn new(max_bytes: usize) -> Self {
        Self { fields: FxHashMap::default(), bytes: 0, max_bytes, next_sweep: Duration::ZERO, acks: VecDeque::new() }
    }

    /// Passes each entry of a frame to `apply`. A frame that has come too late for its baselines counts as lost.
    pub(super) fn read<E: From<Malformed>>(
        &mut self,
        frame: &MotionHeader,
        entries: &[u8],
        mut apply: impl FnMut(MotionEntry<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        self.sweep(frame.sent);
        let mut input = BitReader::new(entries);
        let mut headers = EntryHeaders::default();
        let mut has_kept_all = true;
        for _ in 0..frame.count {
            let start = input.position();
            let (key, baselines) = headers.read(&mut input)?;
            let body = input.position();
            let Some((template, steps)) = self.read_body(&mut input, key, frame.tick, baselines)? else {
                return Ok(());
            };
            let (header_bits, body_bits) = (body - start, input.position() - body);
            apply(MotionEntry { key, template: &template, steps: &steps, age: headers.age(), header_bits, body_bits })?;
            has_kept_all &= self.keep(key, Sample { tick: frame.tick, sent: frame.sent, template, steps });
        }
        if has_kept_all {
            self.note_arrival(frame.number);
        }
        Ok(())
    }

    fn read_body(
        &self,
        input: &mut BitReader<'_>,
        key: FieldKey,
        tick: u64,
        baselines: Baselines,
    ) -> Result<Option<(Arc<Template>, Steps)>, Malformed> {
        if baselines.newer_age == 0 {
            let (teleport_count, template) = read_template(input)?;
            let value = codec::value_of_template(&template).ok_or(Malformed("a template is not a value"))?;
            let steps = input.steps(codec::float_ranges(&value).count())?;
            return Ok(Some((Arc::new(Template { teleport_count, value }), steps)));
        }
        let Some(samples) = self.fields.get(&key) else { return Ok(None) };
        let at = |tick: u64| find_sample(samples, tick);
        let newer_tick = tick.wrapping_sub(baselines.newer_age);
        let Some((newer, older)) = at(newer_tick).zip(at(newer_tick.wrapping_sub(baselines.gap))) else {
            return Ok(None);
        };
        if older.steps.len() != newer.steps.len() {
            return Err(Malformed("two baselines do not fit together"));
        }
        let mut steps = baselines.predict(&older.steps, &newer.steps);
        for (step, difference) in steps.iter_mut().zip(input.steps(newer.steps.len())?) {
            *step = step.wrapping_add(difference);
        }
        Ok(Some((newer.template.clone(), steps)))
    }

    /// Returns false if there is no memory for the sample. The server then goes on without it as a baseline.
    fn keep(&mut self, key: FieldKey, sample: Sample) -> bool {
        if self.bytes + FIELD_BYTES * (self.fields.len() + 1) + sample.bytes() > self.max_bytes {
            return false;
        }
        let samples = self.fields.entry(key).or_default();
        let now = sample.sent;
        let position = samples.iter().rposition(|other| other.tick <= sample.tick);
        if position.is_none_or(|position| samples[position].tick != sample.tick) {
            self.bytes += sample.bytes();
            samples.insert(position.map_or(0, |position| position + 1), sample);
        }
        self.bytes -= drop_old_samples(samples, now);
        true
    }

    /// Forgets the fields that no longer move, about once a second.
    fn sweep(&mut self, now: Duration) {
        if now >= self.next_sweep {
            self.next_sweep = now.saturating_add(BASELINE_AGE);
            self.fields.retain(|_, samples| {
                self.bytes -= drop_old_samples(samples, now);
                samples.shrink_to(2 * samples.len());
                !samples.is_empty()
            });
        }
    }

    fn note_arrival(&mut self, number: u64) {
        match self.acks.back_mut() {
            Some((first, frames)) if number.wrapping_sub(*first) < 64 => *frames |= 1 << number.wrapping_sub(*first),
            _ => self.acks.push_back((number, 1)),
        }
        if self.acks.len() > MAX_ACKS {
            self.acks.pop_front();
        }
    }

    pub(super) fn poll_ack(&mut self) -> Option<Frame<'static>> {
        self.acks.pop_front().map(|(first, frames)| Frame::MotionAck { first, frames })
    }
}

/// A tick has at most one sample, so the search can begin where the sample would be if no tick were missing.
fn find_sample(samples: &VecDeque<Sample>, tick: u64) -> Option<&Sample> {
    let age = usize::try_from(samples.back()?.tick.checked_sub(tick)?).unwrap_or(usize::MAX);
    let mut rest = samples.range((samples.len() - 1).saturating_sub(age)..);
    rest.find(|sample| sample.tick >= tick).filter(|sample| sample.tick == tick)
}

/// Returns how much memory that frees.
fn drop_old_samples(samples: &mut VecDeque<Sample>, now: Duration) -> usize {
    let old = samples.iter().take_while(|sample| sample.sent.saturating_add(KEPT_AGE) < now).count();
    samples.drain(..old.max(samples.len().saturating_sub(KEPT_COUNT))).map(|sample| sample.bytes()).sum()
}
