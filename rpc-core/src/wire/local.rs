//! Links within one process, for the host's own player.

use std::{
    collections::{BTreeMap, VecDeque},
    mem,
    net::{Ipv4Addr, SocketAddr},
    sync::{
        Arc, Mutex,
        atomic::{AtomicU64, Ordering},
    },
};

use bytes::Bytes;

use super::link::{Bell, CloseCause, ConnId, Lane, Link, LinkEvent, LinkStats, Platform, Pressure};
use crate::vocabulary::lock;

const MOST_DATAGRAMS: usize = 4_096;

/// What has been sent in one direction and not yet received.
#[derive(Default)]
struct Pipe {
    chunks: Vec<(Lane, Bytes)>,
    queued_bytes: usize,
    datagrams: VecDeque<(Bytes, std::time::Duration)>,
    farewell: Option<Bytes>,
    total_bytes: u64,
}

struct End {
    incoming: Arc<Mutex<Pipe>>,
    outgoing: Arc<Mutex<Pipe>>,
    other_bell: Arc<Bell>,
    announced: bool,
    unrung: bool,
    /// One bit a lane.
    paused: u32,
}

/// Either side of any number of in-process connections. With none, it is the link of an offline server.
pub struct LocalLink {
    platform: Arc<dyn Platform>,
    bell: Arc<Bell>,
    ends: BTreeMap<ConnId, End>,
    next_conn: u64,
    is_server: bool,
    /// The thread that last polled the server.
    server_thread: Arc<AtomicU64>,
}

impl LocalLink {
    /// A server's side, with no connections yet.
    pub fn listen(platform: Arc<dyn Platform>, bell: Arc<Bell>) -> Self {
        let server_thread = Arc::new(AtomicU64::new(platform.thread_token()));
        Self { platform, bell, ends: BTreeMap::new(), next_conn: 0, is_server: true, server_thread }
    }

    /// Opens a connection, and gives the client's side of it.
    pub(crate) fn dial(&mut self) -> Self {
        let mut client = Self::listen(self.platform.clone(), Arc::default());
        (client.is_server, client.server_thread) = (false, self.server_thread.clone());
        let (up, down) = (Arc::<Mutex<Pipe>>::default(), Arc::<Mutex<Pipe>>::default());
        self.add(up.clone(), down.clone(), client.bell.clone());
        client.add(down, up, self.bell.clone());
        client
    }

    fn add(&mut self, incoming: Arc<Mutex<Pipe>>, outgoing: Arc<Mutex<Pipe>>, other_bell: Arc<Bell>) {
        let end = End { incoming, outgoing, other_bell, announced: false, unrung: false, paused: 0 };
        self.ends.insert(ConnId(self.next_conn), end);
        self.next_conn += 1;
        self.bell.ring();
    }

    fn write(&mut self, conn: ConnId, len: usize, write: impl FnOnce(&mut Pipe)) {
        if let Some(end) = self.ends.get_mut(&conn) {
            end.unrung = true;
            let mut pipe = lock(&end.outgoing);
            pipe.total_bytes += len as u64;
            write(&mut pipe);
        }
    }
}

impl Link for LocalLink {
    fn platform(&self) -> Arc<dyn Platform> {
        self.platform.clone()
    }

    fn bell(&self) -> Arc<Bell> {
        self.bell.clone()
    }

    fn receive(&mut self, events: &mut Vec<LinkEvent>) {
        if self.is_server {
            self.server_thread.store(self.platform.thread_token(), Ordering::Relaxed);
        }
        self.ends.retain(|&conn, end| {
            if !mem::replace(&mut end.announced, true) {
                events.push(LinkEvent::Opened(conn));
            }
            let pipe = &mut *lock(&end.incoming);
            let paused = if pipe.farewell.is_some() { 0 } else { end.paused };
            for (lane, bytes) in pipe.chunks.extract_if(.., |(lane, _)| paused & 1 << *lane == 0) {
                pipe.queued_bytes -= bytes.len();
                events.push(LinkEvent::Stream(conn, lane, bytes));
            }
            events.extend(pipe.datagrams.drain(..).map(|(bytes, at)| LinkEvent::Datagram(conn, bytes, at)));
            events.extend(pipe.farewell.clone().map(|words| LinkEvent::Closed(conn, CloseCause::Farewell(words))));
            pipe.farewell.is_none()
        });
    }

    fn pause(&mut self, conn: ConnId, lane: Lane, paused: bool) {
        if let Some(end) = self.ends.get_mut(&conn) {
            end.paused = end.paused & !(1 << lane) | u32::from(paused) << lane;
        }
    }

    fn send(&mut self, conn: ConnId, lane: Lane, _: i8, bytes: Bytes) {
        self.write(conn, bytes.len(), |pipe| {
            pipe.queued_bytes += bytes.len();
            pipe.chunks.push((lane, bytes));
        });
    }

    fn send_datagram(&mut self, conn: ConnId, bytes: Bytes) {
        let now = self.platform.now();
        self.write(conn, bytes.len(), |pipe| {
            if pipe.datagrams.len() == MOST_DATAGRAMS {
                pipe.datagrams.pop_front();
            }
            pipe.datagrams.push_back((bytes, now));
        });
    }

    fn close(&mut self, conn: ConnId, farewell: Bytes, deliver: bool) {
        if let Some(end) = self.ends.remove(&conn) {
            let mut pipe = lock(&end.outgoing);
            if !deliver {
                *pipe = Pipe::default();
            }
            pipe.farewell = Some(farewell);
            drop(pipe);
            end.other_bell.ring();
        }
    }

    fn commit(&mut self) {
        for end in self.ends.values_mut() {
            if mem::take(&mut end.unrung) {
                end.other_bell.ring();
            }
        }
    }

    fn pressure(&self, conn: ConnId) -> Pressure {
        let queued_bytes = self.ends.get(&conn).map_or(0, |end| lock(&end.outgoing).queued_bytes);
        Pressure { queued_bytes, ..Pressure::default() }
    }

    fn stats(&self, conn: ConnId) -> LinkStats {
        let Some(end) = self.ends.get(&conn) else { return LinkStats::default() };
        let bytes_sent = lock(&end.outgoing).total_bytes;
        let bytes_received = lock(&end.incoming).total_bytes;
        LinkStats { bytes_sent, bytes_received, ..LinkStats::default() }
    }

    fn local_addr(&self) -> SocketAddr {
        (Ipv4Addr::UNSPECIFIED, 0).into()
    }

    fn starves_server(&self) -> bool {
        self.server_thread.load(Ordering::Relaxed) == self.platform.thread_token()
    }
}

impl Drop for LocalLink {
    fn drop(&mut self) {
        while let Some((&conn, _)) = self.ends.first_key_value() {
            self.close(conn, Bytes::new(), true);
        }
    }
}
