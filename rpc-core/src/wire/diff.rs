//! Finds a short patch between two values, in time that is proportional to their size.
//!
//! It walks both values in step. After a difference, it looks for the place where they agree again: at the same
//! distance, which finds a replaced item, and in an index of the old value, which finds what has moved.

use std::{hash::BuildHasher, iter};

use rustc_hash::FxBuildHasher;

use super::patch::{Edit, Patch};

/// Fewer equal bytes would not pay for a step.
const MIN_MATCH: usize = 4;
/// The index holds the run of this length at every `INDEX_STRIDE` bytes of the old value.
const INDEX_RUN: usize = 16;
const INDEX_STRIDE: usize = 8;
/// Matches are compared only up to this length. One that reaches it is taken at once.
const LONG_MATCH: usize = 64;

/// A place where both values agree.
#[derive(Clone, Copy)]
struct Match {
    old: usize,
    new: usize,
    len: usize,
}

impl Match {
    fn new_end(self) -> usize {
        self.new + self.len
    }
}

fn common_prefix(one: &[u8], other: &[u8]) -> usize {
    const CHUNK: usize = 32;
    let equal =
        iter::zip(one.chunks_exact(CHUNK), other.chunks_exact(CHUNK)).take_while(|(a, b)| a == b).count() * CHUNK;
    equal + iter::zip(&one[equal..], &other[equal..]).take_while(|(a, b)| a == b).count()
}

fn common_suffix(one: &[u8], other: &[u8]) -> usize {
    const CHUNK: usize = 32;
    let equal =
        iter::zip(one.rchunks_exact(CHUNK), other.rchunks_exact(CHUNK)).take_while(|(a, b)| a == b).count() * CHUNK;
    equal + iter::zip(one.iter().rev().skip(equal), other.iter().rev().skip(equal)).take_while(|(a, b)| a == b).count()
}

struct Search<'a> {
    old: &'a [u8],
    /// The new value, without the end that it shares with the old one.
    new: &'a [u8],
    /// For each hash of a run, where such a run begins in the old value. It is built when it is first needed.
    index: Vec<u32>,
}

impl Search<'_> {
    fn slot(&self, run: &[u8]) -> usize {
        FxBuildHasher.hash_one(run) as usize & (self.index.len() - 1)
    }

    /// Returns where the old value may hold the run that begins at `new`.
    fn look_up(&mut self, new: usize) -> Option<usize> {
        let run = self.new.get(new..new + INDEX_RUN)?;
        if self.index.is_empty() {
            self.index = vec![0; (2 * self.old.len() / INDEX_STRIDE).next_power_of_two()];
            for (start, run) in self.old.windows(INDEX_RUN).enumerate().step_by(INDEX_STRIDE) {
                let slot = self.slot(run);
                self.index[slot] = start as u32;
            }
        }
        Some(self.index[self.slot(run)] as usize)
    }

    fn measure(&self, old: usize, new: usize, min_len: usize) -> Option<Match> {
        let ahead = &self.new[new..self.new.len().min(new + LONG_MATCH)];
        let len = common_prefix(self.old.get(old..)?, ahead);
        (len >= min_len).then_some(Match { old, new, len })
    }

    /// Finds the next place where the values agree, after they have differed at these positions.
    fn next_match(&mut self, old_start: usize, new_start: usize) -> Option<Match> {
        let mut best: Option<Match> = None;
        let mut end = self.new.len();
        let mut new = new_start;
        while new < end && best.is_none_or(|best| best.len < LONG_MATCH) {
            let in_step = self.measure(old_start + (new - new_start), new, MIN_MATCH);
            let needs_index = in_step.is_none_or(|found| found.len < LONG_MATCH);
            let candidate = if needs_index { self.look_up(new) } else { None };
            let moved = candidate.and_then(|old| self.measure(old, new, INDEX_RUN));
            for found in in_step.into_iter().chain(moved) {
                // A short match may be chance, so the search goes on until the index has had its turn.
                end = end.min(new + INDEX_STRIDE + 1);
                if best.is_none_or(|best| found.new_end() > best.new_end() + INDEX_STRIDE) {
                    best = Some(found);
                }
            }
            new += 1;
        }
        let Match { old, new, len } = best?;
        let earlier = common_suffix(&self.old[..old], &self.new[new_start..new]);
        Some(Match { old: old - earlier, new: new - earlier, len: len + earlier })
    }
}

/// Writes a patch from `old` to `new` into `out`. Returns `None` if it would be no shorter than `new`.
pub(crate) fn diff<'o>(old: &[u8], new: &[u8], out: &'o mut Vec<u8>) -> Option<Patch<'o>> {
    let suffix = common_suffix(old, new);
    let mut search = Search { old, new: &new[..new.len() - suffix], index: Vec::new() };
    // The patch ends by copying the shared end.
    let last = Match { old: old.len() - suffix, new: search.new.len(), len: suffix };
    let mut from = Match { old: 0, new: 0, len: 0 };
    out.clear();
    // A patch's entry has a code that is one byte longer than a value's.
    while out.len() + 1 < new.len() {
        if from.new == last.new && !out.is_empty() {
            return Some(Patch(out));
        }
        let keep = common_prefix(&old[from.old..], &search.new[from.new..]);
        let next = search.next_match(from.old + keep, from.new + keep).unwrap_or(last);
        let skip = next.old as i64 - (from.old + keep) as i64;
        Edit { keep, insert: &new[from.new + keep..next.new], skip }.write(out, next.new == last.new);
        from = next;
    }
    None
}
