//! Decides whether a client that lost its connection may continue its session. `Peers::resume` then does it.

use super::{Admission, AdmissionContext, Timer};
use crate::{
    server::{config::ServerConfig, connections::ConnectionKey, peer::PeerStatus, peers::Leaver},
    types::{IdBase, LeaveReason, PeerKey},
    wire::Resume,
    world::Env,
};

pub(in crate::server) enum ResumeDecision {
    Resume(PeerKey),
    /// The connection was rejected, and the peer that it belongs to must go too.
    Disconnect(PeerKey, LeaveReason),
    /// The connection was rejected, because no peer has its token.
    Unknown,
}

impl Admission {
    pub(in crate::server) fn check_resume(
        &mut self,
        cx: &mut AdmissionContext<'_>,
        connection: ConnectionKey,
        resume: &Resume,
        id_base: IdBase,
    ) -> ResumeDecision {
        let Some(key) = cx.peers.find().by_token(resume.token) else {
            // Another id base means that the server has been restarted.
            let guess = if id_base == resume.id_base { LeaveReason::TimedOut } else { LeaveReason::ServerClosed };
            let reason = self.recent_disconnects.get(&resume.token).cloned().unwrap_or(guess);
            self.reject(cx.connections, connection, reason);
            return ResumeDecision::Unknown;
        };
        let peer = &cx.peers[key];
        let outbound = &peer.session().outbound;
        let reason = if let PeerStatus::Leaving(reason) = peer.status() {
            reason.clone()
        } else if let Err(refusal) =
            self.check_bans(cx, connection, Some(&peer.profile().name), peer.profile().account())
        {
            LeaveReason::Refused(refusal)
        } else if !outbound.is_resumable || !outbound.can_resend(&resume.taken) {
            LeaveReason::TimedOut
        } else {
            self.bans.forget_peer_addresses();
            return ResumeDecision::Resume(key);
        };
        self.reject(cx.connections, connection, reason.clone());
        ResumeDecision::Disconnect(key, reason)
    }

    /// Remembers why a peer was disconnected. If it missed the goodbye, it will try to resume, and is told then.
    pub(in crate::server) fn note_disconnect(&mut self, leaver: &Leaver, config: &ServerConfig, env: &Env) {
        if let Some(token) = leaver.token
            && !matches!(leaver.reason, LeaveReason::Left | LeaveReason::TimedOut)
            && self.recent_disconnects.len() < env.limits().connections
        {
            self.recent_disconnects.insert(token, leaver.reason.clone());
            let lifetime = config.resume_grace.saturating_add(env.limits().idle_timeout);
            self.timers.set(env.now().saturating_add(lifetime), Timer::RecentDisconnect(token));
        }
    }
}
