//! A slab whose places can be named without being read, which prefetching needs.

use std::ops::{Index, IndexMut};

pub(super) struct Shelf<T> {
    places: Vec<Option<T>>,
    vacant: Vec<usize>,
}

impl<T> Shelf<T> {
    pub(super) fn new() -> Self {
        Self { places: Vec::new(), vacant: Vec::new() }
    }

    pub(super) fn insert(&mut self, item: T) -> usize {
        let slot = self.vacant.pop().unwrap_or(self.places.len());
        match self.places.get_mut(slot) {
            Some(place) => *place = Some(item),
            None => self.places.push(Some(item)),
        }
        slot
    }

    pub(super) fn remove(&mut self, slot: usize) -> T {
        self.vacant.push(slot);
        self.places[slot].take().expect(IN_USE)
    }

    #[inline]
    pub(super) fn place(&self, slot: usize) -> Option<&Option<T>> {
        self.places.get(slot)
    }

    #[inline]
    pub(super) fn get_mut(&mut self, slot: usize) -> Option<&mut T> {
        self.places.get_mut(slot)?.as_mut()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &T> {
        self.places.iter().flatten()
    }

    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = (usize, &mut T)> {
        self.places.iter_mut().enumerate().filter_map(|(slot, place)| Some((slot, place.as_mut()?)))
    }
}

const IN_USE: &str = "a slot is used only while it holds its item";

impl<T> Index<usize> for Shelf<T> {
    type Output = T;

    #[inline]
    fn index(&self, slot: usize) -> &T {
        self.places[slot].as_ref().expect(IN_USE)
    }
}

impl<T> IndexMut<usize> for Shelf<T> {
    #[inline]
    fn index_mut(&mut self, slot: usize) -> &mut T {
        self.places[slot].as_mut().expect(IN_USE)
    }
}
