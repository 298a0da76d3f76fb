//! How a client reconnects.
//!
//! After a lost connection it first tries to resume: it dials the same server again, and continues its session. If that
//! fails, or a zone sends it away, it follows its redirect targets: it dials each in turn, and joins as a new peer.

use std::{mem, time::Duration};

use bytes::Bytes;

use super::{
    Connection, ConnectionEvent,
    state::{Attempt, State},
};
use crate::{
    codec::Value,
    link::{CloseCause, ConnId},
    types::{LeaveReason, Limit, Result},
    wire::{RedirectTargets, read_goodbye},
    world::Env,
};

/// How long one server may take to answer a dial, while there are others to try.
const DIAL_TIMEOUT: Duration = Duration::from_secs(3);
const PAUSE_BETWEEN_DIALS: Duration = Duration::from_millis(250);
/// So many dials follow each other without a pause: to the next zone, back, and there again.
const PROMPT_DIALS: usize = 3;

/// The other servers that the client may go to.
#[derive(Default)]
pub(super) struct Redirect {
    is_browser: bool,
    targets: RedirectTargets,
    next_invite: usize,
    /// The number of dials since the client was last let in.
    dials: usize,
    /// The zone that the client was sent to, until it has arrived.
    pub(super) zone: Option<String>,
    pub(super) last_dialled: Option<String>,
}

impl Redirect {
    pub(super) fn new(is_browser: bool) -> Self {
        Self { is_browser, ..Self::default() }
    }

    pub(super) fn set_targets(&mut self, mut targets: RedirectTargets) {
        if self.is_browser {
            targets.invites = mem::take(&mut targets.web_invites);
        }
        self.targets = targets;
        self.next_invite = 0;
    }

    pub(super) fn pass(&self) -> Option<Value> {
        self.targets.pass.clone()
    }

    pub(super) fn note_arrival(&mut self) {
        self.dials = 0;
        self.zone = None;
    }

    fn has_targets(&self) -> bool {
        !self.targets.invites.is_empty()
    }

    /// The pause grows with each round, because all players of a dead zone are asking the other zones at once.
    fn backoff(&self) -> Duration {
        PAUSE_BETWEEN_DIALS * (self.dials / PROMPT_DIALS).min(8) as u32
    }

    fn next_invite(&mut self) -> Option<&str> {
        let invite = self.targets.invites.get(self.next_invite % self.targets.invites.len().max(1))?;
        self.next_invite += 1;
        self.dials += 1;
        self.last_dialled = Some(invite.clone());
        Some(invite)
    }
}

/// Whether the server gives this reason before it knows who is dialling. It then says nothing about the player.
fn refuses_only_the_dial(reason: &LeaveReason) -> bool {
    matches!(
        reason,
        LeaveReason::OverLimit(
            Limit::HelloTimeout | Limit::Connections | Limit::ConnectionsPerAddress | Limit::PendingHandshakes
        )
    )
}

impl Connection {
    /// Handles the end of the link's connection. Starts to resume if that is possible, and fails otherwise.
    pub(super) fn handle_close(&mut self, cause: CloseCause, now: Duration) -> Result<(), LeaveReason> {
        self.session.detach(&*self.link);
        self.state.set_attempt(Attempt::Dialling);
        let is_resuming = matches!(self.state, State::Resuming { .. });
        let reason = match (self.session.goodbye.take(), cause) {
            (Some(reason), _) => return Err(reason),
            (None, CloseCause::ByPeer(reason)) => {
                return Err(read_goodbye(&reason).unwrap_or(LeaveReason::ServerClosed));
            }
            // The key has changed, so this is not the server that the session was with.
            (None, CloseCause::Rejected(_)) if is_resuming => return Err(LeaveReason::ServerClosed),
            (None, CloseCause::Rejected(why) | CloseCause::Unreachable(why)) => LeaveReason::Unreachable(why),
            (None, CloseCause::Lost) => LeaveReason::TimedOut,
        };
        if !self.session.outbound.is_resumable {
            return Err(reason);
        }
        self.state = match mem::replace(&mut self.state, State::START) {
            State::Joined { info, is_synced } => {
                let grace_ends = now.saturating_add(info.resume_grace);
                self.events.push_back(ConnectionEvent::Interrupted(info.peer));
                State::Resuming { info, is_synced, attempt: Attempt::Waiting(now), deadline: grace_ends, grace_ends }
            }
            mut state => {
                state.set_attempt(Attempt::Waiting(now + PAUSE_BETWEEN_DIALS));
                state
            }
        };
        Ok(())
    }

    /// Gives the server of a session that is being resumed the whole grace period again, because it has answered.
    pub(super) fn note_server_alive(&mut self) {
        if let State::Resuming { deadline, grace_ends, .. } = &mut self.state {
            *deadline = *grace_ends;
        }
    }

    /// Limits how long a resume waits for a zone. The zone may be dead, and another server may have taken it over.
    pub(super) fn limit_wait_for_zone(&mut self, now: Duration) {
        if let State::Resuming { deadline, .. } = &mut self.state
            && self.redirect.has_targets()
        {
            *deadline = (now + DIAL_TIMEOUT).min(*deadline);
        }
    }

    /// Continues the session over a new connection. `taken` says how many batches of each lane the server has received.
    pub(super) fn finish_resume(&mut self, conn: ConnId, taken: &[u64]) {
        self.session.resume(&mut *self.link, conn, taken);
        self.state = match mem::replace(&mut self.state, State::START) {
            State::Resuming { info, is_synced, .. } => {
                self.events.push_back(ConnectionEvent::Resumed(info.peer));
                State::Joined { info, is_synced }
            }
            state => state,
        };
    }

    /// Starts a dial that is due. Fails if the server that is being tried has taken too long.
    pub(super) fn run_timers(&mut self, now: Duration) -> Result<(), LeaveReason> {
        if self.state.deadline().is_some_and(|deadline| now >= deadline) {
            return Err(LeaveReason::TimedOut);
        }
        if !matches!(self.state.attempt(), Some(Attempt::Waiting(until)) if now >= until) {
            return Ok(());
        }
        self.state.set_attempt(Attempt::Dialling);
        if let State::Joining { deadline, .. } = &mut self.state {
            let invite = self.redirect.next_invite().ok_or(LeaveReason::ServerClosed)?;
            self.hello.ticket =
                self.link.redirect(invite).map_err(|error| LeaveReason::Unreachable(error.to_string()))?;
            *deadline = Some(now + DIAL_TIMEOUT);
        } else {
            self.link.redial();
            self.limit_wait_for_zone(now);
        }
        Ok(())
    }

    pub(in crate::client) fn next_deadline(&self) -> Option<Duration> {
        let next_dial = if let Some(Attempt::Waiting(until)) = self.state.attempt() { Some(until) } else { None };
        next_dial.into_iter().chain(self.state.deadline()).min()
    }

    /// Leaves the server for this reason. The client goes on to another one if it has redirect targets, and the reason
    /// allows it. Otherwise it closes. A resume goes on if the server has refused only one dial.
    pub(in crate::client) fn redirect_or_close(&mut self, reason: LeaveReason, server_time: Duration, env: &Env) {
        let is_dial_refused = !self.is_established() && refuses_only_the_dial(&reason);
        if is_dial_refused && matches!(self.state, State::Resuming { .. }) {
            self.abandon_conn();
            self.note_server_alive();
            return self.state.set_attempt(Attempt::Waiting(env.now() + PAUSE_BETWEEN_DIALS));
        }
        let may_redirect = match reason {
            LeaveReason::Moved(_) => true,
            LeaveReason::TimedOut
            | LeaveReason::ServerClosed
            | LeaveReason::Unreachable(_)
            | LeaveReason::OverLimit(Limit::ApprovalTimeout) => self.hello.resumable,
            _ => is_dial_refused,
        };
        if !may_redirect || !self.redirect.has_targets() || self.close_reason().is_some() {
            let reason = match reason {
                LeaveReason::Moved(zone) if self.redirect.is_browser => {
                    LeaveReason::Unreachable(format!("the zone `{zone}` does not accept browsers"))
                }
                reason => reason,
            };
            return self.close(reason, server_time);
        }
        let rejoin_deadline = match self.state {
            State::Joining { rejoin_deadline: Some(deadline), .. } => deadline,
            _ => env.now().saturating_add(env.limits().rejoin_timeout),
        };
        if env.now() >= rejoin_deadline {
            let why = "the zone that holds this player did not come back in time (limit `rejoin_timeout`)";
            return self.close(LeaveReason::Unreachable(why.into()), server_time);
        }
        self.abandon_conn();
        if let LeaveReason::Moved(zone) = &reason {
            self.redirect.zone = Some(zone.clone());
        }
        if let Some(info) = self.state.info() {
            self.events.push_back(ConnectionEvent::Moving(info.peer, reason));
            self.reset(env.limits());
        }
        let attempt = Attempt::Waiting(env.now() + self.redirect.backoff());
        self.state = State::Joining { attempt, deadline: None, rejoin_deadline: Some(rejoin_deadline) };
        env.wake().notify();
    }

    fn abandon_conn(&mut self) {
        if let Some(conn) = self.open_conn() {
            self.link.close(conn, Bytes::new(), false);
        }
        self.link.commit();
    }
}
