//! Every call between the matchmaker and its clients.
//!
//! The schema holds the names of these methods, of their arguments and of their types as they are written here. Builds
//! are matched by those names, so none of them may change.

use farcall::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Assignment, Filter, Listing, Match, MatchId, MatchmakerError, Page, Party, service::State};

/// The answer to a request.
pub(super) type RequestResult = Result<(), MatchmakerError>;

/// A game and its version. Players are matched only with players and servers of the same build.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Build {
    pub(super) game: String,
    pub(super) version: String,
}

/// The kind of match that a player waits for.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct QueueKey {
    pub(super) mode: String,
    pub(super) size: u32,
}

/// Everything that the matchmaker knows about one player. It is sent whole after each change.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct PlayerStatus {
    pub(super) party: Option<Party>,
    pub(super) queued: Option<QueueKey>,
}

/// The name of [`RequestResult`] in the schema.
type Verdict = RequestResult;
/// The name of [`QueueKey`] in the schema.
type Wish = QueueKey;
/// The name of [`PlayerStatus`] in the schema.
type Standing = PlayerStatus;

/// A call from the matchmaker, before it is sent or after it has arrived.
pub(super) enum Notice {
    Status(PlayerStatus),
    Matched(Box<Assignment>),
    Hold(Match),
    Confirm(MatchId),
    Release(MatchId),
}

impl Notice {
    pub(super) fn send(self, server: &mut Server, peer: PeerId) {
        let proxy = server.to(peer).at(MatchmakerRpc::ID);
        match self {
            Self::Status(status) => proxy.standing(status),
            Self::Matched(assignment) => proxy.matched(*assignment),
            Self::Hold(planned) => proxy.hold(planned),
            Self::Confirm(id) => proxy.confirm(id),
            Self::Release(id) => proxy.release(id),
        }
    }
}

/// Passes a notice to the `Finder` or `Lister` that is polling this client.
fn push_notice(cx: &mut ClientCx<MatchmakerRpc>, notice: Notice) {
    if let Some(notices) = cx.try_state::<Vec<Notice>>() {
        notices.push(notice);
    }
}

// The singleton through which the matchmaker and its clients call each other. Its doc comments, and those of its
// methods, are part of the schema.
/// It has no fields, so a client is sent nothing that it did not ask for.
#[derive(Remote, Default)]
#[remote(singleton, name = "matchmaker.Desk")]
pub(super) struct MatchmakerRpc;

#[farcall::methods]
impl MatchmakerRpc {
    // Lists the caller's server, or updates its listing.
    /// Also the heartbeat. A connection has one listing, and no way to name another's.
    #[rpc(to = server, from = anyone)]
    pub(super) fn list(&self, cx: &mut ServerCx<Self>, listing: Listing, secret: Option<String>) -> Verdict {
        let peer = cx.caller();
        let now = cx.server_time();
        let address = cx.stats(peer).and_then(|stats| stats.address).map(|address| address.ip());
        cx.state::<State>().list(peer, address, listing, secret.as_deref(), now)
    }

    /// The answer to `hold`: an invite for each seat, or none.
    #[rpc(to = server, from = anyone)]
    pub(super) fn held(&self, cx: &mut ServerCx<Self>, id: MatchId, invites: Vec<String>) {
        let peer = cx.caller();
        let now = cx.server_time();
        cx.state::<State>().handle_held(peer, id, invites, now);
    }

    #[rpc(to = server, from = anyone, rate = 10)]
    pub(super) fn browse(&self, cx: &mut ServerCx<Self>, filter: Filter) -> Result<Page, MatchmakerError> {
        cx.state::<State>().servers.page(&filter)
    }

    // Queues the caller or its party. The request is ignored if a match is already on its way to the caller.
    /// `matches` counts those that the caller has heard of, so a request that crosses one takes no second seat.
    #[rpc(to = server, from = anyone, rate = 10)]
    pub(super) fn queue(&self, cx: &mut ServerCx<Self>, build: Build, wish: Wish, matches: u64) -> Verdict {
        let peer = cx.caller();
        cx.state::<State>().queue(peer, build, wish, matches)
    }

    #[rpc(to = server, from = anyone)]
    pub(super) fn cancel(&self, cx: &mut ServerCx<Self>) -> Verdict {
        let peer = cx.caller();
        cx.state::<State>().cancel(peer);
        Ok(())
    }

    #[rpc(to = server, from = anyone, rate = 2)]
    pub(super) fn create_party(&self, cx: &mut ServerCx<Self>, build: Build) -> Verdict {
        let peer = cx.caller();
        cx.state::<State>().create_party(peer, build)
    }

    /// The rate keeps codes from being guessed.
    #[rpc(to = server, from = anyone, rate = 2)]
    pub(super) fn join_party(&self, cx: &mut ServerCx<Self>, build: Build, code: String) -> Verdict {
        let peer = cx.caller();
        cx.state::<State>().join_party(peer, &build, &code)
    }

    #[rpc(to = server, from = anyone)]
    pub(super) fn leave_party(&self, cx: &mut ServerCx<Self>) -> Verdict {
        let peer = cx.caller();
        cx.state::<State>().leave_party(peer);
        Ok(())
    }

    #[rpc(to = peer)]
    fn standing(&self, cx: &mut ClientCx<Self>, standing: Standing) {
        push_notice(cx, Notice::Status(standing));
    }

    #[rpc(to = peer)]
    fn matched(&self, cx: &mut ClientCx<Self>, assignment: Assignment) {
        push_notice(cx, Notice::Matched(Box::new(assignment)));
    }

    #[rpc(to = peer)]
    fn hold(&self, cx: &mut ClientCx<Self>, planned: Match) {
        push_notice(cx, Notice::Hold(planned));
    }

    #[rpc(to = peer)]
    fn confirm(&self, cx: &mut ClientCx<Self>, id: MatchId) {
        push_notice(cx, Notice::Confirm(id));
    }

    #[rpc(to = peer)]
    fn release(&self, cx: &mut ClientCx<Self>, id: MatchId) {
        push_notice(cx, Notice::Release(id));
    }
}
