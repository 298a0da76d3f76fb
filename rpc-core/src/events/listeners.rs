//! The table of listeners, which are closures and inboxes.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use sync_wrapper::SyncWrapper;

use super::event::{Event, EventRecord, Topic};
use crate::types::{Limit, ReplacementKey, grown};

/// The id of a closure that was registered with `on` or `on_any`. Pass it to `cancel` to remove the closure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Listener(u64);

/// Adds an event to an inbox.
pub(crate) type Collector = Box<dyn FnMut(&EventRecord) -> Collected + Send>;

/// Where a listener's events go. `C` is the type of the game's closures.
pub(crate) enum Sink<C> {
    Closure(C),
    Inbox(Collector),
}

/// What happened when an event was passed to a [`Collector`].
pub(crate) enum Collected {
    Done,
    /// The inbox is full, and this is the first event that it has dropped since the last drain.
    Overflowed(Limit),
    InboxDropped,
}

struct Registered<C> {
    topic: Topic,
    subject: Option<u64>,
    event_name: &'static str,
    /// It hears only the events whose `next_listener_id` is above this.
    hears_after: Listener,
    /// It is `None` while the listener runs.
    sink: SyncWrapper<Option<Sink<C>>>,
}

pub(crate) struct Listeners<C> {
    all: FxHashMap<Listener, Registered<C>>,
    /// Each entry is a subject, the number of a topic, and a listener.
    by_subject: BTreeSet<(u64, usize, Listener)>,
    topics: Vec<TopicListeners>,
    /// The listeners that wait for a replacement of their subject.
    muted: FxHashMap<ReplacementKey, Vec<Listener>>,
    next: u64,
}

#[derive(Default)]
struct TopicListeners {
    /// The number of listeners on the topic, with or without a subject.
    count: usize,
    of_any_subject: BTreeSet<Listener>,
}

impl<C> Listeners<C> {
    pub(crate) fn new() -> Self {
        Self {
            all: FxHashMap::default(),
            by_subject: BTreeSet::new(),
            topics: Vec::new(),
            muted: FxHashMap::default(),
            next: 0,
        }
    }

    pub(crate) fn add<E: Event>(&mut self, subject: Option<u64>, sink: Sink<C>) -> Listener {
        let (listener, topic) = (self.next_listener_id(), E::topic());
        self.next += 1;
        grown(&mut self.topics, topic.0).count += 1;
        match subject {
            Some(subject) => self.by_subject.insert((subject, topic.0, listener)),
            None => self.topics[topic.0].of_any_subject.insert(listener),
        };
        let event_name = std::any::type_name::<E>();
        self.all.insert(
            listener,
            Registered { topic, subject, event_name, hears_after: listener, sink: SyncWrapper::new(Some(sink)) },
        );
        listener
    }

    /// Keeps all events from a listener of one subject, until [`unmute`](Self::unmute).
    pub(crate) fn mute(&mut self, listener: Listener, until: ReplacementKey) {
        if let Some(registered) = self.all.get_mut(&listener) {
            registered.hears_after = Listener(u64::MAX);
            self.muted.entry(until).or_default().push(listener);
        }
    }

    /// Lets the listeners that wait for a replacement hear the events that happen from now on.
    pub(crate) fn unmute(&mut self, replacement: ReplacementKey) {
        for listener in self.muted.remove(&replacement).unwrap_or_default() {
            if let Some(registered) = self.all.get_mut(&listener) {
                registered.hears_after = Listener(self.next);
                self.next += 1;
            }
        }
    }

    pub(crate) fn cancel(&mut self, listener: Listener) -> bool {
        let Some(Registered { topic, subject, .. }) = self.all.remove(&listener) else { return false };
        self.topics[topic.0].count -= 1;
        match subject {
            Some(subject) => self.by_subject.remove(&(subject, topic.0, listener)),
            None => self.topics[topic.0].of_any_subject.remove(&listener),
        };
        true
    }

    fn of_subject(&self, subject: u64) -> impl Iterator<Item = Listener> {
        let from_first = self.by_subject.range((subject, 0, Listener(0))..);
        from_first.take_while(move |entry| entry.0 == subject).map(|&(_, _, listener)| listener)
    }

    /// Removes the listeners of one subject that are older than `next_listener_id`.
    pub(crate) fn remove_subject(&mut self, subject: u64, next_listener_id: Listener) {
        let older: SmallVec<[_; 8]> = self.of_subject(subject).filter(|&one| one < next_listener_id).collect();
        for listener in older {
            self.cancel(listener);
        }
    }

    pub(crate) fn has_subject(&self, subject: u64) -> bool {
        self.of_subject(subject).next().is_some()
    }

    #[inline]
    pub(crate) fn has_topic(&self, topic: Topic) -> bool {
        self.topics.get(topic.0).is_some_and(|on| on.count > 0)
    }

    /// Returns the id that the next listener will get. That listener and later ones do not get events that have already
    /// happened.
    pub(crate) fn next_listener_id(&self) -> Listener {
        Listener(self.next)
    }

    /// Returns the listeners for an event that are older than `next_listener_id`, oldest first.
    pub(crate) fn audience(&self, record: &EventRecord, next_listener_id: Listener) -> SmallVec<[Listener; 8]> {
        let entry = |listener| (record.subject, record.topic.0, listener);
        let of_subject = self.by_subject.range(entry(Listener(0))..entry(next_listener_id)).map(|&(_, _, one)| one);
        let of_subject = of_subject.filter(|one| self.all[one].hears_after < next_listener_id);
        let of_any = self.topics.get(record.topic.0).into_iter().flat_map(|on| &on.of_any_subject);
        let mut audience: SmallVec<_> =
            of_subject.chain(of_any.copied().take_while(|&one| one < next_listener_id)).collect();
        audience.sort_unstable();
        audience
    }

    /// Takes a listener's sink out of the table in order to run it, and returns it with the name of its event type.
    pub(crate) fn check_out(&mut self, listener: Listener) -> Option<(Sink<C>, &'static str)> {
        let registered = self.all.get_mut(&listener)?;
        Some((registered.sink.get_mut().take()?, registered.event_name))
    }

    /// Puts a sink back, unless its listener was cancelled while it ran.
    pub(crate) fn check_in(&mut self, listener: Listener, sink: Sink<C>) {
        if let Some(registered) = self.all.get_mut(&listener) {
            *registered.sink.get_mut() = Some(sink);
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.all.len()
    }
}
