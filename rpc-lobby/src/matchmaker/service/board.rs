//! The listed servers, indexed for paging and for finding room.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    hash::Hash,
    net::{IpAddr, Ipv6Addr},
    ops::Bound::{Excluded, Unbounded},
    time::Duration,
};

use farcall::{Escaped, PeerId};

use super::MatchmakerOptions;
use crate::matchmaker::{
    Cursor, Filter, Listing, MatchId, MatchmakerError, Page, check,
    wire::{Build, Verdict},
};

/// The time without a heartbeat after which a server is dropped.
const SILENCE: Duration = Duration::from_secs(10);
/// The listings that one request for a page may look at.
const SCAN: usize = 1_000;

struct Entry {
    peer: PeerId,
    network: Option<IpAddr>,
    listing: Listing,
    heard: Duration,
    /// It let a match down, and gets no other before a heartbeat after this.
    rests_until: Duration,
    /// The seats that it has been asked for and has not answered.
    asked: BTreeMap<MatchId, u32>,
}

impl Entry {
    fn room(&self) -> u32 {
        let is_resting = self.heard < self.rests_until;
        if is_resting { 0 } else { self.listing.free_seats().saturating_sub(self.asked.values().sum()) }
    }

    fn pools(&self) -> impl Iterator<Item = (Build, String)> {
        let status = &self.listing.status;
        let build = || Build { game: status.game.clone(), version: status.version.clone() };
        self.listing.modes.iter().map(move |mode| (build(), mode.clone()))
    }
}

/// Sets by key, with no empty one kept.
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
pub(in crate::matchmaker) struct Board {
    /// By number, which only grows, and so serves as the cursor.
    entries: HashMap<u64, Entry>,
    numbers: HashMap<PeerId, u64>,
    last_number: u64,
    /// `None` holds every game.
    by_game: Index<Option<String>, u64>,
    by_network: Index<Option<IpAddr>, u64>,
    by_room: Index<(Build, String), (u32, u64)>,
    by_heartbeat: BTreeSet<(Duration, PeerId)>,
}

impl Board {
    pub(super) fn put(
        &mut self,
        peer: PeerId,
        address: Option<IpAddr>,
        listing: Listing,
        options: &MatchmakerOptions,
        now: Duration,
    ) -> Verdict {
        if self.numbers.contains_key(&peer) {
            self.change(peer, |entry| (entry.listing, entry.heard) = (listing, now));
            return Ok(());
        }
        let network = address.map(network_of);
        let neighbours = self.by_network.0.get(&network).map_or(0, BTreeSet::len);
        check::at_most("listings", self.entries.len() + 1, options.listings)?;
        check::at_most("listings_per_address", neighbours + 1, options.listings_per_address)?;
        tracing::info!(?address, "listed \"{}\" for {}", Escaped(&listing.status.name), Escaped(&listing.status.game));
        self.last_number += 1;
        let entry = Entry { peer, network, listing, heard: now, rests_until: now, asked: BTreeMap::new() };
        self.insert(self.last_number, entry);
        Ok(())
    }

    /// Gives the matches that waited for this server.
    pub(super) fn remove(&mut self, peer: PeerId) -> Vec<MatchId> {
        let Some((_, entry)) = self.take(peer) else { return Vec::new() };
        tracing::info!("unlisted \"{}\"", Escaped(&entry.listing.status.name));
        entry.asked.into_keys().collect()
    }

    pub(super) fn silent(&self, now: Duration) -> Vec<PeerId> {
        self.by_heartbeat.iter().take_while(|(heard, _)| *heard + SILENCE < now).map(|(_, peer)| *peer).collect()
    }

    pub(super) fn listing(&self, peer: PeerId) -> Option<&Listing> {
        Some(&self.entries.get(self.numbers.get(&peer)?)?.listing)
    }

    /// The fullest server with room, which keeps the empty ones for larger matches.
    pub(super) fn server_for(&self, build: &Build, mode: &str, size: u32) -> Option<PeerId> {
        let (_, number) = self.by_room.0.get(&(build.clone(), mode.to_owned()))?.range((size, 0)..).next()?;
        Some(self.entries.get(number)?.peer)
    }

    pub(super) fn ask(&mut self, peer: PeerId, id: MatchId, seats: u32) {
        self.change(peer, |entry| _ = entry.asked.insert(id, seats));
    }

    pub(super) fn stop_asking(&mut self, peer: PeerId, id: MatchId) {
        self.change(peer, |entry| _ = entry.asked.remove(&id));
    }

    pub(super) fn rest(&mut self, peer: PeerId, until: Duration) {
        self.change(peer, |entry| entry.rests_until = entry.rests_until.max(until));
    }

    pub(in crate::matchmaker) fn page(&self, filter: &Filter) -> Result<Page, MatchmakerError> {
        filter.check()?;
        let size = filter.page_size.map_or(check::PAGE_SIZE, |size| (size as usize).clamp(1, check::PAGE_SIZE));
        let (mut page, mut last) = (Page::default(), filter.after.map_or(0, |cursor| cursor.0));
        let Some(numbers) = self.by_game.0.get(&filter.game) else { return Ok(page) };
        for (seen, number) in numbers.range((Excluded(last), Unbounded)).enumerate() {
            if seen == SCAN || page.listings.len() == size {
                page.next = Some(Cursor(last));
                break;
            }
            let listing = self.entries.get(number).map(|entry| &entry.listing);
            page.listings.extend(listing.filter(|listing| filter.passes(listing)).cloned());
            last = *number;
        }
        Ok(page)
    }

    /// Every change goes out of the indexes and back in, so none can go stale.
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
        self.by_heartbeat.insert((entry.heard, entry.peer));
        let room = (entry.room(), number);
        entry.pools().for_each(|pool| self.by_room.insert(pool, room));
        self.entries.insert(number, entry);
    }

    fn take(&mut self, peer: PeerId) -> Option<(u64, Entry)> {
        let number = self.numbers.remove(&peer)?;
        let entry = self.entries.remove(&number)?;
        self.by_game.remove(&None, &number);
        self.by_game.remove(&Some(entry.listing.status.game.clone()), &number);
        self.by_network.remove(&entry.network, &number);
        self.by_heartbeat.remove(&(entry.heard, peer));
        let room = (entry.room(), number);
        entry.pools().for_each(|pool| self.by_room.remove(&pool, &room));
        Some((number, entry))
    }
}

/// One household has a whole IPv6 /64.
fn network_of(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    }
}
