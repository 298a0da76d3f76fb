//! Every call between the matchmaker and its clients.

use farcall::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Assignment, Filter, Listing, Match, MatchId, MatchmakerError, Page, Party, service::State};

pub(super) type Verdict = Result<(), MatchmakerError>;

/// Only players and servers of one build meet.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Build {
    pub(super) game: String,
    pub(super) version: String,
}

/// The kind of match that a player waits for.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Wish {
    pub(super) mode: String,
    pub(super) size: u32,
}

/// All that the matchmaker holds on one player. It is sent whole at each change.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Standing {
    pub(super) party: Option<Party>,
    pub(super) queued: Option<Wish>,
}

/// A call from the matchmaker, before it is sent or after it has arrived.
pub(super) enum Notice {
    Standing(Standing),
    Matched(Box<Assignment>),
    Hold(Match),
    Confirm(MatchId),
    Release(MatchId),
}

impl Notice {
    pub(super) fn send(self, server: &mut Server, peer: PeerId) {
        let desk = server.to(peer).at(Desk::ID);
        match self {
            Self::Standing(standing) => desk.standing(standing),
            Self::Matched(assignment) => desk.matched(*assignment),
            Self::Hold(planned) => desk.hold(planned),
            Self::Confirm(id) => desk.confirm(id),
            Self::Release(id) => desk.release(id),
        }
    }
}

fn post(cx: &mut ClientCx<Desk>, notice: Notice) {
    if let Some(mail) = cx.try_state::<Vec<Notice>>() {
        mail.push(notice);
    }
}

/// It has no fields, so a client is sent nothing that it did not ask for.
#[derive(Remote, Default)]
#[remote(singleton, name = "matchmaker.Desk")]
pub(super) struct Desk;

#[farcall::methods]
impl Desk {
    /// Also the heartbeat. A connection has one listing, and no way to name another's.
    #[rpc(to = server, from = anyone)]
    pub(super) fn list(&self, cx: &mut ServerCx<Self>, listing: Listing, secret: Option<String>) -> Verdict {
        let (peer, now) = (cx.caller(), cx.server_time());
        let address = cx.stats(peer).and_then(|stats| stats.address).map(|address| address.ip());
        cx.state::<State>().list(peer, address, listing, secret.as_deref(), now)
    }

    /// The answer to `hold`: an invite for each seat, or none.
    #[rpc(to = server, from = anyone)]
    pub(super) fn held(&self, cx: &mut ServerCx<Self>, id: MatchId, invites: Vec<String>) {
        let (peer, now) = (cx.caller(), cx.server_time());
        cx.state::<State>().held(peer, id, invites, now);
    }

    #[rpc(to = server, from = anyone, rate = 10)]
    pub(super) fn browse(&self, cx: &mut ServerCx<Self>, filter: Filter) -> Result<Page, MatchmakerError> {
        cx.state::<State>().board.page(&filter)
    }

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
        post(cx, Notice::Standing(standing));
    }

    #[rpc(to = peer)]
    fn matched(&self, cx: &mut ClientCx<Self>, assignment: Assignment) {
        post(cx, Notice::Matched(Box::new(assignment)));
    }

    #[rpc(to = peer)]
    fn hold(&self, cx: &mut ClientCx<Self>, planned: Match) {
        post(cx, Notice::Hold(planned));
    }

    #[rpc(to = peer)]
    fn confirm(&self, cx: &mut ClientCx<Self>, id: MatchId) {
        post(cx, Notice::Confirm(id));
    }

    #[rpc(to = peer)]
    fn release(&self, cx: &mut ClientCx<Self>, id: MatchId) {
        post(cx, Notice::Release(id));
    }
}
