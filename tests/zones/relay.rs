//! A TCP relay in front of a test's own server. It can be slow, and it can go silent without closing anything.

use std::{
    io::{self, Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicI64, AtomicUsize, Ordering::SeqCst},
    },
    thread,
    time::Duration,
};

pub(crate) struct Relay {
    pub(crate) port: u16,
    state: Arc<State>,
}

struct State {
    time_per_byte: Duration,
    /// How many more bytes pass before the relay goes silent.
    bytes_left: AtomicI64,
    connections: AtomicUsize,
}

impl Relay {
    pub(crate) fn to(server_port: u16) -> Self {
        Self::slow(server_port, u32::MAX)
    }

    pub(crate) fn slow(server_port: u16, bytes_per_second: u32) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let state = Arc::new(State {
            time_per_byte: Duration::from_secs(1) / bytes_per_second,
            bytes_left: i64::MAX.into(),
            connections: 0.into(),
        });
        let this = Self { port: listener.local_addr().unwrap().port(), state: state.clone() };
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                state.connections.fetch_add(1, SeqCst);
                let Ok(server) = TcpStream::connect(("127.0.0.1", server_port)) else { continue };
                let is_dead = Arc::new(AtomicBool::new(false));
                for (from, to) in [(client.try_clone().unwrap(), server.try_clone().unwrap()), (server, client)] {
                    let state = state.clone();
                    let is_dead = is_dead.clone();
                    thread::spawn(move || state.forward(from, to, &is_dead));
                }
            }
        });
        this
    }

    /// Each connection that sends anything while the relay is silent stays silent for good.
    pub(crate) fn go_silent_after(&self, bytes: i64) {
        self.state.bytes_left.store(bytes, SeqCst);
    }

    pub(crate) fn is_silent(&self) -> bool {
        self.state.bytes_left.load(SeqCst) < 0
    }

    pub(crate) fn resume(&self) {
        self.go_silent_after(i64::MAX);
    }

    pub(crate) fn connections(&self) -> usize {
        self.state.connections.load(SeqCst)
    }
}

impl State {
    fn forward(&self, mut from: TcpStream, mut to: TcpStream, is_dead: &AtomicBool) -> io::Result<()> {
        to.set_nodelay(true)?;
        let mut buffer = [0; 1 << 14];
        while let Ok(len @ 1..) = from.read(&mut buffer) {
            if self.bytes_left.fetch_sub(len as i64, SeqCst) < len as i64 || is_dead.load(SeqCst) {
                is_dead.store(true, SeqCst);
                loop {
                    thread::park();
                }
            }
            thread::sleep(self.time_per_byte * len as u32);
            to.write_all(&buffer[..len])?;
        }
        to.shutdown(Shutdown::Write)
    }
}
