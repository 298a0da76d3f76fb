//! A bad network between each client and the server, made of real UDP sockets.

use std::{
    fmt, future, io,
    net::{self, SocketAddr},
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
    thread,
    time::Duration,
};

use fastrand::Rng;
use tokio::{net::UdpSocket, runtime, task::JoinHandle};

use crate::verdict::fail;

const LOSS: f32 = 0.10;
const DUPLICATION: f32 = 0.03;
/// Each packet gets a random delay from this range, which also reorders the packets.
const DELAY_MS: std::ops::Range<u64> = 15..35;

#[derive(Default)]
pub(crate) struct Counts {
    packets: AtomicU64,
    lost: AtomicU64,
    duplicated: AtomicU64,
    reordered: AtomicU64,
}

impl Counts {
    pub(crate) fn did_everything(&self) -> bool {
        [&self.lost, &self.duplicated, &self.reordered].iter().all(|count| count.load(Relaxed) > 0)
    }
}

impl fmt::Display for Counts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { packets, lost, duplicated, reordered } = self;
        write!(f, "{packets:?} packets, {lost:?} lost, {duplicated:?} duplicated, {reordered:?} reordered")
    }
}

pub(crate) struct Relay {
    runtime: runtime::Handle,
    server: SocketAddr,
    pub(crate) counts: Arc<Counts>,
}

impl Relay {
    pub(crate) fn start(server: SocketAddr) -> io::Result<Self> {
        let runtime = runtime::Builder::new_current_thread().enable_all().build()?;
        let handle = runtime.handle().clone();
        thread::spawn(move || runtime.block_on(future::pending::<()>()));
        Ok(Self { runtime: handle, server, counts: Arc::default() })
    }

    /// Opens a line for one client. Each client gets a port of its own, so that it stays cut off however often it
    /// reconnects.
    pub(crate) fn open(&self, mut rng: Rng) -> io::Result<Line> {
        let _entered = self.runtime.enter();
        let mut way = || {
            let socket = net::UdpSocket::bind("127.0.0.1:0")?;
            socket.set_nonblocking(true)?;
            let socket = Arc::new(UdpSocket::from_std(socket)?);
            io::Result::Ok(Way {
                socket,
                rng: rng.fork(),
                counts: self.counts.clone(),
                sent: 0,
                newest: Arc::default(),
            })
        };
        let mut down = way()?;
        let mut up = way()?;
        let address = down.socket.local_addr()?;
        let server = self.server;
        let is_cut = Arc::new(AtomicBool::new(false));
        let cut = is_cut.clone();
        let task = self.runtime.spawn(async move {
            let mut from_client = [0; 2048];
            let mut from_server = [0; 2048];
            let mut client = None;
            loop {
                let passed = tokio::select! {
                    got = down.socket.recv_from(&mut from_client) => got.map(|(size, from)| {
                        client = Some(from);
                        (true, size, Some(server))
                    }),
                    got = up.socket.recv_from(&mut from_server) => {
                        got.map(|(size, from)| (false, size, client.filter(|_| from == server)))
                    }
                };
                match passed {
                    Ok(_) if cut.load(Relaxed) => {}
                    Ok((true, size, Some(to))) => up.pass(&from_client[..size], to),
                    Ok((false, size, Some(to))) => down.pass(&from_server[..size], to),
                    Ok((_, _, None)) => {}
                    // Windows gives this error when an earlier packet went to a closed port.
                    Err(error) if error.kind() == io::ErrorKind::ConnectionReset => {}
                    Err(error) => return fail(format!("the relay broke: {error}")),
                }
            }
        });
        Ok(Line { address, is_cut, task })
    }
}

/// One client's path to the server.
pub(crate) struct Line {
    pub(crate) address: SocketAddr,
    is_cut: Arc<AtomicBool>,
    task: JoinHandle<()>,
}

impl Line {
    pub(crate) fn set_cut(&self, is_cut: bool) {
        self.is_cut.store(is_cut, Relaxed);
    }
}

impl Drop for Line {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// One direction of a line.
struct Way {
    socket: Arc<UdpSocket>,
    rng: Rng,
    counts: Arc<Counts>,
    sent: u64,
    newest: Arc<AtomicU64>,
}

impl Way {
    fn pass(&mut self, packet: &[u8], to: SocketAddr) {
        self.counts.packets.fetch_add(1, Relaxed);
        if self.rng.f32() < LOSS {
            self.counts.lost.fetch_add(1, Relaxed);
            return;
        }
        self.sent += 1;
        self.send_later(packet.to_vec(), to);
        if self.rng.f32() < DUPLICATION {
            self.counts.duplicated.fetch_add(1, Relaxed);
            self.send_later(packet.to_vec(), to);
        }
    }

    fn send_later(&mut self, packet: Vec<u8>, to: SocketAddr) {
        let socket = self.socket.clone();
        let counts = self.counts.clone();
        let newest = self.newest.clone();
        let number = self.sent;
        let delay = tokio::time::sleep(Duration::from_millis(self.rng.u64(DELAY_MS)));
        tokio::spawn(async move {
            delay.await;
            counts.reordered.fetch_add(u64::from(newest.fetch_max(number, Relaxed) > number), Relaxed);
            // A failed send is one more lost packet.
            let _ = socket.send_to(&packet, to).await;
        });
    }
}
