//! What a tool tells its user about a client's way to a server.

use super::{Connection, state::Attempt};

/// Where a client is going, and how far it has got. The texts come from a server, so print them through `Escaped`.
#[derive(Clone, Debug)]
pub struct JoinProgress {
    /// The zone that the client was sent to, until it has arrived.
    pub zone: Option<String>,
    /// The invite that the client dialled last, if it has left its first server. It may hold a secret ticket.
    pub invite: Option<String>,
    /// The server's network thread has accepted the connection, but its game thread has not answered the hello.
    pub awaits_response: bool,
}

impl Connection {
    pub(in crate::client) fn progress(&self) -> JoinProgress {
        JoinProgress {
            zone: self.redirect.zone.clone(),
            invite: self.redirect.last_dialled.clone(),
            awaits_response: matches!(self.state.attempt(), Some(Attempt::AwaitingResponse(_))),
        }
    }
}
