//! The client.

use std::{
    fmt,
    net::SocketAddr,
    ops::{Deref, DerefMut},
    time::Duration,
};

use crate::{
    pipeline::guest::{ClientConfig, connection::ConnectionState},
    state::reply::Reply,
    surface::world::{ClientSide, World},
    vocabulary::{
        error::Result,
        reason::{CallError, LeaveReason, Reason},
    },
    wire::{greeting::Status, link::Link},
};

/// A server that was made on this thread may be on its way to another; it gets this long to be polled there.
const HAND_OVER: Duration = Duration::from_millis(250);

/// One player's machine, which holds a copy of each object that it sees. It derefs to its [`World`].
///
/// Each frame, call [`poll`](Self::poll), then the game's own code, then [`flush`](Self::flush).
/// Dropping it delivers what was called, for up to 2 s, and says goodbye.
///
/// ```
/// use farcall::ConnectionState;
///
/// let mut server = farcall::bind("127.0.0.1:0")?;
/// let mut client = farcall::connect(server.invite())?;
/// while client.connection() != ConnectionState::Connected {
/// #   server.poll();
/// #   server.flush();
///     client.poll();
///     client.flush();
///     client.wait(std::time::Duration::from_millis(16));
/// }
/// # Ok::<(), farcall::Error>(())
/// ```
pub struct Client(pub(super) World<ClientSide>);

impl Client {
    #[doc(hidden)]
    pub fn over(link: Box<dyn Link>, config: ClientConfig) -> Result<Self> {
        config.check()?;
        Ok(Self(World::guest(link, config)))
    }

    /// Runs everything that has arrived: objects, calls, replies and listeners.
    pub fn poll(&mut self) {
        self.0.poll(None);
    }

    /// The same, lending the game's own data to handlers and listeners as `state::<R>()`.
    pub fn poll_with<R: 'static>(&mut self, state: &mut R) {
        self.0.poll(Some(state));
    }

    /// Sends everything that was called. It does not block.
    pub fn flush(&mut self) {
        self.0.flush();
    }

    /// Sleeps until there is something to `poll` or `flush`, or `timeout` has passed.
    pub fn wait(&self, timeout: Duration) {
        self.0.hub.wait(self.0.next_duty(), timeout);
    }

    /// As [`wait`](Self::wait), for an async program, on any runtime.
    pub fn ready(&self) -> impl Future<Output = ()> + Send + use<> {
        self.0.hub.ready(self.0.next_duty())
    }

    /// Polls and flushes until the reply ends. For tools and tests; a frame loop uses `try_take`.
    ///
    /// It fails within a quarter of a second where only this thread polls the server.
    pub fn block_on<T>(&mut self, reply: Reply<T>) -> Result<T, CallError> {
        if !self.run_until(|_| reply.slot.has_ended()) {
            reply.slot.end(Err(Reason::WouldDeadlock));
        }
        reply.take_ended()
    }

    /// Polls and flushes until the client is in and has the world. Fails with why it is not.
    pub fn block_until_connected(&mut self) -> Result<(), LeaveReason> {
        self.run_until(|client| matches!(client.connection(), ConnectionState::Connected | ConnectionState::Closed(_)));
        match self.connection() {
            ConnectionState::Connected => Ok(()),
            ConnectionState::Closed(reason) => Err(reason),
            _ => Err(LeaveReason::Unreachable(
                "only this thread polls the server; poll both, or give the server a thread".into(),
            )),
        }
    }

    /// False if that would never happen, because it starves the server.
    fn run_until(&mut self, is_done: impl Fn(&Self) -> bool) -> bool {
        let started = self.0.hub.platform.now();
        while !is_done(self) {
            self.flush();
            if self.0.hub.now >= started + HAND_OVER && self.0.link().starves_server() {
                return false;
            }
            self.wait(HAND_OVER / 2);
            self.poll();
        }
        true
    }

    /// Delivers what was called and leaves, but keeps the objects to look at. It does not block, so calls
    /// that still wait for admission fail.
    pub fn disconnect(&mut self) {
        self.flush();
        self.0.end(LeaveReason::Left);
    }

    /// The address of its own socket.
    pub fn local_addr(&self) -> SocketAddr {
        self.0.link().local_addr()
    }

    #[doc(hidden)]
    pub fn take_status(&mut self) -> Option<Status> {
        self.0.take_status()
    }
}

impl Deref for Client {
    type Target = World<ClientSide>;

    fn deref(&self) -> &World<ClientSide> {
        &self.0
    }
}

impl DerefMut for Client {
    fn deref_mut(&mut self) -> &mut World<ClientSide> {
        &mut self.0
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.0.shut_down();
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").field("peer_id", &self.peer_id()).field("connection", &self.connection()).finish()
    }
}
