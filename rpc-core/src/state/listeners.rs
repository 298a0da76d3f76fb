//! Who listens to what: closures and inboxes.

use std::{
    any::Any,
    collections::hash_map::Entry,
    fmt, mem,
    sync::{Arc, Mutex},
};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use sync_wrapper::SyncWrapper;

use super::events::{Event, Heard, News, Topic};
use crate::{
    reflection::descriptor::Lent,
    vocabulary::{
        limits::{Limit, Limits},
        lock,
    },
};

/// A closure that was registered with `on` or `on_any`. Pass it to `cancel` to remove it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Listener(u64);

/// It is given the world, with its type erased.
pub(crate) type Closure = Box<dyn FnMut(&mut dyn Any, Lent<'_>, &News) + Send>;
pub(crate) type Collector = Box<dyn FnMut(&News) -> Collected + Send>;

pub(crate) enum Sink {
    Closure(Closure),
    Inbox(Collector),
}

pub(crate) enum Collected {
    Done,
    /// The first event that did not fit since the last drain.
    Overflowed(Limit),
    InboxDropped,
}

struct Registered {
    topic: Topic,
    subject: Option<u64>,
    event_name: &'static str,
    /// `None` while it runs.
    sink: SyncWrapper<Option<Sink>>,
}

#[derive(Default)]
pub(crate) struct Listeners {
    all: FxHashMap<Listener, Registered>,
    by_subject: FxHashMap<u64, SmallVec<[Listener; 2]>>,
    topics: Vec<OnTopic>,
    next: u64,
}

#[derive(Default)]
struct OnTopic {
    count: usize,
    of_any_subject: Vec<Listener>,
}

impl Listeners {
    pub(crate) fn add<E: Event>(&mut self, subject: Option<u64>, sink: Sink) -> Listener {
        let (listener, topic) = (self.horizon(), E::topic());
        self.next += 1;
        if self.topics.len() <= topic.0 {
            self.topics.resize_with(topic.0 + 1, OnTopic::default);
        }
        self.topics[topic.0].count += 1;
        match subject {
            Some(subject) => self.by_subject.entry(subject).or_default().push(listener),
            None => self.topics[topic.0].of_any_subject.push(listener),
        }
        let event_name = std::any::type_name::<E>();
        self.all.insert(listener, Registered { topic, subject, event_name, sink: SyncWrapper::new(Some(sink)) });
        listener
    }

    pub(crate) fn cancel(&mut self, listener: Listener) -> bool {
        let Some(Registered { topic, subject, .. }) = self.all.remove(&listener) else { return false };
        self.topics[topic.0].count -= 1;
        match subject.map(|subject| self.by_subject.entry(subject)) {
            None => self.topics[topic.0].of_any_subject.retain(|other| *other != listener),
            Some(Entry::Occupied(mut list)) => {
                list.get_mut().retain(|other| *other != listener);
                if list.get().is_empty() {
                    list.remove();
                }
            }
            Some(Entry::Vacant(_)) => {}
        }
        true
    }

    /// Removes those of one subject that are older than `horizon`.
    pub(crate) fn forget(&mut self, subject: u64, horizon: Listener) {
        for listener in self.by_subject.get(&subject).cloned().unwrap_or_default() {
            if listener < horizon {
                self.cancel(listener);
            }
        }
    }

    pub(crate) fn has_subject(&self, subject: u64) -> bool {
        self.by_subject.contains_key(&subject)
    }

    #[inline]
    pub(crate) fn any_on(&self, topic: Topic) -> bool {
        self.topics.get(topic.0).is_some_and(|on| on.count > 0)
    }

    /// The next listener to be added. It and later ones do not hear what has happened already.
    pub(crate) fn horizon(&self) -> Listener {
        Listener(self.next)
    }

    /// Those who hear this, oldest first.
    pub(crate) fn audience(&self, news: &News, horizon: Listener) -> SmallVec<[Listener; 8]> {
        let of_subject = self.by_subject.get(&news.subject).into_iter().flatten();
        let of_subject = of_subject.filter(|listener| self.all[listener].topic == news.topic);
        let of_any = self.topics.get(news.topic.0).into_iter().flat_map(|on| &on.of_any_subject);
        let mut audience: SmallVec<_> = of_subject.chain(of_any).copied().filter(|&one| one < horizon).collect();
        audience.sort_unstable();
        audience
    }

    pub(crate) fn lend(&mut self, listener: Listener) -> Option<(Sink, &'static str)> {
        let registered = self.all.get_mut(&listener)?;
        Some((registered.sink.get_mut().take()?, registered.event_name))
    }

    pub(crate) fn put_back(&mut self, listener: Listener, sink: Sink) {
        if let Some(registered) = self.all.get_mut(&listener) {
            *registered.sink.get_mut() = Some(sink);
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.all.len()
    }
}

/// Collects every event of one kind, for the frame loop to [`drain`](Self::drain). Drop it to stop.
///
/// ```
/// use farcall::prelude::*;
///
/// let net = farcall::sim::Net::new(1);
/// let (mut server, mut client) = (net.server(), net.client());
/// let peers = server.inbox::<PeerEvent>();
/// net.run(std::time::Duration::from_secs(1), &mut server, [&mut client]);
/// for Heard { target, event, .. } in peers.drain() {
///     assert!(matches!(event, PeerEvent::Joined { .. }) && Some(target) == client.peer_id());
/// }
/// ```
pub struct Inbox<E: Event>(Arc<Mutex<Collection<E>>>);

struct Collection<E: Event> {
    events: Vec<Heard<E>>,
    bytes: usize,
    overflowed: bool,
}

impl<E: Event> Collection<E> {
    const EMPTY: Self = Self { events: Vec::new(), bytes: 0, overflowed: false };
}

impl<E: Event> Inbox<E> {
    pub(crate) fn new(limits: &Limits) -> (Self, Collector) {
        let inbox = Self(Arc::new(Mutex::new(Collection::EMPTY)));
        let (shared, most_events, most_bytes) = (Arc::downgrade(&inbox.0), limits.inbox_events, limits.inbox_bytes);
        let collect = move |news: &News| {
            let Some(shared) = shared.upgrade() else { return Collected::InboxDropped };
            let Some(heard) = Heard::from_news(news) else { return Collected::Done };
            let mut inbox = lock(&shared);
            let passed = if inbox.events.len() >= most_events {
                Limit::InboxEvents
            } else if inbox.bytes + news.size() > most_bytes {
                Limit::InboxBytes
            } else {
                inbox.bytes += news.size();
                inbox.events.push(heard);
                return Collected::Done;
            };
            if mem::replace(&mut inbox.overflowed, true) { Collected::Done } else { Collected::Overflowed(passed) }
        };
        (inbox, Box::new(collect))
    }

    /// Takes what has been heard since the last drain, in order. The world may be used meanwhile.
    pub fn drain(&self) -> impl ExactSizeIterator<Item = Heard<E>> + DoubleEndedIterator + use<E> {
        mem::replace(&mut *lock(&self.0), Collection::EMPTY).events.into_iter()
    }
}

impl<E: Event> fmt::Debug for Inbox<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Inbox({} waiting)", lock(&self.0).events.len())
    }
}
