//! The clients that have been let in.

use std::{
    any::Any,
    collections::HashMap,
    mem,
    net::IpAddr,
    ops::{Index, IndexMut},
    time::Duration,
};

use rustc_hash::FxHashMap;
use slab::Slab;

use super::{admit::Guard, moving::Due, routes::Route, sight::Loading};
use crate::{
    pipeline::session::Session,
    state::bans::name_key,
    vocabulary::{id::PeerId, reason::LeaveReason},
};

/// What makes two connections the same player.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Identity {
    /// A secret that the client chose.
    Key(String),
    /// What the game's approval found.
    Account(String),
}

/// Who a peer is. It stays readable for one `poll` after the peer has left.
pub(super) struct Profile {
    pub(super) name: String,
    pub(super) identity: Option<Identity>,
    pub(super) data: Option<Box<dyn Any + Send + Sync>>,
    pub(super) ticket: Option<u128>,
    /// Where it last connected from.
    pub(super) address: Option<IpAddr>,
}

pub(super) struct Peer {
    pub(super) id: PeerId,
    pub(super) profile: Profile,
    /// The secret with which it resumes.
    pub(super) token: u128,
    pub(super) is_local: bool,
    pub(super) session: Session,
    pub(super) guard: Guard,
    pub(super) due: Due,
    pub(super) loading: Option<Loading>,
    /// A ping to answer: when it was sent, on its clock, and when it arrived, on ours.
    pub(super) ping: Option<(u64, Duration)>,
    pub(super) away_since: Option<Duration>,
    /// Its connection has ended; it leaves when all that it sent has run.
    pub(super) closed: Option<LeaveReason>,
    /// Nothing more of it runs, and it is removed at the next chance.
    pub(super) leaving: Option<LeaveReason>,
    pub(super) rounds_floats: bool,
    pub(super) has_reported: bool,
    pub(super) is_behind: bool,
    pub(super) is_touched: bool,
    pub(super) has_input: bool,
}

impl Peer {
    pub(super) fn route(&self) -> Option<Route> {
        self.session.conn.map(|conn| Route { is_local: self.is_local, conn })
    }
}

#[derive(Default)]
pub(super) struct Peers {
    slab: Slab<Peer>,
    by_id: FxHashMap<PeerId, usize>,
    // Peers choose these keys, so they get a hasher that they cannot predict.
    pub(super) by_token: HashMap<u128, usize>,
    by_name: HashMap<String, usize>,
    pub(super) by_identity: HashMap<Identity, usize>,
    /// Those that the next flush must visit.
    pub(super) touched: Vec<usize>,
    /// Those that the next poll must visit.
    pub(super) with_input: Vec<usize>,
    pub(super) loading: Vec<usize>,
    pub(super) leaving: Vec<usize>,
    pub(super) departed: Vec<(PeerId, Profile)>,
    /// How many of the departed a poll has told of.
    pub(super) departures_heard: usize,
    /// How many are behind.
    pub(super) behind: usize,
    /// The peer whose call is running.
    serving: Option<usize>,
    /// The first other peer who is behind and that it has written to, and what that one had unflushed before.
    burdened: Option<(usize, usize)>,
}

impl Peers {
    pub(super) fn insert(&mut self, peer: Peer) -> usize {
        let slot = self.slab.vacant_key();
        self.by_id.insert(peer.id, slot);
        self.by_token.insert(peer.token, slot);
        self.by_name.insert(name_key(&peer.profile.name), slot);
        self.by_identity.extend(peer.profile.identity.clone().map(|identity| (identity, slot)));
        self.loading.push(slot);
        self.slab.insert(peer)
    }

    pub(super) fn remove(&mut self, slot: usize) -> Peer {
        let peer = self.slab.remove(slot);
        self.by_id.remove(&peer.id);
        self.by_token.remove(&peer.token);
        self.by_name.remove(&name_key(&peer.profile.name));
        peer.profile.identity.iter().for_each(|identity| _ = self.by_identity.remove(identity));
        self.behind -= usize::from(peer.is_behind);
        for list in [&mut self.touched, &mut self.with_input, &mut self.loading] {
            list.retain(|other| *other != slot);
        }
        peer
    }

    #[inline]
    pub(super) fn slot_of(&self, id: PeerId) -> Option<usize> {
        self.by_id.get(&id).copied()
    }

    pub(super) fn named(&self, name: &str) -> Option<usize> {
        self.by_name.get(&name_key(name)).copied()
    }

    pub(super) fn profile(&self, id: PeerId) -> Option<&Profile> {
        let departed = || self.departed.iter().find(|(other, _)| *other == id).map(|(_, profile)| profile);
        self.slot_of(id).map(|slot| &self[slot].profile).or_else(departed)
    }

    /// Has the next flush visit it.
    #[inline]
    pub(super) fn touch(&mut self, slot: usize) -> &mut Peer {
        let peer = &mut self.slab[slot];
        if !mem::replace(&mut peer.is_touched, true) {
            self.touched.push(slot);
        }
        peer
    }

    /// Its session, to write to.
    #[inline]
    pub(super) fn session(&mut self, slot: usize) -> &mut Session {
        if self.behind > 0 && self.slab[slot].is_behind && self.serving.is_some_and(|serving| serving != slot) {
            self.burdened.get_or_insert((slot, self.slab[slot].session.outbound.unflushed_bytes()));
        }
        &mut self.touch(slot).session
    }

    #[inline]
    pub(super) fn begin_serving(&mut self, slot: usize) {
        self.serving = Some(slot);
    }

    /// Gives the bytes that the call added to the backlog of another who is behind.
    #[inline]
    pub(super) fn end_serving(&mut self) -> usize {
        self.serving = None;
        self.burdened.take().map_or(0, |(slot, before)| self.slab[slot].session.outbound.unflushed_bytes() - before)
    }

    /// Has the next poll visit it.
    pub(super) fn wake(&mut self, slot: usize) -> &mut Peer {
        let peer = &mut self.slab[slot];
        if !mem::replace(&mut peer.has_input, true) {
            self.with_input.push(slot);
        }
        peer
    }

    /// The first reason counts.
    pub(super) fn dismiss(&mut self, slot: usize, reason: LeaveReason) {
        if self.slab[slot].leaving.is_none() {
            self.slab[slot].leaving = Some(reason);
            self.leaving.push(slot);
        }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (usize, &Peer)> {
        self.slab.iter()
    }

    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = &mut Peer> {
        self.slab.iter_mut().map(|(_, peer)| peer)
    }

    pub(super) fn len(&self) -> usize {
        self.slab.len()
    }

    pub(super) fn table_entries(&self) -> usize {
        let lists = [&self.touched, &self.with_input, &self.loading, &self.leaving].map(Vec::len);
        let maps = [self.by_id.len(), self.by_token.len(), self.by_name.len(), self.by_identity.len()];
        lists.iter().chain(&maps).sum::<usize>() + self.departed.len() + self.behind
    }
}

impl Index<usize> for Peers {
    type Output = Peer;

    #[inline]
    fn index(&self, slot: usize) -> &Peer {
        &self.slab[slot]
    }
}

impl IndexMut<usize> for Peers {
    #[inline]
    fn index_mut(&mut self, slot: usize) -> &mut Peer {
        &mut self.slab[slot]
    }
}
