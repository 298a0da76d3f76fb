//! The part of a page's link that the game uses.

use std::{
    net::{Ipv4Addr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use bytes::Bytes;
use farcall_core::{
    Error, ErrorKind, Result,
    internal::link::{Backpressure, ClientLink, ConnId, Lane, Link, LinkContext, LinkEvent, LinkStats},
};
use wasm_bindgen_futures::spawn_local;

use super::{
    platform::{now, system_platform},
    session::{self, Target},
    shared::{Shared, State},
};
use crate::{Invite, JoinCode, lanes::CloseRequest};

/// A client's link over WebTransport.
pub struct PageLink {
    context: LinkContext,
    target: Target,
    /// The newest connection. It is kept after its end, for its statistics.
    conn: ConnId,
    shared: Shared,
    is_reporting: bool,
}

impl PageLink {
    pub(super) fn new(target: &str, code: Option<JoinCode>, timeout: Duration) -> Result<Self> {
        let context = LinkContext::new(system_platform());
        let mut link = Self {
            target: Target { invite: read_target(target)?, code, timeout, memory: Arc::default() },
            conn: ConnId(0),
            shared: Shared::new(context.wake.clone()),
            is_reporting: false,
            context,
        };
        link.start();
        Ok(link)
    }

    fn start(&mut self) {
        spawn_local(session::run(self.target.clone(), self.shared.clone()));
        self.is_reporting = true;
    }

    /// Returns the page's platform, and the wake signal that this link notifies.
    pub fn context(&self) -> LinkContext {
        self.context.clone()
    }

    fn update(&self, conn: ConnId, change: impl FnOnce(&mut State)) {
        if conn == self.conn && self.is_reporting {
            self.shared.update(change);
        }
    }
}

fn read_target(target: &str) -> Result<Invite> {
    let invite = Invite::parse_to_dial(target)?;
    if invite.via.is_some() {
        return Err(Error::new(
            ErrorKind::Address,
            "a browser reaches this host only by its code; use `connect_by_code`",
        ));
    }
    if invite.fingerprint.is_some() {
        let message = "a browser cannot use this invite; it needs the longer one from the server's `web_invite`";
        return Err(Error::new(ErrorKind::Address, message));
    }
    Ok(invite)
}

impl Link for PageLink {
    fn receive(&mut self, events: &mut Vec<LinkEvent>) {
        if self.is_reporting && self.shared.lock().recv_buffer.has_events() {
            self.is_reporting = !self.shared.update(|state| state.recv_buffer.drain(self.conn, events));
        }
    }

    fn pause(&mut self, conn: ConnId, lane: Lane, paused: bool) {
        if conn == self.conn && self.is_reporting {
            self.shared.deliver(0, |buffer| buffer.pause(lane, paused));
        }
    }

    fn send(&mut self, conn: ConnId, lane: Lane, priority: i8, bytes: Bytes) {
        self.update(conn, |state| state.outgoing.send(&mut state.send_buffer, lane, priority, bytes));
    }

    fn send_datagram(&mut self, conn: ConnId, bytes: Bytes) {
        self.update(conn, |state| state.send_buffer.push_datagram(bytes, now()));
    }

    fn close(&mut self, conn: ConnId, reason: Bytes, deliver: bool) {
        self.update(conn, |state| {
            state.outgoing.prepare_close(&mut state.send_buffer);
            state.closing = Some(CloseRequest { reason, deliver });
        });
        self.is_reporting &= conn != self.conn;
    }

    /// The tasks run as soon as the game returns to the browser.
    fn commit(&mut self) {}

    fn backpressure(&self, _: ConnId) -> Backpressure {
        Backpressure { queued_bytes: self.shared.lock().send_buffer.queued_bytes(), ..Backpressure::default() }
    }

    fn stats(&self, _: ConnId) -> LinkStats {
        self.shared.lock().stats
    }

    /// A page is not told its own address.
    fn local_addr(&self) -> SocketAddr {
        (Ipv4Addr::UNSPECIFIED, 0).into()
    }
}

impl ClientLink for PageLink {
    fn redial(&mut self) {
        self.close(self.conn, Bytes::new(), false);
        self.conn.0 += 1;
        self.shared = Shared::new(self.context.wake.clone());
        self.start();
    }

    fn redirect(&mut self, invite: &str) -> Result<Option<u128>> {
        (self.target.invite, self.target.code) = (read_target(invite)?, None);
        self.redial();
        Ok(self.target.invite.ticket)
    }

    fn is_web_transport(&self) -> bool {
        true
    }
}

impl Drop for PageLink {
    fn drop(&mut self) {
        self.close(self.conn, Bytes::new(), true);
    }
}
