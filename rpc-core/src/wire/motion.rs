//! The entries of a `Motion` frame: quantized fields, each coded against values that the client has acknowledged.

use std::{mem, time::Duration};

use super::{
    bits::{BitReader, BitWriter},
    varint::{Malformed, unzigzag, zigzag},
};
use crate::{
    codec::Steps,
    types::{Handle, Mask},
};

/// A baseline is never older than this.
pub(crate) const BASELINE_AGE: Duration = Duration::from_secs(1);
/// A baseline is always one of this many of its field's newest values.
pub(crate) const BASELINE_COUNT: usize = 64;

const FIELDS: usize = Mask::BITS as usize;

/// One field of one part.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct FieldKey(u64);

impl FieldKey {
    #[inline]
    pub(crate) fn new(handle: Handle, field: usize) -> Self {
        Self(handle.0 * FIELDS as u64 + field as u64)
    }

    pub(crate) fn handle(self) -> Handle {
        Handle(self.0 / FIELDS as u64)
    }

    #[inline]
    pub(crate) fn field(self) -> usize {
        (self.0 % FIELDS as u64) as usize
    }
}

/// The earlier values from which an entry's value is predicted. An age is a number of ticks before the frame's tick.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Baselines {
    /// It is 0 if the entry stands alone.
    pub(crate) newer_age: u64,
    /// How much older the second baseline is. It is 0 if there is only one.
    pub(crate) gap: u64,
    /// The prediction goes on beyond the newer baseline by `ahead / apart` of the way between the two.
    pub(crate) ahead: u64,
    pub(crate) apart: u64,
}

impl Baselines {
    /// Predicts a value. The arithmetic is in integers, so that every platform agrees.
    pub(crate) fn predict(self, older: &[i64], newer: &[i64]) -> Steps {
        let (ahead, apart) = (self.ahead as i64, self.apart.clamp(1, u32::MAX.into()) as i64);
        let extrapolate = |(&older, &newer): (&i64, &i64)| {
            let way = newer.wrapping_sub(older).wrapping_mul(ahead);
            newer.wrapping_add(way.wrapping_add(apart / 2).div_euclid(apart))
        };
        older.iter().zip(newer).map(extrapolate).collect()
    }

    fn write(self, out: &mut BitWriter) {
        out.put_small(self.newer_age);
        if self.newer_age != 0 {
            out.put_small(self.gap);
        }
        if self.gap != 0 {
            out.put_small(self.ahead);
            out.put_small(self.apart);
        }
    }

    fn read(input: &mut BitReader<'_>) -> Result<Self, Malformed> {
        let newer_age = input.small()?;
        let gap = if newer_age == 0 { 0 } else { input.small()? };
        let (ahead, apart) = if gap == 0 { (0, 0) } else { (input.small()?, input.small()?) };
        Ok(Self { newer_age, gap, ahead, apart })
    }
}

/// What the entries so far let both sides expect of the next. An entry that is as expected has a header of one bit.
pub(crate) struct EntryHeaders {
    key: FieldKey,
    baselines: Baselines,
    /// The entries are from this many milliseconds before the time of their datagram.
    age: i64,
    /// For each field number, how far the key moved the last time that it moved on from such a field.
    strides: [i64; FIELDS],
}

impl Default for EntryHeaders {
    fn default() -> Self {
        Self { key: FieldKey::default(), baselines: Baselines::default(), age: 0, strides: [FIELDS as i64; FIELDS] }
    }
}

impl EntryHeaders {
    /// No header is longer.
    pub(crate) const MAX_BYTES: usize = 64;

    #[inline]
    fn expected_key(&self) -> FieldKey {
        FieldKey(self.key.0.wrapping_add_signed(self.strides[self.key.field()]))
    }

    #[inline]
    fn advance(&mut self, key: FieldKey, baselines: Baselines) {
        self.strides[self.key.field()] = key.0.wrapping_sub(self.key.0).cast_signed();
        self.key = key;
        self.baselines = baselines;
    }

    pub(crate) fn age(&self) -> i64 {
        self.age
    }

    /// Sets the age of the entries that are written from now on. It is a header that announces no key and no baselines.
    #[inline]
    pub(crate) fn write_age(&mut self, out: &mut BitWriter, age: i64) {
        if mem::replace(&mut self.age, age) != age {
            out.put(1, 1);
            out.put(0, 2);
            out.put_small(zigzag(age));
        }
    }

    #[inline]
    pub(crate) fn write(&mut self, out: &mut BitWriter, key: FieldKey, baselines: Baselines) {
        let has_key = key != self.expected_key();
        let has_baselines = baselines != self.baselines;
        out.put((has_key || has_baselines).into(), 1);
        if has_key || has_baselines {
            out.put(u64::from(has_key) | u64::from(has_baselines) << 1, 2);
        }
        if has_key {
            out.put_small(zigzag(key.handle().0.wrapping_sub(self.key.handle().0).cast_signed()));
            out.put_small(key.field() as u64);
        }
        if has_baselines {
            baselines.write(out);
        }
        self.advance(key, baselines);
    }

    pub(crate) fn read(&mut self, input: &mut BitReader<'_>) -> Result<(FieldKey, Baselines), Malformed> {
        let mut flags = 0;
        while flags == 0 && input.take(1)? == 1 {
            flags = input.take(2)?;
            if flags == 0 {
                self.age = unzigzag(input.small()?);
            }
        }
        let key = if flags & 1 == 0 {
            self.expected_key()
        } else {
            let handle = self.key.handle().0.wrapping_add_signed(unzigzag(input.small()?));
            let field = input.small()?;
            if handle > u64::MAX / FIELDS as u64 || field >= FIELDS as u64 {
                return Err(Malformed("an entry names no field"));
            }
            FieldKey::new(Handle(handle), field as usize)
        };
        let baselines = if flags & 2 == 0 { self.baselines } else { Baselines::read(input)? };
        self.advance(key, baselines);
        Ok((key, baselines))
    }
}

/// Begins the body of an entry that stands alone. Its steps follow.
pub(crate) fn write_template(out: &mut BitWriter, teleport_count: u32, template: &[u8]) {
    out.put_small(teleport_count.into());
    out.put_small(template.len() as u64);
    out.append(template, 8 * template.len());
}

/// Reads what [`write_template`] wrote.
pub(crate) fn read_template(input: &mut BitReader<'_>) -> Result<(u64, Vec<u8>), Malformed> {
    let teleport_count = input.small()?;
    let template = (0..input.small()?).map(|_| Ok(input.take(8)? as u8)).collect::<Result<_, _>>()?;
    Ok((teleport_count, template))
}
