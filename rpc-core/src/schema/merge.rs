//! Merges two changed versions of one part.

use super::Remote;
use crate::{
    codec::CodecOptions,
    types::{Error, ErrorKind, Reason, Result},
};

/// Writes into `target` each field in which `after` differs from `before`, and leaves its other fields alone.
///
/// An engine that keeps its own copy of a part uses this when that copy and the part have both changed. It passes over
/// `skip` fields. It fails if a field cannot be encoded or decoded, and has then written the fields before that one.
///
/// ```
/// #[derive(farcall::Remote, Default)]
/// struct Ship { hull: u32, ammo: u32 }
///
/// let mut ship = Ship { hull: 50, ammo: 9 };
/// farcall::merge_fields(&mut ship, &Ship { hull: 100, ammo: 9 }, &Ship { hull: 100, ammo: 8 })?;
/// assert_eq!((ship.hull, ship.ammo), (50, 8));
/// # Ok::<(), farcall::Error>(())
/// ```
pub fn merge_fields<T: Remote>(target: &mut T, before: &T, after: &T) -> Result<()> {
    let options = CodecOptions::default();
    let mut merge = |index| -> Result<(), Reason> {
        let (mut old, mut new) = (Vec::new(), Vec::new());
        before.encode_field(index, &mut old, options)?;
        after.encode_field(index, &mut new, options)?;
        if old == new { Ok(()) } else { target.decode_field(index, &new, options) }
    };
    let descriptor = T::descriptor();
    descriptor.fields.iter().enumerate().try_for_each(|(index, field)| {
        merge(index)
            .map_err(|why| Error::new(ErrorKind::Invalid, format!("`{}.{}`: {why}", descriptor.name, field.name)))
    })
}
