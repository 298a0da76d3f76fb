//! A queue of events that the frame loop drains.

use std::{
    fmt, mem,
    sync::{Arc, Mutex},
};

use super::{
    event::{Event, EventRecord, Heard},
    listeners::{Collected, Collector},
};
use crate::types::{Limit, Limits, lock};

/// Collects every event of one kind, until the frame loop calls [`drain`](Self::drain). Drop the inbox to stop
/// collecting.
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
        let shared = Arc::downgrade(&inbox.0);
        let max_events = limits.inbox_events;
        let max_bytes = limits.inbox_bytes;
        let collect = move |record: &EventRecord| {
            let Some(shared) = shared.upgrade() else { return Collected::InboxDropped };
            let Some(heard) = Heard::from_record(record) else { return Collected::Done };
            let mut inbox = lock(&shared);
            let exceeded = if inbox.events.len() >= max_events {
                Limit::InboxEvents
            } else if inbox.bytes + record.size() > max_bytes {
                Limit::InboxBytes
            } else {
                inbox.bytes += record.size();
                inbox.events.push(heard);
                return Collected::Done;
            };
            if mem::replace(&mut inbox.overflowed, true) { Collected::Done } else { Collected::Overflowed(exceeded) }
        };
        (inbox, Box::new(collect))
    }

    /// Removes and returns the events since the last drain, oldest first. You can use the world while you iterate.
    pub fn drain(&self) -> impl ExactSizeIterator<Item = Heard<E>> + DoubleEndedIterator + use<E> {
        mem::replace(&mut *lock(&self.0), Collection::EMPTY).events.into_iter()
    }
}

impl<E: Event> fmt::Debug for Inbox<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Inbox({} waiting)", lock(&self.0).events.len())
    }
}
