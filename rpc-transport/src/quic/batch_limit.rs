//! A socket wrapper that switches GSO off while a server has many connections.
//!
//! With GSO (generic segmentation offload), quinn sends several packets of a connection in one system call, which
//! speeds up bulk transfers. But the first time that quinn sends two packets of a connection together, it reserves a
//! buffer for ten packets, and keeps it. On a server with many players, that would add a third to the memory for each
//! player.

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

/// GSO is off while the server has more connections than this.
const MAX_GSO_CONNECTIONS: usize = 32;

/// Switches GSO off above [`MAX_GSO_CONNECTIONS`], by telling quinn that the socket sends one packet at a time.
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
