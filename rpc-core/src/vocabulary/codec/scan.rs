//! Finds where a value ends, without decoding it and without recursion.

/// The start of a value: the length of its header, of the data after that, and how many values it contains.
#[derive(Clone, Copy)]
pub(super) struct Head {
    pub(super) header: usize,
    pub(super) data: usize,
    pub(super) children: usize,
}

pub(super) fn head(bytes: &[u8]) -> Option<Head> {
    let number = |width: usize| Some(bytes.get(1..=width)?.iter().fold(0, |sum, &byte| sum << 8 | usize::from(byte)));
    let (header, data, children): (usize, _, _) = match *bytes.first()? {
        0x00..=0x7f | 0xc0 | 0xc2 | 0xc3 | 0xe0..=0xff => (1, 0, 0),
        map @ 0x80..=0x8f => (1, 0, usize::from(map & 0x0f) * 2),
        array @ 0x90..=0x9f => (1, 0, usize::from(array & 0x0f)),
        text @ 0xa0..=0xbf => (1, usize::from(text & 0x1f), 0),
        0xcc | 0xd0 => (1, 1, 0),
        0xcd | 0xd1 => (1, 2, 0),
        0xca | 0xce | 0xd2 => (1, 4, 0),
        0xcb | 0xcf | 0xd3 => (1, 8, 0),
        0xc4 | 0xd9 => (2, number(1)?, 0),
        0xc5 | 0xda => (3, number(2)?, 0),
        0xc6 | 0xdb => (5, number(4)?, 0),
        0xc7 => (3, number(1)?, 0),
        0xc8 => (4, number(2)?, 0),
        0xc9 => (6, number(4)?, 0),
        fixed @ 0xd4..=0xd8 => (2, 1 << (fixed - 0xd4), 0),
        0xdc => (3, 0, number(2)?),
        0xdd => (5, 0, number(4)?),
        0xde => (3, 0, number(2)? * 2),
        0xdf => (5, 0, number(4)?.checked_mul(2)?),
        0xc1 => return None,
    };
    (header.checked_add(data)?.checked_add(children)? <= bytes.len()).then_some(Head { header, data, children })
}

/// The length of the first value in `bytes`, or `None` if it is cut short or is not MessagePack.
#[inline]
pub(crate) fn value_len(bytes: &[u8]) -> Option<usize> {
    let (mut at, mut pending) = (0, 1_usize);
    while pending > 0 {
        pending -= 1;
        // Most arguments are floats and short arrays of them.
        match *bytes.get(at)? {
            super::F32 => at += 5,
            array @ 0x90..=0x9f => (at, pending) = (at + 1, pending.checked_add(usize::from(array & 0x0f))?),
            _ => {
                let head = head(&bytes[at..])?;
                (at, pending) = (at + head.header + head.data, pending.checked_add(head.children)?);
            }
        }
    }
    (at <= bytes.len()).then_some(at)
}

#[inline]
pub(super) fn is_map(marker: u8) -> bool {
    matches!(marker, 0x80..=0x8f | 0xde | 0xdf)
}

#[inline]
pub(super) fn is_array(marker: u8) -> bool {
    matches!(marker, 0x90..=0x9f | 0xdc | 0xdd)
}

/// The encoded elements of an array, or `None` if `bytes` hold something else.
pub(crate) fn elements(bytes: &[u8]) -> Option<impl Iterator<Item = &[u8]>> {
    let head = head(bytes).filter(|_| is_array(bytes[0]))?;
    Some(children(bytes, head))
}

/// The encoded keys and values of a map, or `None` if `bytes` hold something else.
pub(crate) fn entries(bytes: &[u8]) -> Option<impl Iterator<Item = (&[u8], &[u8])>> {
    let mut items = children(bytes, head(bytes).filter(|_| is_map(bytes[0]))?);
    Some(std::iter::from_fn(move || items.next().zip(items.next())))
}

fn children(bytes: &[u8], head: Head) -> impl Iterator<Item = &[u8]> {
    let mut rest = &bytes[head.header..];
    (0..head.children).map_while(move |_| rest.split_off(..value_len(rest)?))
}

/// Appends the arguments as `count` of them, which is at most 15: further ones are cut, and missing ones are `None`.
pub(crate) fn fit_arguments(args: &[u8], count: usize, out: &mut Vec<u8>) {
    let Some(given) = elements(args) else { return out.extend_from_slice(args) };
    out.push(0x90 | count as u8);
    given.chain(std::iter::repeat(&[super::NIL][..])).take(count).for_each(|arg| out.extend_from_slice(arg));
}
