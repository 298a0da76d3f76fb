//! Undoes a client's own writes to replicated fields, so that its copy stays equal to what the server sent.

use crate::{
    codec::CodecOptions,
    store::{Part, PartKey, Store},
    types::Mask,
};

/// Restores the parts that were borrowed mutably. `dirty` and `buffer` are only working space.
pub(super) fn revert_dirty_parts(
    store: &mut Store,
    dirty: &mut Vec<PartKey>,
    buffer: &mut Vec<u8>,
    options: CodecOptions,
) {
    store.swap_dirty(dirty);
    // All flags are cleared first, so that a panic in the game's serde code leaves no part marked but unlisted.
    dirty.retain(|&key| store.clean(key).is_some());
    for key in dirty.drain(..) {
        revert(key, store.part_mut(key), buffer, options);
    }
}

/// Sets each field that differs to its baseline. A field that this client does not hold gets the type's `Default`.
fn revert(key: PartKey, part: &mut Part, buffer: &mut Vec<u8>, options: CodecOptions) {
    let Some(value) = &mut part.value else { return };
    let mut without_value = 0;
    for field in 0..key.type_entry().descriptor.fields.len() {
        let baseline = part.baseline.get(field);
        buffer.clear();
        let is_restored = !baseline.is_empty()
            && (value.encode_field(field, buffer, options).is_ok() && buffer == baseline
                || value.decode_field(field, baseline, options).is_ok());
        without_value |= Mask::from(!is_restored) << field;
    }
    if without_value != 0 {
        value.reset_fields(without_value);
    }
}
