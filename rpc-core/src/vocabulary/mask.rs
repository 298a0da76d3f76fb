//! Sets of a type's fields.

/// One bit for each field, by its index in the type.
pub(crate) type Mask = u64;

/// The indices in a mask, lowest first.
pub(crate) fn indices(mut mask: Mask) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let index = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        index
    })
}
