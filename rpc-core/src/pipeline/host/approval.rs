//! The game's say in who gets in.

use std::{
    any::Any,
    fmt,
    net::SocketAddr,
    sync::{Arc, Mutex},
};

use serde::de::DeserializeOwned;

use super::routes::Route;
use crate::{
    surface::{context::Scope, world::ServerSide},
    vocabulary::{
        codec::{self, Rules, Value},
        error::{Error, ErrorKind, Result},
        lock,
        text::clip,
    },
    wire::link::Bell,
};

pub(super) type Approver = Box<dyn FnMut(&mut Scope<'_, ServerSide>, JoinRequest) + Send>;

/// What the game adds to a client that it lets in.
#[derive(Default)]
pub(super) struct Grant {
    pub(super) name: Option<String>,
    pub(super) account: Option<String>,
    pub(super) data: Option<Box<dyn Any + Send + Sync>>,
}

/// Verdicts on their way to the next `poll`, from any thread. A refusal holds its words.
pub(super) type Verdicts = Arc<Mutex<Vec<(Route, Result<Grant, String>)>>>;

/// A client that asks to join. It has passed the bans, the password and the player cap, and holds a seat.
///
/// Decide at once, or send the request to another thread and decide there. Dropping it refuses.
pub struct JoinRequest {
    pub(super) name: Option<String>,
    pub(super) player_key: Option<String>,
    pub(super) address: Option<SocketAddr>,
    pub(super) credentials: Option<Value>,
    pub(super) rules: Rules,
    pub(super) grant: Grant,
    /// `None` once it is decided.
    pub(super) reply_to: Option<(Route, Verdicts, Arc<Bell>)>,
}

impl JoinRequest {
    /// The name that the client wants.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The secret that the client gave `ClientOptions::player_key`. Only that player knows it, so a game can know
    /// a returning player by it.
    pub fn player_key(&self) -> Option<&str> {
        self.player_key.as_deref()
    }

    /// Where it connects from; `None` for a local client.
    pub fn address(&self) -> Option<SocketAddr> {
        self.address
    }

    /// What the client gave `ClientOptions::credentials`. Fails if that was nothing, or not a `T`.
    pub fn credentials<T: DeserializeOwned>(&self) -> Result<T> {
        let invalid = |what: &str| Error::new(ErrorKind::Invalid, what);
        let value = self.credentials.as_ref().ok_or_else(|| invalid("the client sent no credentials"))?;
        // The decoder's own message could quote a secret.
        codec::decode(&value.0, self.rules)
            .map_err(|_| invalid("the credentials are not of the kind that this server takes"))
    }

    /// Gives the player this name in place of the one that it wants.
    #[must_use = "it is not in until `accept`"]
    pub fn rename(mut self, name: impl Into<String>) -> Self {
        self.grant.name = Some(name.into());
        self
    }

    /// Says who the player is. Another connection with the same account leaves as `Replaced`.
    #[must_use = "it is not in until `accept`"]
    pub fn account(mut self, account: impl Into<String>) -> Self {
        self.grant.account = Some(account.into());
        self
    }

    /// Lets it in.
    pub fn accept(mut self) {
        let grant = std::mem::take(&mut self.grant);
        self.decide(Ok(grant));
    }

    /// Lets it in, with data that `peer_data` gives from then on.
    pub fn accept_with<D: Send + Sync + 'static>(mut self, data: D) {
        self.grant.data = Some(Box::new(data));
        self.accept();
    }

    /// Turns it away. The player is shown these words.
    pub fn refuse(mut self, reason: impl fmt::Display) {
        self.decide(Err(clip(reason)));
    }

    fn decide(&mut self, verdict: Result<Grant, String>) {
        if let Some((route, verdicts, bell)) = self.reply_to.take() {
            lock(&verdicts).push((route, verdict));
            bell.ring();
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
