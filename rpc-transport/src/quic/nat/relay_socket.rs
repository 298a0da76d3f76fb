//! A host's socket, which also carries the packets that come and go through its TURN allocations.
//!
//! quinn is told a relayed packet's real sender, so bans and limits work as usual. One guest may dial both paths from
//! the same address, so the sender cannot tell them apart. Instead each allocation has a made-up local address. quinn
//! keeps that for the connection, and names it as the source of each packet that it sends.

use std::{
    collections::{HashMap, VecDeque},
    fmt,
    io::{self, IoSliceMut},
    net::{IpAddr, Ipv6Addr, SocketAddr},
    pin::Pin,
    sync::{Arc, Mutex},
    task::{Context, Poll, Waker},
    time::Duration,
};

use farcall_core::{Limits, internal::link::lock};
use quinn::{
    AsyncUdpSocket, UdpPoller,
    udp::{RecvMeta, Transmit},
};

use super::{
    allocation::Allocation,
    messages::{Outcome, TurnAccess},
};

/// The made-up addresses are in `100::/64`, which is reserved for discarding.
const MARKER_PREFIX: u128 = 0x100 << 112;
const MAX_WAITING_PACKETS: usize = 1_024;
/// An allocation outlives its last packet by the idle time-out and this, so that a guest can resume through it.
const RESUME_TIME: Duration = Duration::from_secs(30);

/// Returns whether a connection with this local address is relayed.
pub(in crate::quic) fn is_relayed(local: Option<IpAddr>) -> bool {
    matches!(local, Some(IpAddr::V6(ip)) if ip.to_bits() >> 64 << 64 == MARKER_PREFIX)
}

pub(in crate::quic) struct RelaySocket {
    inner: Arc<dyn AsyncUdpSocket>,
    idle_timeout: Duration,
    allocations: Mutex<Allocations>,
    inbox: Mutex<Inbox>,
}

#[derive(Default)]
struct Allocations {
    by_marker: HashMap<IpAddr, Arc<Allocation>>,
    count: u64,
}

#[derive(Default)]
struct Inbox {
    packets: VecDeque<(Vec<u8>, SocketAddr, IpAddr)>,
    reader: Option<Waker>,
    /// The two sources take turns, so that a flood on one cannot starve the other.
    is_direct_next: bool,
}

fn marker(number: u64) -> IpAddr {
    Ipv6Addr::from_bits(MARKER_PREFIX | u128::from(number)).into()
}

impl RelaySocket {
    pub(in crate::quic) fn new(inner: Arc<dyn AsyncUdpSocket>, limits: &Limits) -> Arc<Self> {
        Arc::new(Self {
            inner,
            idle_timeout: limits.idle_timeout,
            allocations: Mutex::default(),
            inbox: Mutex::default(),
        })
    }

    /// Sends a guest one byte, which QUIC ignores. On its way out, it makes the host's router let that guest in.
    pub(super) fn punch(&self, mut guest: SocketAddr) {
        if let (Ok(SocketAddr::V6(_)), IpAddr::V4(ip)) = (self.inner.local_addr(), guest.ip()) {
            guest.set_ip(ip.to_ipv6_mapped().into());
        }
        // The packet may be lost before it reaches the outermost router.
        for _ in 0..3 {
            let _ = self.inner.try_send(&Transmit {
                destination: guest,
                ecn: None,
                contents: &[0],
                segment_size: None,
                src_ip: None,
            });
        }
    }

    /// Lets a guest send through the relay, and returns the address that it must dial.
    pub(super) async fn admit(self: &Arc<Self>, guest: SocketAddr, access: TurnAccess) -> Outcome<SocketAddr> {
        self.allocation_for(access).map_err(|error| error.to_string())?.admit(guest.ip()).await
    }

    /// A live connection sends at least every half idle time-out. An allocation that has been silent for longer has no
    /// guests, or has been lost without a word. Either way, the next guest gets a new one.
    fn allocation_for(self: &Arc<Self>, access: TurnAccess) -> io::Result<Arc<Allocation>> {
        let mut all = lock(&self.allocations);
        let newest = all.by_marker.get(&marker(all.count));
        if let Some(usable) = newest.filter(|it| it.is_usable(access.server, self.idle_timeout.mul_f32(0.8))) {
            return Ok(usable.clone());
        }
        let (allocation, reader) = Allocation::open(access)?;
        all.count += 1;
        let marker = marker(all.count);
        all.by_marker.insert(marker, allocation.clone());
        let (socket, running) = (self.clone(), allocation.clone());
        tokio::spawn(async move {
            let lifetime = socket.idle_timeout.saturating_add(RESUME_TIME);
            running.run(reader, lifetime, |packet, guest| socket.deliver(packet, guest, marker)).await;
            lock(&socket.allocations).by_marker.remove(&marker);
        });
        Ok(allocation)
    }

    fn deliver(&self, packet: &[u8], guest: SocketAddr, marker: IpAddr) {
        let mut inbox = lock(&self.inbox);
        if inbox.packets.len() < MAX_WAITING_PACKETS {
            inbox.packets.push_back((packet.to_vec(), guest, marker));
        }
        if let Some(reader) = inbox.reader.take() {
            reader.wake();
        }
    }
}

impl AsyncUdpSocket for RelaySocket {
    fn try_send(&self, transmit: &Transmit) -> io::Result<()> {
        let Some(marker) = transmit.src_ip.filter(|_| is_relayed(transmit.src_ip)) else {
            return self.inner.try_send(transmit);
        };
        if let Some(allocation) = lock(&self.allocations).by_marker.get(&marker) {
            for packet in transmit.contents.chunks(transmit.segment_size.unwrap_or(usize::MAX)) {
                allocation.send(packet, transmit.destination);
            }
        }
        Ok(())
    }

    fn poll_recv(
        &self,
        cx: &mut Context,
        bufs: &mut [IoSliceMut<'_>],
        meta: &mut [RecvMeta],
    ) -> Poll<io::Result<usize>> {
        let mut inbox = lock(&self.inbox);
        inbox.is_direct_next = !inbox.is_direct_next;
        if (inbox.is_direct_next || inbox.packets.is_empty())
            && let Poll::Ready(direct) = self.inner.poll_recv(cx, bufs, meta)
        {
            return Poll::Ready(direct);
        }
        let Some((packet, guest, marker)) = inbox.packets.pop_front() else {
            inbox.reader = Some(cx.waker().clone());
            return Poll::Pending;
        };
        let len = packet.len().min(bufs[0].len());
        bufs[0][..len].copy_from_slice(&packet[..len]);
        meta[0] = RecvMeta { addr: guest, len, stride: len, ecn: None, dst_ip: Some(marker) };
        Poll::Ready(Ok(1))
    }

    fn create_io_poller(self: Arc<Self>) -> Pin<Box<dyn UdpPoller>> {
        self.inner.clone().create_io_poller()
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.inner.local_addr()
    }

    fn max_transmit_segments(&self) -> usize {
        self.inner.max_transmit_segments()
    }

    fn max_receive_segments(&self) -> usize {
        self.inner.max_receive_segments()
    }

    fn may_fragment(&self) -> bool {
        self.inner.may_fragment()
    }
}

impl fmt::Debug for RelaySocket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.inner.fmt(f)
    }
}
