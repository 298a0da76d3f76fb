//! Why a call failed, and why a peer left.

use std::{borrow::Cow, fmt};

use serde::{Deserialize, Serialize};

use super::{
    error::{Error, ErrorKind},
    id::AnyId,
    limits::Limit,
    text::Escaped,
};

const WOULD_DEADLOCK: &str = if cfg!(target_family = "wasm") {
    "a page cannot block in `block_on`; await the reply, or use `try_take` in each frame"
} else {
    "`block_on` would wait for a server that only this thread polls; poll both and use `try_take`, \
     or give the server a thread"
};

/// Why a call failed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Reason {
    /// The target object no longer exists, has no part of that type, or is out of the caller's sight.
    #[error("the object has gone, has no such part, or is out of sight")]
    NoTarget,
    /// The client that should run the call has left or does not see the object, or the object has no owner.
    #[error("no client can run it; give the object an owner, or name a client that sees it with `to(peer)`")]
    NoRecipient,
    /// The method's `from =` or `to =` does not allow a call from this side.
    #[error("the method may not be called from that side")]
    WrongDirection,
    /// The method is `from = owner`, and the caller is not the owner.
    #[error("only the object's owner may call it, unless the method says `from = anyone`")]
    NotOwner,
    /// The method's `allow_if` returned `false`.
    #[error("the method's `allow_if` said no")]
    NotAllowed,
    /// The two builds disagree on the method or type. The text says how.
    #[error("{}", Escaped(.0))]
    Mismatch(String),
    /// A value cannot be encoded or decoded. The text says why.
    #[error("bad value: {}", Escaped(.0))]
    BadValue(String),
    /// A limit was exceeded.
    #[error("over the limit `{0}`")]
    OverLimit(Limit),
    /// The method has no body, and none was supplied with `handle`.
    #[error("the method has no body; supply one with `handle`")]
    NoHandler,
    /// Calls caused further calls until they exceeded `chain_depth` or `chain_calls`. The text names the previous call
    /// in the chain.
    #[error("it and `{}` lead to calls without end (limits `chain_depth`, `chain_calls`)", Escaped(.0))]
    Runaway(String),
    /// The handler panicked. The panic's message stays on the machine where it happened.
    #[error("the handler panicked: {}", Escaped(.0))]
    Panicked(String),
    /// The handler's `Responder` was dropped without an answer.
    #[error("the handler dropped its responder without answering")]
    Unanswered,
    /// No reply came in time.
    #[error("no reply came in time; the call may have run")]
    TimedOut,
    /// The connection ended after the call was sent.
    #[error("the connection ended ({0}); the call may have run")]
    Disconnected(LeaveReason),
    /// The connection ended before the call could be sent.
    #[error("not connected ({0}); the call was not sent")]
    NotConnected(LeaveReason),
    /// No running server can receive the call, so the call was not sent. The text says why.
    #[error("{}", Escaped(.0))]
    NoServer(String),
    /// Something cannot be read from, or written to, a file or a database. The text says what.
    #[error("{}", Escaped(.0))]
    Storage(String),
    /// `block_on` would wait for a server that only the blocked thread polls, or was called in a web page.
    #[error("{WOULD_DEADLOCK}; the call may still run")]
    WouldDeadlock,
    /// The caller cancelled the call.
    #[error("the call was cancelled; it may have run")]
    Cancelled,
    /// A stream's sender called `fail`. The text is what it gave.
    #[error("{}", Escaped(.0))]
    Failed(String),
}

impl Reason {
    /// Returns a short, fixed name for use as a metrics label.
    pub(crate) fn label(&self) -> &'static str {
        match self {
            Self::NoTarget => "no_target",
            Self::NoRecipient => "no_recipient",
            Self::WrongDirection => "wrong_direction",
            Self::NotOwner => "not_owner",
            Self::NotAllowed => "not_allowed",
            Self::Mismatch(_) => "mismatch",
            Self::BadValue(_) => "bad_value",
            Self::OverLimit(limit) => limit.name(),
            Self::NoHandler => "no_handler",
            Self::Runaway(_) => "runaway",
            Self::Panicked(_) => "panicked",
            Self::Unanswered => "unanswered",
            Self::TimedOut => "timed_out",
            Self::Disconnected(_) => "disconnected",
            Self::NotConnected(_) => "not_connected",
            Self::NoServer(_) => "no_server",
            Self::Storage(_) => "storage",
            Self::WouldDeadlock => "would_deadlock",
            Self::Cancelled => "cancelled",
            Self::Failed(_) => "failed",
        }
    }
}

/// The error of a failed call. It holds the method, the target object and the reason.
#[derive(Clone, PartialEq, Eq)]
pub struct CallError {
    method: Cow<'static, str>,
    target: Option<AnyId>,
    reason: Reason,
}

impl CallError {
    pub(crate) fn new(method: impl Into<Cow<'static, str>>, target: Option<AnyId>, reason: Reason) -> Self {
        Self { method: method.into(), target, reason }
    }

    /// Returns the method's name as `Type.method`, or the name of the field or the listener that failed.
    pub fn method(&self) -> &str {
        &self.method
    }

    /// Returns the method's name if it comes from this build, and `None` if a peer sent it.
    pub(crate) fn own_method(&self) -> Option<&'static str> {
        if let Cow::Borrowed(name) = self.method { Some(name) } else { None }
    }

    /// Returns the target object, if this machine knows which one it is.
    pub fn target(&self) -> Option<AnyId> {
        self.target
    }

    /// Returns why the call failed.
    pub fn reason(&self) -> &Reason {
        &self.reason
    }

    /// Returns whether the method may have run, fully or partly. If it has not, it is safe to call it again.
    pub fn may_have_run(&self) -> bool {
        use Reason::{
            BadValue, Cancelled, Disconnected, Failed, OverLimit, Panicked, TimedOut, Unanswered, WouldDeadlock,
        };
        // The bad or oversized value may have been the reply, and then the method has run.
        matches!(
            self.reason,
            Panicked(_)
                | Unanswered
                | TimedOut
                | Disconnected(_)
                | WouldDeadlock
                | Cancelled
                | Failed(_)
                | BadValue(_)
                | OverLimit(Limit::MessageBytes | Limit::Nesting | Limit::DecodedBytes)
        )
    }
}

impl fmt::Display for CallError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`", Escaped(&self.method))?;
        if let Some(target) = self.target.filter(|target| !target.is_singleton()) {
            write!(f, " on {target:?}")?;
        }
        write!(f, " failed: {}", self.reason)
    }
}

impl fmt::Debug for CallError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for CallError {}

impl From<CallError> for Error {
    fn from(error: CallError) -> Self {
        Self::new(ErrorKind::Call, error)
    }
}

/// Why a client left the game, or could not join it. The server and the client get the same reason.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum LeaveReason {
    /// The client left.
    #[error("the player left")]
    Left,
    /// The connection was lost and did not resume in time.
    #[error("the connection was lost")]
    TimedOut,
    /// The server removed the client. The text is the reason that the server gave.
    #[error("kicked: {}", Escaped(.0))]
    Kicked(String),
    /// The server refused to let the client join, or banned it.
    #[error("refused: {0}")]
    Refused(Refusal),
    /// The client fell behind by more than `backlog_bytes`.
    #[error("the client fell too far behind (limit `backlog_bytes`)")]
    TooSlow,
    /// The server shut down or was restarted.
    #[error("the server closed")]
    ServerClosed,
    /// The same player connected again.
    #[error("the same player connected again")]
    Replaced,
    /// The client was moved to the zone with this name.
    #[error("moved to {}", Escaped(.0))]
    Moved(String),
    /// One side exceeded a limit that the other side enforces.
    #[error("over the limit `{0}`")]
    OverLimit(Limit),
    /// One side sent something that is not farcall's wire format.
    #[error("unreadable message: {}", Escaped(.0))]
    BadMessage(String),
    /// No server answered, or the server that answered cannot be trusted. The text says which.
    #[error("{}", Escaped(.0))]
    Unreachable(String),
}

impl LeaveReason {
    /// Returns a short, fixed name for use as a metrics label.
    pub(crate) fn label(&self) -> &'static str {
        match self {
            Self::Left => "left",
            Self::TimedOut => "timed_out",
            Self::Kicked(_) => "kicked",
            Self::Refused(_) => "refused",
            Self::TooSlow => "too_slow",
            Self::ServerClosed => "server_closed",
            Self::Moved(_) => "moved",
            Self::Replaced => "replaced",
            Self::OverLimit(limit) => limit.name(),
            Self::BadMessage(_) => "bad_message",
            Self::Unreachable(_) => "unreachable",
        }
    }
}

impl From<LeaveReason> for Error {
    fn from(reason: LeaveReason) -> Self {
        Self::new(ErrorKind::Disconnected, reason)
    }
}

/// Why a server refused to let a client join.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Refusal {
    /// The server has reached `max_players`. Seats that are held for other players count too.
    #[error("the server is full")]
    Full,
    /// The password is missing or wrong.
    #[error("wrong password")]
    WrongPassword,
    /// Another player has the name.
    #[error("another player has that name")]
    NameTaken,
    /// The name cannot be used. The text says why.
    #[error("{}", Escaped(.0))]
    BadName(String),
    /// The name, the account or the address is banned. The text gives the reason for the ban.
    #[error("banned: {}", Escaped(.0))]
    Banned(String),
    /// The server runs another game or version. The text says which.
    #[error("{}", Escaped(.0))]
    WrongGame(String),
    /// The server accepts only clients whose remote types are exactly the same as its own.
    #[error("the server takes only its own build of the game; `farcall schema diff` shows what differs")]
    WrongBuild,
    /// The game's own approval code refused the client. The text is the reason that it gave.
    #[error("{}", Escaped(.0))]
    Denied(String),
}
