//! Borrows several parts mutably at once.

use std::{any::Any, array};

use super::Store;
use crate::types::{AnyId, TypeIndex};

/// Gives out `&mut` references to the items of a slice, by indices that only grow.
struct Picker<'a, T> {
    rest: &'a mut [T],
    /// The index of the first item of `rest`.
    next: usize,
}

impl<'a, T> Picker<'a, T> {
    /// Returns `None` if the index is not above the last one.
    fn pick(&mut self, index: usize) -> Option<&'a mut T> {
        self.rest.split_off_mut(..index.checked_sub(self.next)?)?;
        self.next = index + 1;
        self.rest.split_off_first_mut()
    }
}

impl Store {
    /// Returns `None` if a part is missing, is checked out, or is named twice.
    pub(crate) fn get_many_mut<const N: usize>(
        &mut self,
        wanted: [(AnyId, TypeIndex); N],
    ) -> Option<[&mut dyn Any; N]> {
        let keys = wanted.map(|(id, type_index)| self.find_current_part(id, type_index));
        for key in keys.into_iter().flatten() {
            self.mark_dirty(key);
        }
        let mut order: [usize; N] = array::from_fn(|index| index);
        order.sort_unstable_by_key(|&index| keys[index].map(|key| (key.type_index, key.position)));

        let mut found: [Option<&mut dyn Any>; N] = array::from_fn(|_| None);
        let mut types = Picker { rest: self.parts.as_mut_slice(), next: 0 };
        for of_one_type in order.chunk_by(|&one, &other| wanted[one].1 == wanted[other].1 && keys[one].is_some()) {
            let Some(first) = keys[of_one_type[0]] else { continue };
            let mut slots = Picker { rest: types.pick(first.type_index.get())?.as_mut_slice(), next: 0 };
            for &index in of_one_type {
                let part = slots.pick(keys[index]?.position as usize)?.as_mut()?;
                found[index] = Some(&mut **part.value.as_mut()?);
            }
        }
        // The rest can only be parts that the running handler has put in place of others.
        for (name, value) in self.replacements.named_values_mut() {
            if let Some(index) = wanted.iter().position(|wanted| *wanted == name) {
                found[index] = Some(value);
            }
        }
        found.iter().all(Option::is_some).then(|| found.map(|part| part.expect("each one was found")))
    }
}
