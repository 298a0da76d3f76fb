//! Finds a peer by its id, its name, its identity or its resume token.

use std::collections::HashMap;

use rustc_hash::FxHashMap;

use super::{
    names::name_keys,
    peer::{Peer, PlayerIdentity},
};
use crate::types::{PeerId, PeerKey};

#[derive(Default)]
pub(super) struct PeerIndex {
    by_id: FxHashMap<PeerId, PeerKey>,
    // Clients choose the keys of these maps, so they use a hasher that clients cannot predict.
    by_token: HashMap<u128, PeerKey>,
    by_name: HashMap<String, PeerKey>,
    by_identity: HashMap<PlayerIdentity, PeerKey>,
}

impl PeerIndex {
    pub(super) fn insert(&mut self, key: PeerKey, peer: &Peer) {
        self.by_id.insert(peer.id(), key);
        self.by_token.insert(peer.token(), key);
        self.by_name.extend(name_keys(&peer.profile().name).map(|name| (name, key)));
        if let Some(identity) = &peer.profile().identity {
            self.by_identity.insert(identity.clone(), key);
        }
    }

    pub(super) fn remove(&mut self, peer: &Peer) {
        self.by_id.remove(&peer.id());
        self.by_token.remove(&peer.token());
        for name in name_keys(&peer.profile().name) {
            self.by_name.remove(&name);
        }
        if let Some(identity) = &peer.profile().identity {
            self.by_identity.remove(identity);
        }
    }

    #[inline]
    pub(super) fn by_id(&self, id: PeerId) -> Option<PeerKey> {
        self.by_id.get(&id).copied()
    }

    pub(super) fn by_token(&self, token: u128) -> Option<PeerKey> {
        self.by_token.get(&token).copied()
    }

    /// The name may be in any case or Unicode form.
    pub(super) fn by_name(&self, name: &str) -> Option<PeerKey> {
        self.all_by_name(name).next()
    }

    /// The peers whose names can look like this one. There are at most two.
    pub(super) fn all_by_name(&self, name: &str) -> impl Iterator<Item = PeerKey> {
        name_keys(name).filter_map(|key| self.by_name.get(&key).copied())
    }

    pub(super) fn by_identity(&self, identity: &PlayerIdentity) -> Option<PeerKey> {
        self.by_identity.get(identity).copied()
    }

    pub(super) fn table_entries(&self) -> usize {
        self.by_id.len() + self.by_token.len() + self.by_name.len() + self.by_identity.len()
    }
}
