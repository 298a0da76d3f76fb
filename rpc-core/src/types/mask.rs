//! Sets of a type's fields.

use super::delivery::Holders;

/// One bit for each field, by its index in the type.
pub(crate) type Mask = u64;

/// Returns the indices of the bits that are set, lowest first.
pub(crate) fn indices(mut mask: Mask) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let index = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        index
    })
}

/// Which of a type's fields are sent to whom, and how.
#[derive(Clone, Copy, Default)]
pub(crate) struct FieldMasks {
    /// The fields that every client holds.
    pub(crate) shared: Mask,
    pub(crate) owner_only: Mask,
    pub(crate) group_only: Mask,
    pub(crate) latest: Mask,
    /// The `latest` fields that have a `precision`.
    pub(crate) quantized: Mask,
}

impl FieldMasks {
    /// Builds the masks from each field's holders, `latest` flag and precision, in the order of the fields.
    pub(crate) fn new(fields: impl Iterator<Item = (Holders, bool, Option<f64>)>) -> Self {
        let mut masks = Self::default();
        for (index, (holders, is_latest, precision)) in fields.take(Mask::BITS as usize).enumerate() {
            masks.shared |= Mask::from(holders == Holders::Everyone) << index;
            masks.owner_only |= Mask::from(holders == Holders::Owner) << index;
            masks.group_only |= Mask::from(holders == Holders::Group) << index;
            masks.latest |= Mask::from(is_latest) << index;
            masks.quantized |= Mask::from(is_latest && precision.is_some()) << index;
        }
        masks
    }

    /// The fields that a client holds, depending on whether it owns the object and is in its group.
    #[inline]
    pub(crate) fn held_by(self, is_owner: bool, is_member: bool) -> Mask {
        self.shared | if is_owner { self.owner_only } else { 0 } | if is_member { self.group_only } else { 0 }
    }

    /// The fields that any client may hold.
    #[inline]
    pub(crate) fn replicated(self) -> Mask {
        self.held_by(true, true)
    }
}
