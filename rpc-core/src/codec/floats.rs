//! Finds the floats inside an encoded value, and rounds them to whole numbers of steps.
//!
//! A value's *template* is its encoding without the bytes that follow each float's marker.

use std::ops::Range;

use smallvec::SmallVec;

use super::{Encoded, F32, F64, scan};

/// The floats of one value, each as a whole number of steps.
pub(crate) type Steps = SmallVec<[i64; 4]>;

/// A larger number is not quantized. Below it, extrapolation is exact even in a language that only has doubles.
const MAX_STEPS: f64 = (1_u64 << 40) as f64;

/// Returns where the 4 or 8 bytes of each float are in a valid value.
#[inline]
pub(crate) fn float_ranges(value: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut offset = 0;
    std::iter::from_fn(move || {
        loop {
            let width = match *value.get(offset)? {
                F32 => 4,
                F64 => 8,
                _ => {
                    offset += scan::head(&value[offset..]).map(|head| head.header + head.data)?;
                    continue;
                }
            };
            offset += 1 + width;
            return (offset <= value.len()).then(|| offset - width..offset);
        }
    })
}

fn to_steps(float: &[u8], precision: f64) -> Option<i64> {
    let number = match float.try_into() {
        Ok(narrow) => f32::from_be_bytes(narrow).into(),
        Err(_) => f64::from_be_bytes(float.try_into().ok()?),
    };
    let steps = (number / precision).round();
    (steps.abs() <= MAX_STEPS).then_some(steps as i64)
}

fn write_float(float: &mut [u8], steps: i64, precision: f64) {
    let number = steps as f64 * precision;
    if float.len() == 4 {
        float.copy_from_slice(&(number as f32).to_be_bytes());
    } else {
        float.copy_from_slice(&number.to_be_bytes());
    }
}

/// Writes a value's template, and returns its floats. Returns `None` if one of them is not finite, or is too large.
pub(crate) fn quantize(value: &[u8], precision: f64, template: &mut Vec<u8>) -> Option<Steps> {
    template.clear();
    let mut steps = Steps::new();
    let mut copied = 0;
    for float in float_ranges(value) {
        template.extend_from_slice(&value[copied..float.start]);
        copied = float.end;
        steps.push(to_steps(&value[float], precision)?);
    }
    template.extend_from_slice(&value[copied..]);
    Some(steps)
}

/// Returns a value that has this template, and whose floats are zero. Returns `None` if the template is not valid.
pub(crate) fn value_of_template(mut template: &[u8]) -> Option<Vec<u8>> {
    let mut value = Vec::new();
    while let Some(&marker) = template.first() {
        let (len, zeros) = match marker {
            F32 => (1, 4),
            F64 => (1, 8),
            _ => (scan::head(template).map(|head| head.header + head.data)?, 0),
        };
        value.extend_from_slice(template.split_off(..len)?);
        value.resize(value.len() + zeros, 0);
    }
    (scan::value_len(&value) == Some(value.len())).then_some(value)
}

/// Writes a copy of `value` whose floats are these numbers of steps.
pub(crate) fn dequantize(value: &[u8], steps: &[i64], precision: f64, out: &mut Vec<u8>) {
    out.clear();
    out.extend_from_slice(value);
    for (float, &steps) in float_ranges(value).zip(steps) {
        write_float(&mut out[float], steps, precision);
    }
}

/// Returns a copy of `value` whose floats are whole numbers of steps.
pub(crate) fn rounded(value: &[u8], precision: f64) -> Encoded {
    let mut copy = Encoded::from_slice(value);
    for float in float_ranges(value) {
        if let Some(steps) = to_steps(&value[float.clone()], precision) {
            write_float(&mut copy[float], steps, precision);
        }
    }
    copy
}

/// Returns whether `exact` arrives as `quantized` when it is sent with this precision.
pub(crate) fn rounds_to(exact: &[u8], quantized: &[u8], precision: f64) -> bool {
    if exact.len() != quantized.len() {
        return false;
    }
    let mut compared = 0;
    for float in float_ranges(exact) {
        let Some(steps) = to_steps(&exact[float.clone()], precision) else { return false };
        let rounded = &mut [0; 8][..float.len()];
        write_float(rounded, steps, precision);
        if exact[compared..float.start] != quantized[compared..float.start] || *rounded != quantized[float.clone()] {
            return false;
        }
        compared = float.end;
    }
    exact[compared..] == quantized[compared..]
}
