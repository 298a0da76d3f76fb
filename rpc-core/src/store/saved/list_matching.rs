//! Finds where each element of a list has gone. An element whose fate is in doubt is left without a partner.

use std::{collections::HashMap, hash::Hash};

use super::{
    identity::{Label, may_be_changed},
    shape::{Child, fingerprint},
};
use crate::codec;

/// Pairs of positions in an old list and a new one. Each position is in at most one pair.
pub(super) struct Pairs {
    new_of_old: Vec<Option<usize>>,
    is_taken: Vec<bool>,
}

impl Pairs {
    pub(super) fn new(old_len: usize, new_len: usize) -> Self {
        Self { new_of_old: vec![None; old_len], is_taken: vec![false; new_len] }
    }

    /// Groups the positions that have no partner yet by their keys. In each group that `accepts` approves of, it pairs
    /// the old positions with the new ones in order.
    pub(super) fn pair_by<K: Hash + Eq>(
        &mut self,
        old_key: impl Fn(usize) -> K,
        new_key: impl Fn(usize) -> K,
        accepts: impl Fn(&[usize], &[usize]) -> bool,
    ) {
        let mut groups = HashMap::<K, (Vec<usize>, Vec<usize>)>::new();
        for old in (0..self.new_of_old.len()).filter(|&old| self.new_of_old[old].is_none()) {
            groups.entry(old_key(old)).or_default().0.push(old);
        }
        if groups.is_empty() {
            return;
        }
        for new in (0..self.is_taken.len()).filter(|&new| !self.is_taken[new]) {
            if let Some(group) = groups.get_mut(&new_key(new)) {
                group.1.push(new);
            }
        }
        for (old, new) in groups.into_values().filter(|(old, new)| !new.is_empty() && accepts(old, new)) {
            for (old, new) in old.into_iter().zip(new) {
                self.new_of_old[old] = Some(new);
                self.is_taken[new] = true;
            }
        }
    }

    pub(super) fn has_moves(&self) -> bool {
        self.new_of_old.iter().enumerate().any(|(old, new)| new.is_some_and(|new| new != old))
    }

    /// Returns the new position of each old one.
    pub(super) fn finish(self) -> Vec<Option<usize>> {
        self.new_of_old
    }

    /// Undoes the pairs that `keeps` rejects.
    fn retain(&mut self, keeps: impl Fn(usize, usize) -> bool) {
        for (old, partner) in self.new_of_old.iter_mut().enumerate() {
            if let Some(new) = partner.take_if(|new| !keeps(old, *new)) {
                self.is_taken[new] = false;
            }
        }
    }

    /// Returns the neighbours of each old position, and of each new one.
    fn neighbours(&self) -> (Vec<Neighbours>, Vec<Neighbours>) {
        let taken: Vec<_> = self.is_taken.iter().enumerate().map(|(new, is_taken)| is_taken.then_some(new)).collect();
        (Neighbours::in_list(&self.new_of_old), Neighbours::in_list(&taken))
    }
}

/// The nearest elements on each side that have a partner, given by their new positions.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Neighbours {
    before: Option<usize>,
    after: Option<usize>,
}

impl Neighbours {
    fn in_list(partners: &[Option<usize>]) -> Vec<Self> {
        let mut all = vec![Self::default(); partners.len()];
        for index in 1..partners.len() {
            all[index].before = partners[index - 1].or(all[index - 1].before);
        }
        for index in (1..partners.len()).rev() {
            all[index - 1].after = partners[index].or(all[index].after);
        }
        all
    }
}

/// Returns the new position of each old element. `is_interchangeable` says whether two old positions have the same
/// unknown members, so that confusing them does no harm.
pub(super) fn match_elements(
    old: &[Child<'_>],
    new: &[Child<'_>],
    is_interchangeable: impl Fn(usize, usize) -> bool,
) -> Vec<Option<usize>> {
    let [old_values, new_values] =
        [old, new].map(|list| list.iter().map(|element| fingerprint(element.value)).collect::<Vec<_>>());
    let [old_labels, new_labels] =
        [old, new].map(|list| list.iter().map(|element| Label::of(element.value)).collect::<Vec<_>>());
    let is_empty_slot = |element: Child<'_>| element.value == [codec::NIL];
    let is_unique = |olds: &[usize], news: &[usize]| olds.len() == 1 && news.len() == 1;
    let are_interchangeable = |olds: &[usize]| olds.iter().all(|&other| is_interchangeable(olds[0], other));
    let mut pairs = Pairs::new(old.len(), new.len());

    // First come the elements that are unchanged, or that have an identifier, wherever they have moved.
    let is_unique_value = |olds: &[usize], news: &[usize]| is_unique(olds, news) && !is_empty_slot(old[olds[0]]);
    pairs.pair_by(|at| old_values[at], |at| new_values[at], is_unique_value);
    let is_identified = |olds: &[usize], news: &[usize]| is_unique(olds, news) && old_labels[olds[0]].is_certain;
    pairs.pair_by(|at| old_labels[at], |at| new_labels[at], is_identified);

    // A stretch between two of those was changed in place, if it has kept its length and each element fits.
    let (old_neighbours, new_neighbours) = pairs.neighbours();
    let involves_empty_slot = |from: usize, to: usize| is_empty_slot(old[from]) || is_empty_slot(new[to]);
    let fits = |(&from, &to): (&usize, &usize)| {
        involves_empty_slot(from, to) || may_be_changed(old[from].value, new[to].value)
    };
    let is_in_place = |olds: &[usize], news: &[usize]| olds.len() == news.len() && olds.iter().zip(news).all(fits);
    pairs.pair_by(|at| old_neighbours[at], |at| new_neighbours[at], is_in_place);
    pairs.retain(|from, to| !involves_empty_slot(from, to));

    // Equal elements keep their order. If some of them are gone, only their neighbours can tell which.
    let is_safe = |olds: &[usize], news: &[usize]| olds.len() <= news.len() || are_interchangeable(olds);
    let is_complete = |olds: &[usize], news: &[usize]| olds.len() <= news.len();
    pairs.pair_by(
        |at| (old_values[at], old_neighbours[at].before),
        |at| (new_values[at], new_neighbours[at].before),
        is_complete,
    );
    pairs.pair_by(|at| old_values[at], |at| new_values[at], is_safe);

    // What is left has both moved and changed.
    let is_recognised = |olds: &[usize], news: &[usize]| {
        let is_common = old_labels[olds[0]].is_certain && news.len() <= olds.len() && are_interchangeable(olds);
        is_unique(olds, news) || is_common
    };
    pairs.pair_by(|at| old_labels[at], |at| new_labels[at], is_recognised);
    pairs.finish()
}
