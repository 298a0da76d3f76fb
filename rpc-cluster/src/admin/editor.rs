//! Runs the game's edit of one account in a world of its own. So an edit is loaded, migrated and saved by the same code as
//! play is.

use std::collections::BTreeMap;

use farcall::{Error, ErrorKind, PeerId, Result, Server, ServerOptions};
use farcall_core::internal::zone::ZoneHooks;

use crate::{World, ledger::objects::Stored};

/// A server with no socket, whose world is empty between edits. It is reused, because each one uses up a start number.
pub(super) struct Editor(Server);

impl Editor {
    pub(super) fn new(start_number: u64) -> Result<Self> {
        let mut server = ServerOptions::new().start_number(start_number).offline()?;
        ZoneHooks(&mut server).become_zone(Box::new(|_| None));
        Ok(Self(server))
    }

    /// Returns the objects as `change` leaves them. After an error, the world may not be empty, so drop this editor.
    pub(super) fn edit<R>(&mut self, before: &Stored, change: impl FnOnce(&mut World) -> R) -> Result<(Stored, R)> {
        let invalid = |why: String| Error::new(ErrorKind::Invalid, format!("nothing was changed, because {why}"));
        let server = &mut self.0;
        for (id, bytes) in before {
            ZoneHooks(server).restore(*id, bytes, PeerId::SERVER).map_err(invalid)?;
        }
        ZoneHooks(server).finish_restoring();
        let result = change(server);

        let changes = ZoneHooks(server).take_changes().map_err(invalid)?;
        let mut after: BTreeMap<_, _> = before.iter().cloned().collect();
        for id in &changes.removed {
            after.remove(id);
        }
        after.extend(changes.written.iter().map(|object| (object.id, changes.bytes[object.value.clone()].to_vec())));
        if after.keys().any(|id| id.is_singleton()) {
            return Err(invalid("a singleton belongs to a zone, and not to an account".into()));
        }
        if server.usage().objects != after.len() {
            return Err(invalid("an object has no part that is marked `#[remote(durable)]`, and would be lost".into()));
        }

        for &id in after.keys() {
            server.despawn(id);
        }
        ZoneHooks(server).take_changes().map_err(invalid)?;
        server.poll();
        server.flush();
        Ok((after.into_iter().collect(), result))
    }
}
