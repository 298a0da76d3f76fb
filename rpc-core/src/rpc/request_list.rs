//! The open requests to one peer, in the order of their numbers.
//!
//! Requests are added at the back, and most are answered in order, so this is quicker than a hash map.

use std::{collections::VecDeque, ops::Range};

/// A closed request leaves a gap, so that closing it moves no other. The list never begins with a gap.
pub(super) struct RequestList<T> {
    entries: VecDeque<(u64, Option<T>)>,
    len: usize,
}

impl<T> Default for RequestList<T> {
    fn default() -> Self {
        Self { entries: VecDeque::new(), len: 0 }
    }
}

impl<T> RequestList<T> {
    /// Adds a request, whose number must be higher than any before.
    #[inline]
    pub(super) fn push(&mut self, number: u64, request: T) {
        self.entries.push_back((number, Some(request)));
        self.len += 1;
    }

    #[inline]
    fn position(&self, number: u64) -> Option<usize> {
        match self.entries.front()?.0 {
            first if number <= first => (number == first).then_some(0),
            _ => self.entries.binary_search_by_key(&number, |&(number, _)| number).ok(),
        }
    }

    #[inline]
    pub(super) fn get(&self, number: u64) -> Option<&T> {
        self.entries[self.position(number)?].1.as_ref()
    }

    /// Whether a request with one of these numbers may be open.
    pub(super) fn may_have_any(&self, numbers: Range<u64>) -> bool {
        let position = self.entries.partition_point(|&(number, _)| number < numbers.start);
        self.entries.get(position).is_some_and(|&(number, _)| number < numbers.end)
    }

    #[inline(always)] // For the `pipelined` benchmark.
    pub(super) fn remove(&mut self, number: u64) -> Option<T> {
        let position = self.position(number)?;
        let request = self.entries[position].1.take()?;
        self.len -= 1;
        while let Some((_, None)) = self.entries.front() {
            self.entries.pop_front();
        }
        if self.entries.len() > 2 * self.len {
            self.remove_gaps();
        }
        Some(request)
    }

    #[cold]
    fn remove_gaps(&mut self) {
        self.entries.retain(|(_, request)| request.is_some());
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn into_requests(self) -> impl Iterator<Item = (u64, T)> {
        self.entries.into_iter().filter_map(|(number, request)| Some((number, request?)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_that_stays_open_keeps_no_gaps_behind_it() {
        let mut list = RequestList::default();
        list.push(1, 'a');
        for number in (2..1_000).step_by(2) {
            list.push(number, 'b');
            list.push(number + 1, 'c');
            assert_eq!([number + 1, number, number].map(|number| list.remove(number)), [Some('c'), Some('b'), None]);
            assert!(list.entries.len() <= 2);
        }
        assert!(list.may_have_any(0..2));
        assert!(!list.may_have_any(2..900));
        assert_eq!(list.into_requests().collect::<Vec<_>>(), [(1, 'a')]);
    }
}
