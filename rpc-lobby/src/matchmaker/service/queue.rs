//! The tickets that wait for one kind of match, and the choice of which go next.

use std::collections::{BTreeMap, BTreeSet};

/// Ticket numbers by the size of their party. A lower number has waited longer.
#[derive(Default)]
pub(super) struct Queue(BTreeMap<usize, BTreeSet<u64>>);

impl Queue {
    pub(super) fn insert(&mut self, players: usize, ticket: u64) {
        self.0.entry(players).or_default().insert(ticket);
    }

    pub(super) fn remove(&mut self, players: usize, ticket: u64) {
        if self.0.get_mut(&players).is_some_and(|tickets| tickets.remove(&ticket) && tickets.is_empty()) {
            self.0.remove(&players);
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Returns the oldest tickets that fill a match exactly, oldest first. A ticket that fits no match does not block
    /// those behind it.
    ///
    /// Only the oldest few tickets of each party size can be picked, so the cost does not grow with the queue.
    pub(super) fn pick(&self, size: usize) -> Option<Vec<u64>> {
        let mut candidates = Vec::new();
        for (&players, tickets) in &self.0 {
            candidates.extend(tickets.iter().take(size / players).map(|&ticket| (ticket, players)));
        }
        candidates.sort_unstable();
        // Bit n of `sums[i]` says that some of the candidates from i on add up to n players.
        let mut sums = vec![1u128; candidates.len() + 1];
        for (i, (_, players)) in candidates.iter().enumerate().rev() {
            sums[i] = sums[i + 1] | (sums[i + 1] << players);
        }
        let mut picked = Vec::new();
        let mut missing = size;
        for (&(ticket, players), later) in candidates.iter().zip(&sums[1..]) {
            if players <= missing && (later >> (missing - players)) & 1 == 1 {
                picked.push(ticket);
                missing -= players;
            }
        }
        (missing == 0).then_some(picked)
    }
}
