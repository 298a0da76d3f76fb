//! A server's socket, which has a crowd's packets sent one at a time.
//!
//! The first time that quinn sends two packets of a connection together, it reserves room for ten, and keeps it.
//! Sending together speeds up bulk, but in a crowd it would add a third to each player's memory.

use std::{
    io::{self, IoSliceMut},
    net::SocketAddr,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
};

use quinn::{
    AsyncUdpSocket, UdpPoller,
    udp::{RecvMeta, Transmit},
};

use super::limiter::ConnectionLimiter;

/// More connections than this are a crowd.
const MAX_GSO_CONNECTIONS: usize = 32;

#[derive(Debug)]
pub(super) struct BatchLimitedSocket {
    pub(super) inner: Arc<dyn AsyncUdpSocket>,
    pub(super) limiter: Arc<ConnectionLimiter>,
}

impl AsyncUdpSocket for BatchLimitedSocket {
    fn max_transmit_segments(&self) -> usize {
        if self.limiter.count() > MAX_GSO_CONNECTIONS { 1 } else { self.inner.max_transmit_segments() }
    }

    fn create_io_poller(self: Arc<Self>) -> Pin<Box<dyn UdpPoller>> {
        self.inner.clone().create_io_poller()
    }

    fn try_send(&self, transmit: &Transmit) -> io::Result<()> {
        self.inner.try_send(transmit)
    }

    fn poll_recv(
        &self,
        cx: &mut Context,
        bufs: &mut [IoSliceMut<'_>],
        meta: &mut [RecvMeta],
    ) -> Poll<io::Result<usize>> {
        self.inner.poll_recv(cx, bufs, meta)
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.inner.local_addr()
    }

    fn max_receive_segments(&self) -> usize {
        self.inner.max_receive_segments()
    }

    fn may_fragment(&self) -> bool {
        self.inner.may_fragment()
    }
}
