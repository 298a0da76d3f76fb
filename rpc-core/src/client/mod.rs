//! The client. `poll.rs` has the order of the steps, `api.rs` what the game can ask, and `calls.rs` a call's path.
//! `connection.rs` joins and reconnects, and `replica/` keeps the copy of the world.

mod api;
mod call_queue;
mod calls;
mod clock;
mod config;
mod connection;
mod direct_calls;
mod inspector;
mod interpolation;
mod poll;
mod predicted_calls;
mod prediction;
mod recorder;
mod replica;
mod state;

use std::{
    fmt,
    net::SocketAddr,
    ops::{Deref, DerefMut},
    time::Duration,
};

use self::state::ClientState;
pub use self::{
    config::ClientConfig,
    connection::{ConnectionState, JoinProgress},
    inspector::Inspector,
    recorder::RecordingSink,
    replica::{Observed, ObservedEvent, ObservedField, ObservedObject, ObservedPart},
};
use crate::{
    link::{ClientLink, LinkContext},
    rpc::Reply,
    types::{CallError, LeaveReason, Reason, Result},
    wire::Status,
    world::{AsyncHandle, ClientSide, Env, Polled, World},
};

/// A server that was created on this thread may be moving to another thread. It gets this long to be polled there.
const THREAD_START_GRACE: Duration = Duration::from_millis(250);

/// One player's connection to a server. A client holds a copy of each object that it sees, and derefs to its [`World`].
///
/// In each frame, call [`poll`](Self::poll), then the game's own code, and then [`flush`](Self::flush). Dropping a
/// client delivers its remaining calls, which blocks for up to 2 s, and tells the server that the player has left.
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
pub struct Client(World<ClientSide>);

impl Client {
    /// Starts a client on a link that uses `context`.
    #[doc(hidden)]
    pub fn over(context: LinkContext, link: Box<dyn ClientLink>, config: ClientConfig) -> Result<Self> {
        config.check()?;
        Ok(Self::new(context, link, config))
    }

    pub(crate) fn new(context: LinkContext, link: Box<dyn ClientLink>, config: ClientConfig) -> Self {
        let env = Env::new(config.limits.clone(), context);
        Self(World::new(env, ClientState::new(link, config)))
    }

    /// Handles everything that has arrived. It updates the objects, and runs calls, reply callbacks and listeners.
    pub fn poll(&mut self) {
        self.0.poll(None);
    }

    /// Works like [`poll`](Self::poll), and lets handlers and listeners reach `state` through `state::<R>()`.
    pub fn poll_with<R: 'static>(&mut self, state: &mut R) {
        self.0.poll(Some(state));
    }

    /// Sends every call that was made. It does not block.
    pub fn flush(&mut self) {
        self.0.flush();
    }

    /// Sleeps until there is something to `poll` or `flush`, or `timeout` has passed.
    pub fn wait(&self, timeout: Duration) {
        self.env.wait(self.next_deadline(self.side.next_deadline(self.env.now())), timeout);
    }

    /// Works like [`wait`](Self::wait), but for an async program. Any runtime can run the future. It is also ready
    /// as soon as another task uses the client.
    pub fn ready(&self) -> impl Future<Output = ()> + Send + use<> {
        self.env.ready(self.next_deadline(self.side.next_deadline(self.env.now())))
    }

    /// Moves the client to a background thread that polls and flushes it, and returns a handle to it. Dropping the last
    /// clone of the handle drops the client.
    ///
    /// If you call this inside a tokio runtime, handlers can use that runtime. It fails on a simulated network.
    pub fn into_handle(self) -> Result<AsyncHandle<ClientSide>> {
        AsyncHandle::polling(self)
    }

    /// Polls and flushes until the reply ends. Use this in tools and tests. In a frame loop, use `try_take`.
    ///
    /// If only this thread polls the server, no answer can come, and this fails within a quarter of a second.
    pub fn block_on<T>(&mut self, reply: Reply<T>) -> Result<T, CallError> {
        if !self.run_until(|_| reply.cell.has_ended()) {
            reply.cell.end(Err(Reason::WouldDeadlock));
        }
        reply.take_ended()
    }

    /// Polls and flushes until the client has joined and has received the world. If it cannot join, returns the reason.
    pub fn block_until_connected(&mut self) -> Result<(), LeaveReason> {
        self.run_until(|client| matches!(client.connection(), ConnectionState::Connected | ConnectionState::Closed(_)));
        match self.connection() {
            ConnectionState::Connected => Ok(()),
            ConnectionState::Closed(reason) => Err(reason),
            _ if !self.env.platform().can_block() => {
                Err(LeaveReason::Unreachable("a page cannot block; poll in each frame, and read `connection()`".into()))
            }
            _ => Err(LeaveReason::Unreachable(
                "only this thread polls the server; poll both, or give the server a thread".into(),
            )),
        }
    }

    /// Polls and flushes until `is_done`. Returns false if that can never happen, because only this thread polls the
    /// server, or because it may not block.
    fn run_until(&mut self, is_done: impl Fn(&Self) -> bool) -> bool {
        let started = self.env.platform().now();
        while !is_done(self) {
            self.flush();
            let is_starved =
                self.env.now() >= started + THREAD_START_GRACE && self.side.connection.link().starves_server();
            if is_starved || !self.env.platform().can_block() {
                return false;
            }
            self.wait(THREAD_START_GRACE / 2);
            self.poll();
        }
        true
    }

    /// Delivers the calls that were made, and leaves the game. You can still read the objects afterwards. This does not
    /// block, so if the server has not accepted the client yet, the queued calls fail.
    pub fn disconnect(&mut self) {
        self.flush();
        self.0.close(LeaveReason::Left);
    }

    /// Returns the address of the client's own socket.
    pub fn local_addr(&self) -> SocketAddr {
        self.side.connection.link().local_addr()
    }

    #[doc(hidden)]
    pub fn join_progress(&self) -> JoinProgress {
        self.side.connection.progress()
    }

    #[doc(hidden)]
    pub fn take_status(&mut self) -> Option<Status> {
        self.0.side.connection.take_status()
    }
}

impl Deref for Client {
    type Target = World<ClientSide>;

    fn deref(&self) -> &World<ClientSide> {
        &self.0
    }
}

impl DerefMut for Client {
    #[inline]
    fn deref_mut(&mut self) -> &mut World<ClientSide> {
        self.0.env.wake_if_awaited();
        &mut self.0
    }
}

impl Polled<ClientSide> for Client {
    fn poll(&mut self) {
        self.poll();
    }

    fn flush(&mut self) {
        self.flush();
    }

    fn wait(&self, timeout: Duration) {
        self.wait(timeout);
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
