//! The listed servers, indexed for paging and for finding free seats.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    hash::Hash,
    net::IpAddr,
    ops::Bound::{Excluded, Unbounded},
    time::Duration,
};

use farcall::{Escaped, PeerId};

use super::MatchmakerOptions;
use crate::{
    address::address_group,
    matchmaker::{
        Cursor, Filter, Listing, MatchId, MatchmakerError, Page, check,
        wire::{Build, RequestResult},
    },
};

/// The time without a heartbeat after which a server is dropped.
const HEARTBEAT_TIMEOUT: Duration = Duration::from_secs(10);
/// The maximum number of listings that one request for a page may examine.
const MAX_SCANNED: usize = 1_000;

struct Entry {
    peer: PeerId,
    network: Option<IpAddr>,
    listing: Listing,
    last_heartbeat: Duration,
    /// After a server has failed to hold a match's seats, it gets no other match until it sends a heartbeat at or after
    /// this time.
    cooldown_until: Duration,
    /// The number of seats that the server has been asked to hold for each match, and has not answered yet.
    requested_seats: BTreeMap<MatchId, u32>,
}

impl Entry {
    fn available_seats(&self) -> u32 {
        let is_cooling_down = self.last_heartbeat < self.cooldown_until;
        if is_cooling_down { 0 } else { self.listing.free_seats().saturating_sub(self.requested_seats.values().sum()) }
    }

    fn pools(&self) -> impl Iterator<Item = (Build, String)> {
        let status = &self.listing.status;
        let build = || Build { game: status.game.clone(), version: status.version.clone() };
        self.listing.modes.iter().map(move |mode| (build(), mode.clone()))
    }
}

/// A set of values for each key. A set is removed when it becomes empty.
struct Index<K, V>(HashMap<K, BTreeSet<V>>);

impl<K, V> Default for Index<K, V> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<K: Eq + Hash, V: Ord> Index<K, V> {
    fn insert(&mut self, key: K, value: V) {
        self.0.entry(key).or_default().insert(value);
    }

    fn remove(&mut self, key: &K, value: &V) {
        if self.0.get_mut(key).is_some_and(|set| set.remove(value) && set.is_empty()) {
            self.0.remove(key);
        }
    }
}

#[derive(Default)]
pub(in crate::matchmaker) struct ServerList {
    /// The servers, by number. Numbers only rise, so a number also serves as a page's cursor.
    entries: HashMap<u64, Entry>,
    numbers: HashMap<PeerId, u64>,
    last_number: u64,
    /// The servers of each game. The key `None` holds the servers of all games.
    by_game: Index<Option<String>, u64>,
    by_network: Index<Option<IpAddr>, u64>,
    by_available_seats: Index<(Build, String), (u32, u64)>,
    by_heartbeat: BTreeSet<(Duration, PeerId)>,
}

impl ServerList {
    pub(super) fn put(
        &mut self,
        peer: PeerId,
        address: Option<IpAddr>,
        listing: Listing,
        options: &MatchmakerOptions,
        now: Duration,
    ) -> RequestResult {
        if self.numbers.contains_key(&peer) {
            self.change(peer, |entry| {
                entry.listing = listing;
                entry.last_heartbeat = now;
            });
            return Ok(());
        }
        let network = address.map(address_group);
        let same_network = self.by_network.0.get(&network).map_or(0, BTreeSet::len);
        check::at_most("listings", self.entries.len() + 1, options.listings)?;
        check::at_most("listings_per_address", same_network + 1, options.listings_per_address)?;
        tracing::info!(?address, "listed \"{}\" for {}", Escaped(&listing.status.name), Escaped(&listing.status.game));
        self.last_number += 1;
        let entry = Entry {
            peer,
            network,
            listing,
            last_heartbeat: now,
            cooldown_until: now,
            requested_seats: BTreeMap::new(),
        };
        self.insert(self.last_number, entry);
        Ok(())
    }

    /// Removes a server, and returns the matches that were waiting for its answer.
    pub(super) fn remove(&mut self, peer: PeerId) -> Vec<MatchId> {
        let Some((_, entry)) = self.take(peer) else { return Vec::new() };
        tracing::info!("unlisted \"{}\"", Escaped(&entry.listing.status.name));
        entry.requested_seats.into_keys().collect()
    }

    pub(super) fn timed_out(&self, now: Duration) -> Vec<PeerId> {
        self.by_heartbeat
            .iter()
            .take_while(|(last_heartbeat, _)| *last_heartbeat + HEARTBEAT_TIMEOUT < now)
            .map(|(_, peer)| *peer)
            .collect()
    }

    pub(super) fn listing(&self, peer: PeerId) -> Option<&Listing> {
        Some(&self.entries.get(self.numbers.get(&peer)?)?.listing)
    }

    /// Returns the fullest server that has enough free seats. That keeps the emptier servers for larger matches.
    pub(super) fn server_for(&self, build: &Build, mode: &str, size: u32) -> Option<PeerId> {
        let (_, number) =
            self.by_available_seats.0.get(&(build.clone(), mode.to_owned()))?.range((size, 0)..).next()?;
        Some(self.entries.get(number)?.peer)
    }

    pub(super) fn request_seats(&mut self, peer: PeerId, id: MatchId, seats: u32) {
        self.change(peer, |entry| _ = entry.requested_seats.insert(id, seats));
    }

    pub(super) fn clear_request(&mut self, peer: PeerId, id: MatchId) {
        self.change(peer, |entry| _ = entry.requested_seats.remove(&id));
    }

    pub(super) fn cool_down(&mut self, peer: PeerId, until: Duration) {
        self.change(peer, |entry| entry.cooldown_until = entry.cooldown_until.max(until));
    }

    pub(in crate::matchmaker) fn page(&self, filter: &Filter) -> Result<Page, MatchmakerError> {
        filter.check()?;
        let size = filter.page_size.map_or(check::MAX_PAGE_SIZE, |size| (size as usize).clamp(1, check::MAX_PAGE_SIZE));
        let mut page = Page::default();
        let mut last = filter.after.map_or(0, |cursor| cursor.0);
        let Some(numbers) = self.by_game.0.get(&filter.game) else { return Ok(page) };
        for (scanned, number) in numbers.range((Excluded(last), Unbounded)).enumerate() {
            if scanned == MAX_SCANNED || page.listings.len() == size {
                page.next = Some(Cursor(last));
                break;
            }
            let listing = self.entries.get(number).map(|entry| &entry.listing);
            page.listings.extend(listing.filter(|listing| filter.passes(listing)).cloned());
            last = *number;
        }
        Ok(page)
    }

    /// Changes an entry. The entry is removed from all indexes and inserted again, so that no index can become stale.
    fn change(&mut self, peer: PeerId, change: impl FnOnce(&mut Entry)) {
        if let Some((number, mut entry)) = self.take(peer) {
            change(&mut entry);
            self.insert(number, entry);
        }
    }

    fn insert(&mut self, number: u64, entry: Entry) {
        self.numbers.insert(entry.peer, number);
        self.by_game.insert(None, number);
        self.by_game.insert(Some(entry.listing.status.game.clone()), number);
        self.by_network.insert(entry.network, number);
        self.by_heartbeat.insert((entry.last_heartbeat, entry.peer));
        let seats_key = (entry.available_seats(), number);
        for pool in entry.pools() {
            self.by_available_seats.insert(pool, seats_key);
        }
        self.entries.insert(number, entry);
    }

    fn take(&mut self, peer: PeerId) -> Option<(u64, Entry)> {
        let number = self.numbers.remove(&peer)?;
        let entry = self.entries.remove(&number)?;
        self.by_game.remove(&None, &number);
        self.by_game.remove(&Some(entry.listing.status.game.clone()), &number);
        self.by_network.remove(&entry.network, &number);
        self.by_heartbeat.remove(&(entry.last_heartbeat, peer));
        let seats_key = (entry.available_seats(), number);
        for pool in entry.pools() {
            self.by_available_seats.remove(&pool, &seats_key);
        }
        Some((number, entry))
    }
}
