//! What has happened to durable objects since a zone's last commit.

use std::{mem, ops::Range};

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::{
    state::{
        events::GoneReason,
        saved::{self, Leftovers},
    },
    surface::{
        spawn::Plan,
        world::{ServerSide, World},
    },
    vocabulary::id::{AnyId, Handle, PeerId},
};

/// One commit's worth of objects. Removals come first: a singleton may be in both lists.
#[derive(Debug, Default)]
pub struct Changes {
    /// The objects to store.
    pub written: Vec<Written>,
    /// Their encoded values.
    pub bytes: Vec<u8>,
    /// The objects that are no more.
    pub removed: Vec<AnyId>,
}

/// One object to store.
#[derive(Debug)]
pub struct Written {
    /// Its id.
    pub id: AnyId,
    /// Whose it is; `None` for the zone's own.
    pub account: Option<String>,
    /// Its place in [`Changes::bytes`].
    pub value: Range<usize>,
}

#[derive(Default)]
pub(super) struct Journal {
    changed: IndexSet<AnyId, FxBuildHasher>,
    /// The objects that left with their players.
    changes: Changes,
    leftovers: FxHashMap<Handle, Leftovers>,
    /// Why an object could not be encoded. A commit without it could lose half of a trade.
    failure: Option<String>,
}

impl World<ServerSide> {
    pub(super) fn is_saved(&self, object: usize) -> bool {
        self.side.journal.is_some() && self.store.objects[object].parts.iter().any(|at| at.entry().descriptor.durable)
    }

    #[inline(always)]
    pub(super) fn note_unsaved(&mut self, object: usize) {
        if self.side.journal.is_some() {
            self.note_if_saved(object);
        }
    }

    fn note_if_saved(&mut self, object: usize) {
        if self.is_saved(object) {
            let id = self.store.objects[object].id;
            self.side.journal.iter_mut().for_each(|journal| _ = journal.changed.insert(id));
        }
    }

    pub(super) fn forget_leftovers(&mut self, handle: Handle) {
        self.side.journal.iter_mut().for_each(|journal| _ = journal.leftovers.remove(&handle));
    }

    fn account_of(&self, peer: PeerId) -> Option<String> {
        self.peer_account(peer).map(Into::into)
    }

    fn write_down(&mut self, object: usize, account: Option<String>) {
        let (Some(journal), store) = (&mut self.side.journal, &self.objects.store) else { return };
        let is_in_room = self.side.interest.room(object).is_some();
        let (object, out) = (&store.objects[object], &mut journal.changes.bytes);
        let start = out.len();
        saved::write_head(out, object.parts.len(), is_in_room);
        for &at in &object.parts {
            let (part, of) = (store.part(at), at.entry().descriptor);
            let leftovers = journal.leftovers.get(&part.handle).map_or(&[][..], Vec::as_slice);
            let value = part.value.as_deref().expect("no handler runs while objects are saved");
            if let Err(why) = saved::write_part(out, of, value, leftovers, self.hub.rules) {
                journal.failure.get_or_insert(why);
            }
        }
        saved::write_tail(out, is_in_room);
        journal.changes.written.push(Written { id: object.id, account, value: start..out.len() });
    }

    /// Takes a leaver's object out of the world, and keeps it for the next commit.
    pub(super) fn store_away(&mut self, object: usize, leaver: PeerId) {
        let id = self.store.objects[object].id;
        self.write_down(object, self.account_of(leaver));
        self.remove_now(id, GoneReason::Stored);
        self.side.journal.iter_mut().for_each(|journal| _ = journal.changed.swap_remove(&id));
    }

    /// No handler may be running, and nothing may be queued.
    pub(super) fn take_changes(&mut self) -> Result<Changes, String> {
        self.publish_changes();
        let Some(journal) = &mut self.side.journal else { return Ok(Changes::default()) };
        let mut removed = Vec::new();
        for id in mem::take(&mut journal.changed) {
            match self.store.slot_of(id).filter(|&object| self.is_saved(object)) {
                Some(object) => {
                    // The account of one who has left may be another zone's by now.
                    let owner = Some(self.store.objects[object].owner).filter(|&owner| self.has_peer(owner));
                    self.write_down(
                        object,
                        owner.filter(|_| !id.is_singleton()).and_then(|owner| self.account_of(owner)),
                    );
                }
                None => removed.push(id),
            }
        }
        let journal = self.side.journal.get_or_insert_default();
        journal.failure.clone().map_or_else(|| Ok(Changes { removed, ..mem::take(&mut journal.changes) }), Err)
    }

    /// Brings a stored object into the world. The journal never names one that cannot be read.
    pub(super) fn restore(&mut self, id: AnyId, bytes: &[u8], owner: PeerId) -> Result<(), String> {
        let parts = match self.store.slot_of(id) {
            None => saved::read(bytes, self.hub.rules.of_any_size()),
            Some(_) => Err("another object has its id".into()),
        };
        let row = id.0.cast_signed();
        let (mut parts, is_hidden) =
            parts.map_err(|why| format!("the stored object {row} is kept, but cannot be read: {why}"))?;
        let leftovers: Vec<Leftovers> = parts.iter_mut().map(|part| mem::take(&mut part.leftovers)).collect();
        let plan =
            Plan { parts: parts.into_iter().map(|part| (part.of, part.value)).collect(), owner, room: None, is_hidden };
        let number = self.side.next_number();
        let object = self.create(id, number, plan);
        let (journal, store) = (self.side.journal.get_or_insert_default(), &self.objects.store);
        let handles = store.objects[object].parts.iter().map(|&at| store.part(at).handle);
        journal.leftovers.extend(handles.zip(leftovers).filter(|(_, leftovers)| !leftovers.is_empty()));
        journal.changed.swap_remove(&id);
        Ok(())
    }
}
