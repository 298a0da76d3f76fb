//! What a server needs in order to be a zone. The database and the bus are in `farcall-cluster`, which uses `hooks.rs`.

mod hooks;
mod journal;
mod loader;
mod logins;
mod zone_call;

pub(super) use self::journal::Journal;
use self::loader::Loader;
pub use self::{
    hooks::ZoneHooks,
    journal::{Changes, Written},
    logins::PendingLogin,
    zone_call::{OutgoingZoneCall, ZoneCall},
};
use super::{
    admission::{PassReader, PendingJoin},
    connections::ConnectionKey,
};
use crate::{
    rpc::{OutgoingCall, PendingCalls, ZoneTarget},
    types::{PeerId, Reason, Result},
};

pub(super) struct ZoneState {
    journal: Journal,
    loader: Loader,
    outgoing_calls: Vec<OutgoingZoneCall>,
    /// The clients that the game has approved, and whose saved objects must now be loaded.
    pending_logins: Vec<PendingLogin>,
    read_pass: PassReader,
}

impl ZoneState {
    fn new(read_pass: PassReader) -> Self {
        Self {
            journal: Journal::default(),
            loader: Loader::default(),
            outgoing_calls: Vec::new(),
            pending_logins: Vec::new(),
            read_pass,
        }
    }

    #[inline]
    pub(super) fn journal(&mut self) -> &mut Journal {
        &mut self.journal
    }

    pub(super) fn pass_reader(&self) -> &PassReader {
        &self.read_pass
    }

    pub(super) fn queue_login(&mut self, connection: ConnectionKey, join: &PendingJoin) {
        self.pending_logins.push(PendingLogin::new(connection, join));
    }

    /// Queues a call to other servers.
    pub(super) fn queue_call(
        &mut self,
        call: &mut OutgoingCall,
        to: ZoneTarget,
        pending: &mut PendingCalls,
    ) -> Result<(), Reason> {
        let method = call.method;
        if method.descriptor.streams {
            return Err(Reason::NoServer("a stream cannot come from another zone; return the values in pages".into()));
        }
        pending.check_can_ask(call, PeerId::SERVER)?;
        let request = call
            .reply
            .take()
            .map_or(0, |reply| pending.open_request(reply, PeerId::SERVER, method, method.index.get()));
        self.outgoing_calls.push(OutgoingZoneCall { to, request, call: ZoneCall::new(call) });
        Ok(())
    }
}
