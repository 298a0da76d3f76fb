//! Looks into an encoded value without knowing its type.

use std::hash::{DefaultHasher, Hash, Hasher};

use crate::codec;

/// A value that is nested deeper than this is hashed as plain bytes, so that a damaged save cannot overflow the stack.
const MAX_DEPTH: u32 = 128;

/// A member of a struct, an entry of a map, or an element of a list.
#[derive(Clone, Copy)]
pub(super) struct Child<'a> {
    /// The encoded key. It is empty for an element of a list.
    pub(super) key: &'a [u8],
    pub(super) value: &'a [u8],
}

impl<'a> Child<'a> {
    /// The text of the key, or its encoding if it is not a text.
    pub(super) fn name(&self) -> &'a [u8] {
        codec::text(self.key).map_or(self.key, str::as_bytes)
    }
}

pub(super) fn is_map(value: &[u8]) -> bool {
    codec::entries(value).is_some()
}

pub(super) fn is_list(value: &[u8]) -> bool {
    codec::elements(value).is_some()
}

pub(super) fn is_container(value: &[u8]) -> bool {
    is_map(value) || is_list(value)
}

/// The children of a map or a list. Any other value has none.
pub(super) fn children(value: &[u8]) -> Vec<Child<'_>> {
    let entries = codec::entries(value).into_iter().flatten().map(|(key, value)| Child { key, value });
    let elements = codec::elements(value).into_iter().flatten().map(|value| Child { key: &[], value });
    entries.chain(elements).collect()
}

/// The values of the tags among a map's children. They say which variant of a tagged enum the map is.
pub(super) fn tags<'a>(children: &[Child<'a>]) -> Vec<&'a [u8]> {
    children.iter().map(|child| child.value).filter(|value| codec::is_tag(value)).collect()
}

pub(super) fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Whether the order of a list's elements counts. A `HashSet` is encoded as a list, in an order of its own.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Order {
    Counts,
    Ignored,
}

/// A hash that equal values share, whatever the order of their maps and the width of their numbers.
pub(super) fn fingerprint(value: &[u8]) -> u64 {
    partial_fingerprint(value, Order::Counts, &|_| true)
}

/// Like [`fingerprint`], but it covers only the members whose names pass `is_covered`.
pub(super) fn partial_fingerprint(value: &[u8], order: Order, is_covered: &dyn Fn(&[u8]) -> bool) -> u64 {
    fingerprint_at(0, value, order, is_covered)
}

fn fingerprint_at(depth: u32, value: &[u8], order: Order, is_covered: &dyn Fn(&[u8]) -> bool) -> u64 {
    if depth > MAX_DEPTH || !is_container(value) {
        return scalar_fingerprint(value);
    }
    let is_map = is_map(value);
    let mut sum = 0_u64;
    for (index, child) in children(value).iter().enumerate().filter(|(_, child)| !is_map || is_covered(child.name())) {
        let position = (!is_map && order == Order::Counts).then_some(index);
        let content = fingerprint_at(depth + 1, child.value, order, is_covered);
        sum = sum.wrapping_add(hash((position, child.name(), content)));
    }
    hash((is_map, sum))
}

fn scalar_fingerprint(value: &[u8]) -> u64 {
    use rmp::decode::{read_f32, read_f64, read_int};
    if let Some(text) = codec::text(value) {
        hash(text)
    } else if let Ok(whole) = read_int::<i128, _>(&mut &*value) {
        hash(whole)
    } else if let Ok(number) = read_f32(&mut &*value).map(f64::from).or_else(|_| read_f64(&mut &*value)) {
        if (number as i128) as f64 == number { hash(number as i128) } else { hash(number.to_bits()) }
    } else {
        hash(value)
    }
}

/// Calls `visit` with the name of each member in a value, at any depth.
pub(super) fn visit_names<'a>(value: &'a [u8], mut visit: impl FnMut(&'a [u8])) {
    let mut pending = vec![(0, value)];
    while let Some((depth, value)) = pending.pop() {
        for child in children(value) {
            visit(child.name());
            if depth < MAX_DEPTH && is_container(child.value) {
                pending.push((depth + 1, child.value));
            }
        }
    }
}
