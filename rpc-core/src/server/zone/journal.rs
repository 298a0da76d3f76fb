//! Records what has happened to durable objects since a zone's last commit.

use std::{mem, ops::Range};

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::{
    codec::CodecOptions,
    interest::Interest,
    server::peers::Peers,
    store::{
        Object, Store, UnknownFields,
        saved::{self, SavedParent},
    },
    types::{AnyId, Handle, ObjectKey, PeerId, Result},
};

/// The objects of one commit. Apply the removals first, because a singleton may be in both lists.
#[derive(Debug, Default)]
pub struct Changes {
    /// The objects to store.
    pub written: Vec<Written>,
    /// Their encoded values, one after another.
    pub bytes: Vec<u8>,
    /// The objects to delete.
    pub removed: Vec<AnyId>,
}

/// One object to store.
#[derive(Debug)]
pub struct Written {
    /// The object's id.
    pub id: AnyId,
    /// The account that it belongs to, or `None` if it belongs to the zone.
    pub account: Option<String>,
    /// Where its value is in [`Changes::bytes`].
    pub value: Range<usize>,
}

#[derive(Default)]
pub(in crate::server) struct Journal {
    /// The objects that the next commit must save, or delete if they are gone by then.
    changed: IndexSet<AnyId, FxBuildHasher>,
    /// The next commit so far. It holds the objects that have left with their players.
    changes: Changes,
    unknown_fields: FxHashMap<Handle, UnknownFields>,
    /// The parts of children that an account's save marks as the server's. In an edit, the server owns everything, so
    /// their owner does not tell them from the account's own.
    marked_as_servers: FxHashSet<Handle>,
    /// Why an object could not be encoded. No commit is made after that, since one without it could lose half a trade.
    failure: Option<String>,
}

impl Journal {
    pub(in crate::server) fn note_changed(&mut self, object: &Object) {
        if object.is_durable() {
            self.changed.insert(object.id);
        }
    }

    /// Notes that the object needs neither saving nor deleting.
    pub(in crate::server) fn forget_change(&mut self, id: AnyId) {
        self.changed.swap_remove(&id);
    }

    pub(in crate::server) fn forget_unknown_fields(&mut self, part: Handle) {
        self.unknown_fields.remove(&part);
        self.marked_as_servers.remove(&part);
    }

    pub(super) fn mark_as_servers(&mut self, store: &Store, object: ObjectKey) {
        self.marked_as_servers.extend(store.object(object).parts.iter().map(|&part| store.part(part).handle));
    }

    /// Notes an object that has just been loaded, with the stored fields that this build lacks for each of its parts.
    pub(super) fn note_restored(&mut self, store: &Store, object: ObjectKey, unknown_fields: Vec<UnknownFields>) {
        let Object { id, parts, .. } = store.object(object);
        let handles = parts.iter().map(|&part| store.part(part).handle);
        self.unknown_fields.extend(handles.zip(unknown_fields).filter(|(_, fields)| !fields.is_empty()));
        self.forget_change(*id);
    }

    /// Encodes an object into the next commit.
    pub(in crate::server) fn save_object(
        &mut self,
        store: &Store,
        interest: &Interest,
        object: ObjectKey,
        account: Option<&str>,
        options: CodecOptions,
    ) {
        let is_in_room = interest.room(object).is_some();
        let Object { id, owner, parts } = store.object(object);
        let out = &mut self.changes.bytes;
        let start = out.len();
        saved::write_head(out, parts.len(), is_in_room);
        let mut nothing_unknown = UnknownFields::default();
        let link = store.saved_parent(object).and_then(|_| store.relations.link_of(*id));
        let is_marked = || parts.iter().any(|&part| self.marked_as_servers.contains(&store.part(part).handle));
        let is_servers = *owner == PeerId::SERVER && (store.keeper(object) != PeerId::SERVER || is_marked());
        let mut parent = link.map(|(parent, lifetime)| SavedParent { parent, lifetime, is_servers });
        for &key in parts {
            let part = store.part(key);
            let unknown_fields = self.unknown_fields.get_mut(&part.handle).unwrap_or(&mut nothing_unknown);
            let value = part.value.as_deref().expect("no handler runs while objects are saved");
            let descriptor = key.type_entry().descriptor;
            if let Err(why) = saved::write_part(out, descriptor, value, unknown_fields, parent.take(), options) {
                self.failure.get_or_insert(why);
            }
        }
        saved::write_tail(out, is_in_room);
        self.changes.written.push(Written { id: *id, account: account.map(Into::into), value: start..out.len() });
    }

    /// Returns the next commit, or why it cannot be made. No handler may be running, and no job may be queued.
    pub(in crate::server) fn take_changes(
        &mut self,
        store: &Store,
        interest: &Interest,
        peers: &Peers,
        options: CodecOptions,
    ) -> Result<Changes, String> {
        let mut removed = Vec::new();
        for id in mem::take(&mut self.changed) {
            let Some(object) = store.find_object(id).filter(|&object| store.object(object).is_durable()) else {
                removed.push(id);
                continue;
            };
            // Only an owner who is still in counts. The account of one who has left may be in another zone by now.
            let owner = peers.find().by_id(store.keeper(object));
            self.save_object(
                store,
                interest,
                object,
                owner.and_then(|owner| peers[owner].profile().account()),
                options,
            );
        }
        match &self.failure {
            Some(why) => Err(why.clone()),
            None => Ok(Changes { removed, ..mem::take(&mut self.changes) }),
        }
    }
}
