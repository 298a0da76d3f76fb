//! The queue of work that waits for the running handler to return.

use std::collections::VecDeque;

use sync_wrapper::SyncWrapper;

use super::{World, root_jobs::RootJobs, side::Side};
use crate::{
    events::{EventRecord, Listener},
    rpc::OutgoingCall,
};

/// A change to the world that must not happen under a running handler, such as a despawn.
pub(super) type Edit<S> = Box<dyn FnOnce(&mut World<S>) + Send>;

pub(super) enum Job<S: Side> {
    Call(OutgoingCall),
    Edit(SyncWrapper<Edit<S>>),
    /// Delivers an event to the listeners that are older than the given one.
    Notify(EventRecord, Listener),
    /// Removes the listeners of a subject that are older than the given one.
    RemoveListeners(u64, Listener),
}

impl<S: Side> Job<S> {
    /// The object that this job is an event of.
    pub(super) fn object(&self) -> Option<u64> {
        match self {
            Self::Notify(record, _) if record.topic.is_about_objects() => Some(record.subject),
            _ => None,
        }
    }
}

/// Where a job stands in its chain. A chain is one piece of game code, and all the jobs that it leads to.
#[derive(Clone, Copy, Default)]
pub(super) struct ChainPosition {
    /// How many jobs led to this one. It is 0 while no chain runs.
    pub(super) depth: u32,
    /// The method that ran last before this job, for the error about an endless chain.
    pub(super) after: &'static str,
}

pub(super) struct Jobs<S: Side> {
    roots: RootJobs<S>,
    /// The rest of the running chain.
    chain: VecDeque<(Job<S>, ChainPosition)>,
    /// The position of the running job.
    position: ChainPosition,
}

impl<S: Side> Jobs<S> {
    pub(super) fn new() -> Self {
        Self { roots: RootJobs::new(), chain: VecDeque::new(), position: ChainPosition::default() }
    }

    /// Whether a chain is running.
    #[inline]
    pub(super) fn is_busy(&self) -> bool {
        self.position.depth > 0
    }

    #[inline]
    pub(super) fn has_roots(&self) -> bool {
        !self.roots.is_empty()
    }

    #[inline]
    pub(super) fn has_chained(&self) -> bool {
        !self.chain.is_empty()
    }

    pub(super) fn push(&mut self, job: Job<S>) {
        if !self.is_busy() {
            return self.roots.push(job);
        }
        let position = ChainPosition { depth: self.position.depth.saturating_add(1), ..self.position };
        for earlier in self.take_overtaken(&job) {
            self.chain.push_back((earlier, position));
        }
        self.chain.push_back((job, position));
    }

    /// Queues a job ahead of the rest of the running chain. It counts as a part of the running job.
    pub(super) fn push_next(&mut self, job: Job<S>) {
        if !self.is_busy() {
            return self.roots.push(job);
        }
        let overtaken = self.take_overtaken(&job);
        self.chain.push_front((job, self.position));
        for earlier in overtaken.into_iter().rev() {
            self.chain.push_front((earlier, self.position));
        }
    }

    /// Returns the earlier events of the same object that still wait among the roots. They must join the chain, or an
    /// object could change before it has appeared.
    #[inline]
    fn take_overtaken(&mut self, job: &Job<S>) -> Vec<Job<S>> {
        match job.object() {
            Some(object) if self.has_roots() => self.roots.take_events_of(object),
            _ => Vec::new(),
        }
    }

    pub(super) fn pop_root(&mut self) -> Option<Job<S>> {
        self.roots.pop()
    }

    pub(super) fn clear_roots(&mut self) {
        self.roots = RootJobs::new();
    }

    /// Returns the next job of the running chain, which thereby becomes the running job.
    pub(super) fn pop_chained(&mut self) -> Option<(Job<S>, ChainPosition)> {
        let (job, position) = self.chain.pop_front()?;
        self.position = position;
        Some((job, position))
    }

    #[inline]
    pub(super) fn begin_chain(&mut self) {
        self.position = ChainPosition { depth: 1, after: "a listener" };
    }

    #[inline]
    pub(super) fn note_method(&mut self, name: &'static str) {
        self.position.after = name;
    }

    #[inline]
    pub(super) fn end_chain(&mut self) {
        self.position = ChainPosition::default();
    }
}
