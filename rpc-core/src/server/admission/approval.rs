//! The game's own decision on each client that asks to join.

use std::{
    any::Any,
    collections::VecDeque,
    fmt,
    net::SocketAddr,
    sync::{Arc, Mutex},
};

use serde::de::DeserializeOwned;

use crate::{
    codec::{self, CodecOptions, Value},
    link::WakeSignal,
    server::connections::ConnectionKey,
    types::{Error, ErrorKind, Result, lock, truncate},
    world::{Scope, ServerSide},
};

/// The closure that was given to `approve_with`.
pub(in crate::server) type Approver = Box<dyn FnMut(&mut Scope<'_, ServerSide>, JoinRequest) + Send>;

/// What the game sets for a client that it accepts.
#[derive(Default)]
pub(in crate::server) struct Approval {
    pub(in crate::server) name: Option<String>,
    pub(in crate::server) account: Option<String>,
    pub(super) data: Option<Box<dyn Any + Send + Sync>>,
}

/// The game's decisions, which any thread may add and the next `poll` handles. An `Err` holds the text for the player.
pub(super) type ApprovalQueue = Arc<Mutex<VecDeque<(ConnectionKey, Result<Approval, String>)>>>;

/// A client that asks to join. It has passed the checks of the bans, the password and `max_players`, and counts against
/// `max_players` while it waits.
///
/// Decide at once, or send the request to another thread and decide there. Dropping the request refuses the client.
pub struct JoinRequest {
    pub(super) name: Option<String>,
    pub(super) player_key: Option<String>,
    pub(super) address: Option<SocketAddr>,
    pub(super) credentials: Option<Value>,
    pub(super) options: CodecOptions,
    pub(super) approval: Approval,
    /// Where the decision goes. It is `None` once the request is decided.
    pub(super) reply_to: Option<(ConnectionKey, ApprovalQueue, Arc<WakeSignal>)>,
}

impl JoinRequest {
    /// Returns the name that the client asks for.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// Returns the secret that the client passed to `ClientOptions::player_key`. Only that player knows the secret, so
    /// a game can use it to recognize a returning player.
    pub fn player_key(&self) -> Option<&str> {
        self.player_key.as_deref()
    }

    /// Returns the client's address, or `None` for a local client.
    pub fn address(&self) -> Option<SocketAddr> {
        self.address
    }

    /// Decodes the value that the client passed to `ClientOptions::credentials`. Fails if the client sent no
    /// credentials, or if they are not a `T`.
    pub fn credentials<T: DeserializeOwned>(&self) -> Result<T> {
        let invalid = |what: &str| Error::new(ErrorKind::Invalid, what);
        let value = self.credentials.as_ref().ok_or_else(|| invalid("the client sent no credentials"))?;
        // The decoder's own message could quote a secret.
        codec::decode(&value.0, self.options)
            .map_err(|_| invalid("the credentials are not of the kind that this server takes"))
    }

    /// Gives the player this name instead of the name that the client asked for.
    #[must_use = "it is not in until `accept`"]
    pub fn rename(mut self, name: impl Into<String>) -> Self {
        self.approval.name = Some(name.into());
        self
    }

    /// Sets the player's account. If another client has the same account, that client leaves with the reason
    /// `Replaced`. If the account is banned, the client is refused in spite of `accept`.
    #[must_use = "it is not in until `accept`"]
    pub fn account(mut self, account: impl Into<String>) -> Self {
        self.approval.account = Some(account.into());
        self
    }

    /// Lets the client join.
    pub fn accept(mut self) {
        let approval = std::mem::take(&mut self.approval);
        self.decide(Ok(approval));
    }

    /// Lets the client join, and attaches data that `peer_data` returns from then on.
    pub fn accept_with<D: Send + Sync + 'static>(mut self, data: D) {
        self.approval.data = Some(Box::new(data));
        self.accept();
    }

    /// Refuses the client. The player is shown `reason`.
    pub fn refuse(mut self, reason: impl fmt::Display) {
        self.decide(Err(truncate(reason)));
    }

    fn decide(&mut self, decision: Result<Approval, String>) {
        if let Some((connection, queue, wake)) = self.reply_to.take() {
            lock(&queue).push_back((connection, decision));
            wake.notify();
        }
    }
}

impl Drop for JoinRequest {
    fn drop(&mut self) {
        self.decide(Err("the server could not decide; try again".into()));
    }
}

impl fmt::Debug for JoinRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JoinRequest").field("name", &self.name).field("address", &self.address).finish_non_exhaustive()
    }
}
