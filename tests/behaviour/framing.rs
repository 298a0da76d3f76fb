//! The framing of docs/protocol.md, written apart from the library's. The benchmark uses it too.

pub(crate) fn varint(mut number: u64) -> Vec<u8> {
    let mut out = Vec::new();
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
    out
}

pub(crate) fn with_length(body: &[u8]) -> Vec<u8> {
    [&varint(body.len() as u64), body].concat()
}

/// A batch of the main log, sent at time 0.
pub(crate) fn batch(frames: &[u8]) -> Vec<u8> {
    with_length(&[&[0], frames].concat())
}
