//! Work that waits for the running handler to return.

use std::{any::Any, collections::VecDeque, mem, sync::Arc, time::Duration};

use sync_wrapper::SyncWrapper;

use super::{events::News, listeners::Listener, reply::Slot};
use crate::{
    reflection::registry::Method,
    vocabulary::id::{AnyId, PeerId},
};

/// The other servers that a call goes to.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Abroad {
    /// The zone or service of this name.
    Zone(String),
    /// Every live zone.
    AllZones,
    /// The zone in which this account plays.
    Account(String),
}

/// A call that this machine makes.
pub struct Outgoing {
    pub(crate) method: &'static Method,
    pub(crate) target: AnyId,
    /// The one client that should get it.
    pub(crate) to: Option<PeerId>,
    pub(crate) abroad: Option<Box<Abroad>>,
    pub(crate) args: Vec<u8>,
    pub(crate) reply: Option<Awaited>,
}

impl Outgoing {
    /// Takes it over, to be made later.
    pub(crate) fn take(&mut self) -> Self {
        Self { abroad: self.abroad.take(), args: mem::take(&mut self.args), reply: self.reply.take(), ..*self }
    }
}

pub(crate) struct Awaited {
    pub(crate) slot: Arc<Slot>,
    pub(crate) deadline: Duration,
}

/// It is given the world, with its type erased.
pub(crate) type Edit = Box<dyn FnOnce(&mut dyn Any) + Send>;

pub(crate) enum Job {
    Call(Outgoing),
    /// A despawn, or another change that must not pull an object from under a handler.
    Edit(SyncWrapper<Edit>),
    /// For the listeners that are older than the given one.
    Tell(News, Listener),
    /// Removes a subject's listeners that are older than the given one.
    Forget(u64, Listener),
}

/// How far a job is from the start of its chain.
#[derive(Clone, Copy, Default)]
pub(crate) struct Lineage {
    /// 0 in the frame loop.
    pub(crate) depth: u32,
    /// The method that ran last before it.
    pub(crate) after: &'static str,
}

/// A chain is one piece of game code and all that it leads to. Each has its own budget.
#[derive(Default)]
pub(crate) struct Jobs {
    /// Each of these starts a chain.
    pub(crate) roots: VecDeque<Job>,
    /// The rest of the running chain.
    pub(crate) chain: VecDeque<(Job, Lineage)>,
    /// That of the running job.
    pub(crate) lineage: Lineage,
}

impl Jobs {
    #[inline]
    pub(crate) fn is_busy(&self) -> bool {
        self.lineage.depth > 0
    }

    pub(crate) fn push(&mut self, job: Job) {
        if self.is_busy() { self.chain.push_back((job, self.next_lineage())) } else { self.roots.push_back(job) }
    }

    /// Ahead of all else in the running chain, and as part of the running job.
    pub(crate) fn push_next(&mut self, job: Job) {
        if self.is_busy() { self.chain.push_front((job, self.lineage)) } else { self.roots.push_back(job) }
    }

    fn next_lineage(&self) -> Lineage {
        Lineage { depth: self.lineage.depth.saturating_add(1), ..self.lineage }
    }
}
