//! One allocation on a TURN server: an address there, whose packets the server passes on to the host.
//!
//! It has a socket of its own. So a new allocation never clashes with an old one that the server still holds. It sends
//! no keep-alives, because it lasts only while those of its guests' connections pass through it.

use std::{
    collections::HashSet,
    io,
    net::{IpAddr, Ipv4Addr, SocketAddr, UdpSocket},
    pin::pin,
    sync::{Arc, Mutex},
    time::Duration,
};

use farcall_core::internal::link::lock;
use futures_lite::FutureExt;
use tokio::{
    sync::Notify,
    time::{Instant, sleep, timeout},
};
use turn_client_proto::{
    api::{Transmit, TurnConfig, TurnEvent, TurnPollRet, TurnRecvRet},
    prelude::*,
    stun::{self, types::TransportType::Udp},
    types::TurnCredentials,
    udp::TurnClientUdp,
};

use super::messages::{Outcome, TurnAccess};
use crate::quic::{socket, system::now};

/// The TURN client only retries a request whose credentials are refused, so this is the one sign of a failure.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(3);
/// The TURN client never drops a permission or a channel. So an allocation takes this many, and the next guest gets
/// another allocation.
const MAX_GUESTS: usize = 256;
const SOCKET_BUFFER_BYTES: usize = 2 << 20;
const MAX_PACKET_BYTES: usize = 2_048;

pub(super) struct Allocation {
    server: SocketAddr,
    socket: UdpSocket,
    state: Mutex<State>,
    /// It tells the task that the client has a request to send.
    has_work: Notify,
    /// It tells the guests that wait that the server has answered something.
    has_news: Notify,
}

struct State {
    client: TurnClientUdp,
    relayed: Option<SocketAddr>,
    permitted: HashSet<IpAddr>,
    refused: HashSet<IpAddr>,
    /// The guests for which a channel has been asked.
    channels: HashSet<SocketAddr>,
    /// When a guest's packet last came. Until the first, it is when the allocation was opened.
    last_packet: Instant,
    has_failed: bool,
}

fn turn_time() -> stun::Instant {
    stun::Instant::ZERO + now()
}

impl Allocation {
    /// Also returns the socket for [`run`](Self::run) to read.
    pub(super) fn open(access: TurnAccess) -> io::Result<(Arc<Self>, tokio::net::UdpSocket)> {
        let socket = socket::bind((Ipv4Addr::UNSPECIFIED, 0).into(), SOCKET_BUFFER_BYTES)?;
        socket.set_nonblocking(true)?;
        let config = TurnConfig::new(TurnCredentials::new(&access.user, &access.password));
        let state = State {
            client: TurnClientUdp::allocate(socket.local_addr()?, access.server, config),
            relayed: None,
            permitted: HashSet::new(),
            refused: HashSet::new(),
            channels: HashSet::new(),
            last_packet: Instant::now(),
            has_failed: false,
        };
        let reader = tokio::net::UdpSocket::from_std(socket.try_clone()?)?;
        let (has_work, has_news) = Default::default();
        Ok((Arc::new(Self { server: access.server, socket, state: state.into(), has_work, has_news }), reader))
    }

    pub(super) fn is_usable(&self, server: SocketAddr, max_silence: Duration) -> bool {
        let state = lock(&self.state);
        let has_room = state.permitted.len() + state.refused.len() < MAX_GUESTS;
        server == self.server && has_room && !state.has_failed && state.last_packet.elapsed() < max_silence
    }

    /// Waits until the relay lets this guest in, and returns the relayed address.
    pub(super) async fn admit(&self, guest: IpAddr) -> Outcome<SocketAddr> {
        let waiting = async {
            loop {
                let news = pin!(self.has_news.notified());
                if let Some(outcome) = self.try_admit(guest) {
                    return outcome;
                }
                news.await;
            }
        };
        timeout(ANSWER_TIMEOUT, waiting).await.unwrap_or_else(|_| {
            lock(&self.state).has_failed = true;
            Err("it does not answer, or does not accept the matchmaker's secret".into())
        })
    }

    fn try_admit(&self, guest: IpAddr) -> Option<Outcome<SocketAddr>> {
        let mut state = lock(&self.state);
        if guest.is_ipv6() {
            return Some(Err("it serves only guests who reach the matchmaker by IPv4".into()));
        } else if state.refused.contains(&guest) {
            return Some(Err(format!("it refuses the address {guest}")));
        } else if state.has_failed {
            return Some(Err("it refused an allocation, for a quota or for a wrong secret".into()));
        }
        let relayed = state.relayed?;
        if state.client.create_permission(Udp, guest, turn_time()).is_ok() {
            self.has_work.notify_one();
        }
        state.permitted.contains(&guest).then_some(Ok(relayed))
    }

    /// Sends a packet to a guest. One that cannot be sent counts as lost.
    pub(super) fn send(&self, packet: &[u8], guest: SocketAddr) {
        let mut state = lock(&self.state);
        // A channel saves 32 bytes in each packet. Behind a symmetric NAT, the guest's port is known only now.
        if state.channels.len() < MAX_GUESTS && state.channels.insert(guest) {
            let _ = state.client.bind_channel(Udp, guest, turn_time());
            self.has_work.notify_one();
        }
        if let Ok(Some(transmit)) = state.client.send_to(Udp, guest, packet, turn_time()) {
            let _ = self.socket.send_to(&transmit.data.build(), self.server);
        }
    }

    /// Runs until the allocation is lost, or no guest has sent anything for `lifetime`.
    pub(super) async fn run(
        &self,
        reader: tokio::net::UdpSocket,
        lifetime: Duration,
        deliver: impl Fn(&[u8], SocketAddr),
    ) {
        let mut buffer = [0; MAX_PACKET_BYTES];
        while let Some(pause) = self.advance(lifetime) {
            let woken = async {
                self.has_work.notified().or(sleep(pause)).await;
                None
            };
            let Some((len, from)) = async { reader.recv_from(&mut buffer).await.ok() }.or(woken).await else {
                continue;
            };
            let mut state = lock(&self.state);
            let packet = Transmit::new(&buffer[..len], Udp, from, state.client.local_addr());
            if let TurnRecvRet::PeerData(data) = state.client.recv(packet, turn_time()) {
                state.last_packet = Instant::now();
                deliver(data.data(), data.peer);
            }
        }
        lock(&self.state).has_failed = true;
        self.has_news.notify_waiters();
    }

    /// Does what is due, and returns how long nothing more is. Returns `None` if the allocation has ended.
    fn advance(&self, lifetime: Duration) -> Option<Duration> {
        let (mut state, now) = (lock(&self.state), turn_time());
        let next = state.client.poll(now);
        self.send_requests(&mut state.client, now);
        while let Some(event) = state.client.poll_event() {
            match event {
                TurnEvent::AllocationCreated(_, address) => state.relayed = Some(address),
                TurnEvent::AllocationCreateFailed(_) => return None,
                TurnEvent::PermissionCreated(_, guest) => _ = state.permitted.insert(guest),
                // A permission that was granted and then lost means that the relay has forgotten the allocation.
                TurnEvent::PermissionCreateFailed(_, guest) if state.permitted.contains(&guest) => return None,
                TurnEvent::PermissionCreateFailed(_, guest) => _ = state.refused.insert(guest),
                _ => continue,
            }
            self.has_news.notify_waiters();
        }
        let TurnPollRet::WaitUntil(next) = next else { return None };
        let left = lifetime.checked_sub(state.last_packet.elapsed())?;
        Some(next.saturating_duration_since(now).min(left))
    }

    fn send_requests(&self, client: &mut TurnClientUdp, now: stun::Instant) {
        while let Some(transmit) = client.poll_transmit(now) {
            let _ = self.socket.send_to(&transmit.data, self.server);
        }
    }
}

impl Drop for Allocation {
    /// Frees the allocation, which would otherwise count against the host's quota for ten minutes.
    fn drop(&mut self) {
        let client = &mut lock(&self.state).client;
        // The client spaces its requests out, so it is told a later time.
        let later = turn_time() + Duration::from_secs(1);
        if client.delete(later).is_ok() {
            self.send_requests(client, later);
        }
    }
}
