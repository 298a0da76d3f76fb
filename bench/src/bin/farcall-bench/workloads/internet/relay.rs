//! A UDP relay on loopback that behaves like a home link. Its routes share one bottleneck in each direction.

use std::{
    collections::BTreeMap,
    net::{SocketAddr, UdpSocket},
    ops::Range,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    thread::{self, JoinHandle},
    time::Duration,
};

use anyhow::{Context, Result};
use rustix::event::{PollFd, PollFlags, poll};

use crate::{clock, contestants::net};

const DELAY: Duration = Duration::from_millis(50);
/// The rate of a capped link: one megabit a second.
pub const CAP_BYTES_PER_SECOND: f64 = 125_000.0;
/// A capped link drops a packet that would wait for longer than this.
const MAX_QUEUE: Duration = Duration::from_millis(200);
/// The IPv4 and UDP headers, which count against the cap.
const HEADER_BYTES: usize = 28;

/// What happens to the packets of each direction, besides [`DELAY`].
#[derive(Clone, Default)]
pub struct Link {
    pub loss: f64,
    /// Each packet is delayed by a random time up to this, so packets are reordered.
    pub jitter: Duration,
    pub is_capped: bool,
    pub blackout: Range<Duration>,
}

/// The way between one server and one client. The client sends to the route's socket.
pub struct Route {
    socket: UdpSocket,
    server: SocketAddr,
    client: Option<SocketAddr>,
    bytes_to_client: usize,
}

impl Route {
    pub fn to(server: SocketAddr) -> Result<Self> {
        let socket = net::udp_socket()?;
        socket.set_nonblocking(true)?;
        Ok(Self { socket, server, client: None, bytes_to_client: 0 })
    }

    pub fn address(&self) -> Result<SocketAddr> {
        Ok(self.socket.local_addr()?)
    }
}

struct Packet {
    route: usize,
    is_to_client: bool,
    bytes: Vec<u8>,
}

struct Forwarder {
    link: Link,
    routes: Vec<Route>,
    /// The packets on their way, by arrival time and then by number.
    packets: BTreeMap<(Duration, u64), Packet>,
    count: u64,
    /// When the bottleneck is free again: towards the servers, and towards the clients.
    free_at: [Duration; 2],
}

impl Forwarder {
    fn receive(&mut self) {
        let mut buffer = [0; 2_048];
        for route in 0..self.routes.len() {
            while let Ok((len, from)) = self.routes[route].socket.recv_from(&mut buffer) {
                let is_to_client = from == self.routes[route].server;
                if !is_to_client {
                    self.routes[route].client = Some(from);
                }
                self.enqueue(Packet { route, is_to_client, bytes: buffer[..len].to_vec() });
            }
        }
    }

    fn enqueue(&mut self, packet: Packet) {
        let now = clock::now();
        let free_at = &mut self.free_at[usize::from(packet.is_to_client)];
        if self.link.blackout.contains(&now) || fastrand::f64() < self.link.loss || *free_at > now + MAX_QUEUE {
            return;
        }
        *free_at = now.max(*free_at);
        if self.link.is_capped {
            *free_at += Duration::from_secs_f64((packet.bytes.len() + HEADER_BYTES) as f64 / CAP_BYTES_PER_SECOND);
        }
        self.count += 1;
        self.packets.insert((*free_at + DELAY + self.link.jitter.mul_f64(fastrand::f64()), self.count), packet);
    }

    fn send_due(&mut self, measured: &Range<Duration>) -> Result<()> {
        while let Some(next) = self.packets.first_entry().filter(|next| next.key().0 <= clock::now()) {
            let ((due, _), packet) = next.remove_entry();
            let route = &mut self.routes[packet.route];
            let to = if packet.is_to_client { route.client.context("the server spoke first")? } else { route.server };
            route.socket.send_to(&packet.bytes, to)?;
            if packet.is_to_client && measured.contains(&due) {
                route.bytes_to_client += packet.bytes.len() + HEADER_BYTES;
            }
        }
        Ok(())
    }

    fn wait(&self) -> Result<()> {
        let timeout = self.packets.first_key_value().map_or(DELAY, |((due, _), _)| due.saturating_sub(clock::now()));
        let mut sockets: Vec<_> = self.routes.iter().map(|route| PollFd::new(&route.socket, PollFlags::IN)).collect();
        poll(&mut sockets, Some(&timeout.try_into()?))?;
        Ok(())
    }
}

pub struct Relay {
    is_stopped: Arc<AtomicBool>,
    thread: JoinHandle<Result<Vec<f64>>>,
}

impl Relay {
    pub fn start(link: Link, routes: Vec<Route>, measured: Range<Duration>) -> Self {
        let is_stopped = Arc::new(AtomicBool::new(false));
        let should_stop = is_stopped.clone();
        let mut forwarder = Forwarder { link, routes, packets: BTreeMap::new(), count: 0, free_at: Default::default() };
        let thread = thread::spawn(move || {
            while !should_stop.load(Relaxed) {
                forwarder.wait()?;
                forwarder.receive();
                forwarder.send_due(&measured)?;
            }
            let seconds = (measured.end - measured.start).as_secs_f64();
            Ok(forwarder.routes.iter().map(|route| route.bytes_to_client as f64 / seconds).collect())
        });
        Self { is_stopped, thread }
    }

    /// Returns the bytes a second that each route delivered to its client in the measured time.
    pub fn finish(self) -> Result<Vec<f64>> {
        self.is_stopped.store(true, Relaxed);
        self.thread.join().ok().context("the relay panicked")?
    }
}
