//! Finds where a value ends, without decoding it and without recursion.

use rmp::Marker;

use super::{F32, FIXARRAY, FIXARRAY_LAST, NIL, STR32};

/// What a value's header says: its own length, the length of the data after it, and how many values are nested inside.
#[derive(Clone, Copy)]
pub(super) struct Head {
    pub(super) header: usize,
    pub(super) data: usize,
    pub(super) children: usize,
}

/// Reads the header of the first value. Returns `None` if the header is invalid, or claims more than `bytes` can hold.
pub(super) fn head(bytes: &[u8]) -> Option<Head> {
    let number = |width: usize| Some(bytes.get(1..=width)?.iter().fold(0, |sum, &byte| sum << 8 | usize::from(byte)));
    let (header, data, children): (usize, _, _) = match Marker::from_u8(*bytes.first()?) {
        Marker::FixPos(_) | Marker::FixNeg(_) | Marker::Null | Marker::False | Marker::True => (1, 0, 0),
        Marker::FixMap(len) => (1, 0, usize::from(len) * 2),
        Marker::FixArray(len) => (1, 0, len.into()),
        Marker::FixStr(len) => (1, len.into(), 0),
        Marker::U8 | Marker::I8 => (1, 1, 0),
        Marker::U16 | Marker::I16 => (1, 2, 0),
        Marker::F32 | Marker::U32 | Marker::I32 => (1, 4, 0),
        Marker::F64 | Marker::U64 | Marker::I64 => (1, 8, 0),
        Marker::Bin8 | Marker::Str8 => (2, number(1)?, 0),
        Marker::Bin16 | Marker::Str16 => (3, number(2)?, 0),
        Marker::Bin32 | Marker::Str32 => (5, number(4)?, 0),
        Marker::Ext8 => (3, number(1)?, 0),
        Marker::Ext16 => (4, number(2)?, 0),
        Marker::Ext32 => (6, number(4)?, 0),
        Marker::FixExt1 => (2, 1, 0),
        Marker::FixExt2 => (2, 2, 0),
        Marker::FixExt4 => (2, 4, 0),
        Marker::FixExt8 => (2, 8, 0),
        Marker::FixExt16 => (2, 16, 0),
        Marker::Array16 => (3, 0, number(2)?),
        Marker::Array32 => (5, 0, number(4)?),
        Marker::Map16 => (3, 0, number(2)? * 2),
        Marker::Map32 => (5, 0, number(4)?.checked_mul(2)?),
        Marker::Reserved => return None,
    };
    (header.checked_add(data)?.checked_add(children)? <= bytes.len()).then_some(Head { header, data, children })
}

/// The length of the first value in `bytes`, or `None` if it is cut short or is not MessagePack.
#[inline]
pub(crate) fn value_len(bytes: &[u8]) -> Option<usize> {
    let mut offset = 0;
    let mut pending = 1_usize;
    while pending > 0 {
        pending -= 1;
        // Most arguments are floats and short arrays of them.
        match *bytes.get(offset)? {
            F32 => offset += 5,
            array @ FIXARRAY..=FIXARRAY_LAST => {
                offset += 1;
                pending = pending.checked_add(usize::from(array & 0x0f))?;
            }
            _ => {
                let head = head(&bytes[offset..])?;
                offset += head.header + head.data;
                pending = pending.checked_add(head.children)?;
            }
        }
    }
    (offset <= bytes.len()).then_some(offset)
}

#[inline]
pub(super) fn is_map(marker: u8) -> bool {
    matches!(Marker::from_u8(marker), Marker::FixMap(_) | Marker::Map16 | Marker::Map32)
}

#[inline]
pub(super) fn is_array(marker: u8) -> bool {
    matches!(Marker::from_u8(marker), Marker::FixArray(_) | Marker::Array16 | Marker::Array32)
}

pub(super) fn is_bytes(marker: u8) -> bool {
    matches!(Marker::from_u8(marker), Marker::Bin8 | Marker::Bin16 | Marker::Bin32)
}

pub(super) fn is_string(marker: u8) -> bool {
    matches!(Marker::from_u8(marker), Marker::FixStr(_) | Marker::Str8 | Marker::Str16 | Marker::Str32)
}

pub(super) fn is_extension(marker: u8) -> bool {
    use Marker::{Ext8, Ext16, Ext32, FixExt1, FixExt2, FixExt4, FixExt8, FixExt16};
    matches!(Marker::from_u8(marker), Ext8 | Ext16 | Ext32 | FixExt1 | FixExt2 | FixExt4 | FixExt8 | FixExt16)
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

/// The content of a string, or `None` if `bytes` hold something else.
pub(crate) fn text(bytes: &[u8]) -> Option<&str> {
    let head = head(bytes).filter(|_| is_string(bytes[0]))?;
    str::from_utf8(&bytes[head.header..][..head.data]).ok()
}

/// The content of a byte string, if `bytes` hold exactly that.
pub(super) fn byte_string(bytes: &[u8]) -> Option<&[u8]> {
    let head = head(bytes).filter(|head| is_bytes(bytes[0]) && head.header + head.data == bytes.len())?;
    Some(&bytes[head.header..])
}

/// Whether this is an enum's tag, in a value that was encoded with `CodecOptions::marking_tags`.
pub(crate) fn is_tag(bytes: &[u8]) -> bool {
    matches!(bytes, [STR32, 0, 0, ..])
}

/// Appends a value that was encoded with `CodecOptions::marking_tags`, in its ordinary encoding.
pub(crate) fn copy_without_marks(mut bytes: &[u8], out: &mut Vec<u8>) {
    while let Some(item) = head(bytes).and_then(|head| bytes.split_off(..head.header + head.data)) {
        match is_tag(item).then(|| text(item)).flatten() {
            Some(tag) => _ = rmp::encode::write_str(out, tag),
            None => out.extend_from_slice(item),
        }
    }
}

/// Appends the arguments as an array of exactly `count` items, which is at most 15. Extra arguments are dropped, and
/// missing ones become `None`.
pub(crate) fn fit_arguments(args: &[u8], count: usize, out: &mut Vec<u8>) {
    let Some(given) = elements(args) else { return out.extend_from_slice(args) };
    out.push(FIXARRAY | count as u8);
    for arg in given.chain(std::iter::repeat(&[NIL][..])).take(count) {
        out.extend_from_slice(arg);
    }
}
