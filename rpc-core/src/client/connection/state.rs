//! The states of a client's connection.

use std::time::Duration;

use crate::{
    link::ConnId,
    types::{IdBase, LeaveReason, PeerId},
};

/// How far a client has got.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ConnectionState {
    /// It has not been let in yet, or is between two zones. Its calls wait.
    Connecting,
    /// It is in, and the existing objects are still arriving.
    Loading,
    /// It is in, and holds every object that it sees.
    Connected,
    /// It has lost its connection, and is trying to come back. Its reliable calls wait.
    Resuming,
    /// The session is over. The objects stay as they last were. To play again, make a new client.
    Closed(LeaveReason),
}

/// What the server's welcome told the client.
pub(in crate::client) struct SessionInfo {
    pub(in crate::client) peer: PeerId,
    pub(in crate::client) name: String,
    pub(in crate::client) server_name: String,
    pub(super) id_base: IdBase,
    /// The secret with which the client resumes.
    pub(super) token: u128,
    pub(super) resume_grace: Duration,
}

/// One try at reaching a server.
#[derive(Clone, Copy)]
pub(super) enum Attempt {
    /// The next dial starts at this time.
    Waiting(Duration),
    Dialling,
    /// The hello has been sent on this connection.
    AwaitingResponse(ConnId),
}

#[repr(u8)]
pub(super) enum State {
    /// The client is not in: either not yet, or because it is between two zones.
    Joining {
        attempt: Attempt,
        /// When this attempt is given up.
        deadline: Option<Duration>,
        /// Between zones: when the client stops looking for a server altogether.
        rejoin_deadline: Option<Duration>,
    },
    /// The client is in. It `is_synced` once the objects that existed when it joined have arrived.
    Joined {
        info: SessionInfo,
        is_synced: bool,
    },
    /// The connection was lost, and the client is dialling the same server again.
    Resuming {
        info: SessionInfo,
        is_synced: bool,
        attempt: Attempt,
        /// When the client gives up. It is before `grace_ends` while a zone is silent, and there are others to try.
        deadline: Duration,
        grace_ends: Duration,
    },
    Closed {
        info: Option<SessionInfo>,
        reason: LeaveReason,
    },
}

impl State {
    /// The state of a new client. Its link reports by itself if the first dial takes too long.
    pub(super) const START: Self = Self::Joining { attempt: Attempt::Dialling, deadline: None, rejoin_deadline: None };

    pub(super) fn public(&self) -> ConnectionState {
        match self {
            Self::Joining { .. } => ConnectionState::Connecting,
            Self::Joined { is_synced: false, .. } => ConnectionState::Loading,
            Self::Joined { is_synced: true, .. } => ConnectionState::Connected,
            Self::Resuming { .. } => ConnectionState::Resuming,
            Self::Closed { reason, .. } => ConnectionState::Closed(reason.clone()),
        }
    }

    pub(super) fn info(&self) -> Option<&SessionInfo> {
        match self {
            Self::Joining { .. } => None,
            Self::Joined { info, .. } | Self::Resuming { info, .. } => Some(info),
            Self::Closed { info, .. } => info.as_ref(),
        }
    }

    pub(super) fn into_info(self) -> Option<SessionInfo> {
        match self {
            Self::Joining { .. } => None,
            Self::Joined { info, .. } | Self::Resuming { info, .. } => Some(info),
            Self::Closed { info, .. } => info,
        }
    }

    pub(super) fn attempt(&self) -> Option<Attempt> {
        if let Self::Joining { attempt, .. } | Self::Resuming { attempt, .. } = self { Some(*attempt) } else { None }
    }

    pub(super) fn set_attempt(&mut self, next: Attempt) {
        if let Self::Joining { attempt, .. } | Self::Resuming { attempt, .. } = self {
            *attempt = next;
        }
    }

    /// When the client gives up on the server that it is trying.
    pub(super) fn deadline(&self) -> Option<Duration> {
        match *self {
            Self::Joining { deadline, .. } => deadline,
            Self::Resuming { deadline, .. } => Some(deadline),
            Self::Joined { .. } | Self::Closed { .. } => None,
        }
    }
}
