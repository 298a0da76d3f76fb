//! A call that this machine makes, from the moment that its arguments are encoded.

use std::{mem, sync::Arc, time::Duration};

use crate::{
    invoke::ReplyCell,
    schema::Method,
    types::{AnyId, PeerId},
};

/// The other servers that a call goes to.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ZoneTarget {
    /// The zone or service of this name.
    Zone(String),
    /// Every live zone.
    AllZones,
    /// The zone in which this account plays.
    Account(String),
}

/// A call that this machine makes.
pub struct OutgoingCall {
    pub(crate) method: &'static Method,
    pub(crate) target: AnyId,
    /// The one client that should get it, if the game named one.
    pub(crate) to: Option<PeerId>,
    /// Set if the call goes to other servers.
    pub(crate) zone: Option<Box<ZoneTarget>>,
    pub(crate) args: Vec<u8>,
    pub(crate) reply: Option<ExpectedReply>,
}

impl OutgoingCall {
    pub(crate) fn deadline(&self) -> Option<Duration> {
        self.reply.as_ref()?.deadline
    }

    /// Moves the call out of a borrowed place, so that it can be queued.
    pub(crate) fn take(&mut self) -> Self {
        Self { zone: self.zone.take(), args: mem::take(&mut self.args), reply: self.reply.take(), ..*self }
    }
}

/// Where the result of a call goes, and when the caller stops waiting for it.
pub(crate) struct ExpectedReply {
    pub(crate) cell: Arc<ReplyCell>,
    /// It is `None` for a stream that may last for ever.
    pub(crate) deadline: Option<Duration>,
}
