//! Tracks the servers in this process, and which thread polls each. A client uses this to notice that blocking would
//! stop its own server from answering.

use std::{
    net::{IpAddr, SocketAddr},
    sync::{
        Arc, Mutex, Weak,
        atomic::{AtomicU64, Ordering},
    },
};

use farcall_core::internal::link::lock;

use crate::thread;

static SERVERS: Mutex<Vec<Weak<LocalServer>>> = Mutex::new(Vec::new());

pub(super) struct LocalServer {
    ips: Vec<IpAddr>,
    port: u16,
    thread: AtomicU64,
}

impl LocalServer {
    pub(super) fn register(ips: Vec<IpAddr>, port: u16) -> Arc<Self> {
        let server = Arc::new(Self { ips, port, thread: thread::token().into() });
        let mut servers = lock(&SERVERS);
        servers.retain(|server| server.strong_count() > 0);
        servers.push(Arc::downgrade(&server));
        server
    }

    pub(super) fn record_poll(&self) {
        self.thread.store(thread::token(), Ordering::Relaxed);
    }
}

pub(super) fn is_polled_by_this_thread(targets: &[SocketAddr]) -> bool {
    lock(&SERVERS).iter().filter_map(Weak::upgrade).any(|server| {
        server.thread.load(Ordering::Relaxed) == thread::token()
            && targets.iter().any(|target| target.port() == server.port && server.ips.contains(&target.ip()))
    })
}
