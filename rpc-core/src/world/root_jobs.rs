//! The jobs that were queued outside any chain. Each starts a chain, with a budget of its own.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::{jobs::Job, side::Side};

pub(super) struct RootJobs<S: Side> {
    /// A job is `None` once it has been taken out of turn. The first one never is.
    jobs: VecDeque<Option<Job<S>>>,
    /// The number of the first job. Each job has the next number.
    first: usize,
    /// The numbers of each object's events, among the jobs below `indexed`. It is filled only when it is needed.
    by_object: FxHashMap<u64, Vec<usize>>,
    indexed: usize,
}

impl<S: Side> RootJobs<S> {
    pub(super) fn new() -> Self {
        Self { jobs: VecDeque::new(), first: 0, by_object: FxHashMap::default(), indexed: 0 }
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.jobs.is_empty()
    }

    pub(super) fn push(&mut self, job: Job<S>) {
        self.jobs.push_back(Some(job));
    }

    pub(super) fn pop(&mut self) -> Option<Job<S>> {
        let job = self.jobs.front_mut()?.take();
        self.drop_taken();
        job
    }

    fn drop_taken(&mut self) {
        while let Some(None) = self.jobs.front() {
            self.jobs.pop_front();
            self.first += 1;
        }
        if self.jobs.is_empty() {
            self.by_object = FxHashMap::default();
            (self.first, self.indexed) = (0, 0);
        }
    }

    /// Removes and returns the events of one object, in their order.
    pub(super) fn take_events_of(&mut self, object: u64) -> Vec<Job<S>> {
        for number in self.indexed.max(self.first)..self.first + self.jobs.len() {
            if let Some(object) = self.jobs[number - self.first].as_ref().and_then(Job::object) {
                self.by_object.entry(object).or_default().push(number);
            }
        }
        self.indexed = self.first + self.jobs.len();
        let numbers = self.by_object.remove(&object).unwrap_or_default();
        let events = numbers.iter().filter_map(|number| self.jobs[number.checked_sub(self.first)?].take()).collect();
        self.drop_taken();
        events
    }
}
