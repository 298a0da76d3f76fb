//! Adds delay, jitter, loss and a bandwidth limit to a real socket.

use std::{
    collections::BTreeMap,
    fmt,
    io::{self, IoSliceMut},
    net::{IpAddr, SocketAddr},
    pin::Pin,
    sync::{Arc, Mutex},
    task::{Context, Poll, Waker},
    time::Duration,
};

use farcall_core::internal::link::lock;
use quinn::{
    AsyncUdpSocket, UdpPoller,
    udp::{RecvMeta, Transmit},
};
use tokio::time::{Instant, Sleep, sleep};

use crate::{BadNetwork, Conditions};

/// With a bandwidth limit, a packet that would queue for longer than this is dropped, as a router would drop it.
const MAX_QUEUE_DELAY: Duration = Duration::from_millis(100);
const MAX_PACKETS: usize = 16_384;
/// The number of batches that one poll may read, so that a flood of packets cannot occupy the thread.
const READS_PER_POLL: usize = 32;

impl BadNetwork {
    /// Returns an upper bound on how long a small packet is delayed.
    pub(super) fn max_delay(&self) -> Duration {
        let conditions = self.get();
        let queue = if conditions.transmission_time(1_200).is_zero() { Duration::ZERO } else { MAX_QUEUE_DELAY };
        conditions.mean_round_trip() + queue
    }

    /// Wraps a socket. The caller must have entered the runtime, because this creates a timer.
    pub(super) fn wrap(&self, inner: Arc<dyn AsyncUdpSocket>) -> Arc<dyn AsyncUdpSocket> {
        let queues = Queues {
            outgoing: DelayQueue::new(),
            incoming: DelayQueue::new(),
            timer: Box::pin(sleep(Duration::ZERO)),
            reader: None,
        };
        Arc::new(BadSocket { inner, network: self.clone(), queues: queues.into() })
    }
}

struct Packet {
    bytes: Vec<u8>,
    remote: SocketAddr,
    local: Option<IpAddr>,
}

/// The delayed packets of one direction, ordered by the time at which they are due.
struct DelayQueue {
    packets: BTreeMap<(Instant, u64), Packet>,
    count: u64,
    free_at: Instant,
    rng: fastrand::Rng,
}

impl DelayQueue {
    fn new() -> Self {
        Self { packets: BTreeMap::new(), count: 0, free_at: Instant::now(), rng: fastrand::Rng::new() }
    }

    fn push(&mut self, packet: Packet, conditions: Conditions) {
        let now = Instant::now();
        let transmission_time = conditions.transmission_time(packet.bytes.len());
        let start = if transmission_time.is_zero() { now } else { self.free_at.max(now) };
        if start > now + MAX_QUEUE_DELAY || self.packets.len() >= MAX_PACKETS || conditions.sample_loss(&mut self.rng) {
            return;
        }
        self.free_at = start + transmission_time;
        self.count += 1;
        self.packets.insert((self.free_at + conditions.sample_delay(&mut self.rng), self.count), packet);
    }

    fn next_due(&self) -> Option<Instant> {
        self.packets.first_key_value().map(|((due, _), _)| *due)
    }

    fn pop_due(&mut self) -> Option<Packet> {
        self.packets.first_entry().filter(|next| next.key().0 <= Instant::now()).map(|next| next.remove())
    }
}

struct Queues {
    outgoing: DelayQueue,
    incoming: DelayQueue,
    timer: Pin<Box<Sleep>>,
    reader: Option<Waker>,
}

/// A socket that delays and drops packets. It needs no task of its own: quinn polls a socket for reading as long as the
/// socket exists, so `poll_recv` also sends the outgoing packets that are due.
struct BadSocket {
    inner: Arc<dyn AsyncUdpSocket>,
    network: BadNetwork,
    queues: Mutex<Queues>,
}

impl BadSocket {
    fn send_due(&self, queue: &mut DelayQueue) {
        while let Some(Packet { bytes, remote, local }) = queue.pop_due() {
            let transmit =
                Transmit { destination: remote, ecn: None, contents: &bytes, segment_size: None, src_ip: local };
            if self.inner.try_send(&transmit).is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock) {
                queue.count += 1;
                queue
                    .packets
                    .insert((Instant::now() + Duration::from_millis(1), queue.count), Packet { bytes, remote, local });
            }
        }
    }

    fn read_into(
        &self,
        queue: &mut DelayQueue,
        cx: &mut Context,
        bufs: &mut [IoSliceMut<'_>],
        meta: &mut [RecvMeta],
    ) -> io::Result<()> {
        let conditions = self.network.get();
        for _ in 0..READS_PER_POLL {
            let Poll::Ready(count) = self.inner.poll_recv(cx, bufs, meta)? else { return Ok(()) };
            for (buf, meta) in bufs.iter().zip(&*meta).take(count) {
                for bytes in buf[..meta.len].chunks(meta.stride.max(1)) {
                    queue.push(Packet { bytes: bytes.to_vec(), remote: meta.addr, local: meta.dst_ip }, conditions);
                }
            }
        }
        cx.waker().wake_by_ref();
        Ok(())
    }
}

impl AsyncUdpSocket for BadSocket {
    fn create_io_poller(self: Arc<Self>) -> Pin<Box<dyn UdpPoller>> {
        Box::pin(AlwaysWritable)
    }

    fn try_send(&self, transmit: &Transmit) -> io::Result<()> {
        let mut queues = lock(&self.queues);
        let packet = Packet { bytes: transmit.contents.to_vec(), remote: transmit.destination, local: transmit.src_ip };
        queues.outgoing.push(packet, self.network.get());
        if let Some(reader) = queues.reader.take() {
            reader.wake();
        }
        Ok(())
    }

    fn poll_recv(
        &self,
        cx: &mut Context,
        bufs: &mut [IoSliceMut<'_>],
        meta: &mut [RecvMeta],
    ) -> Poll<io::Result<usize>> {
        let queues = &mut *lock(&self.queues);
        queues.reader = Some(cx.waker().clone());
        self.send_due(&mut queues.outgoing);
        self.read_into(&mut queues.incoming, cx, bufs, meta)?;
        if let Some(Packet { bytes, remote, local }) = queues.incoming.pop_due() {
            bufs[0][..bytes.len()].copy_from_slice(&bytes);
            meta[0] = RecvMeta { addr: remote, len: bytes.len(), stride: bytes.len(), ecn: None, dst_ip: local };
            return Poll::Ready(Ok(1));
        }
        if let Some(due) = queues.outgoing.next_due().into_iter().chain(queues.incoming.next_due()).min() {
            queues.timer.as_mut().reset(due);
            if queues.timer.as_mut().poll(cx).is_ready() {
                cx.waker().wake_by_ref();
            }
        }
        Poll::Pending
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

impl fmt::Debug for BadSocket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.network.fmt(f)
    }
}

#[derive(Debug)]
struct AlwaysWritable;

impl UdpPoller for AlwaysWritable {
    fn poll_writable(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
