//! A slab that gives the address of a slot without reading the slot. Prefetching needs that.

use std::ops::{Index, IndexMut};

pub(super) struct Slots<T> {
    slots: Vec<Option<T>>,
    vacant: Vec<usize>,
}

impl<T> Slots<T> {
    pub(super) fn new() -> Self {
        Self { slots: Vec::new(), vacant: Vec::new() }
    }

    pub(super) fn insert(&mut self, item: T) -> usize {
        let index = self.vacant.pop().unwrap_or(self.slots.len());
        match self.slots.get_mut(index) {
            Some(slot) => *slot = Some(item),
            None => self.slots.push(Some(item)),
        }
        index
    }

    pub(super) fn remove(&mut self, index: usize) -> T {
        self.vacant.push(index);
        self.slots[index].take().expect(IN_USE)
    }

    /// Returns a slot without checking whether it holds an item, because that check would load its memory.
    #[inline]
    pub(super) fn slot(&self, index: usize) -> Option<&Option<T>> {
        self.slots.get(index)
    }

    #[inline]
    pub(super) fn get_mut(&mut self, index: usize) -> Option<&mut T> {
        self.slots.get_mut(index)?.as_mut()
    }

    pub(super) fn as_mut_slice(&mut self) -> &mut [Option<T>] {
        &mut self.slots
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &T> {
        self.slots.iter().flatten()
    }

    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = (usize, &mut T)> {
        self.slots.iter_mut().enumerate().filter_map(|(index, slot)| Some((index, slot.as_mut()?)))
    }
}

const IN_USE: &str = "a slot is used only while it holds its item";

impl<T> Index<usize> for Slots<T> {
    type Output = T;

    #[inline]
    fn index(&self, index: usize) -> &T {
        self.slots[index].as_ref().expect(IN_USE)
    }
}

impl<T> IndexMut<usize> for Slots<T> {
    #[inline]
    fn index_mut(&mut self, index: usize) -> &mut T {
        self.slots[index].as_mut().expect(IN_USE)
    }
}
