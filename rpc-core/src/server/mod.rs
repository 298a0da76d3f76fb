//! The server. `poll.rs` has the order of the steps, `api.rs` what the game can call, and `calls.rs` a call's path.
//! Each other module owns one piece of the server's state.

mod admission;
mod api;
mod arguments;
mod authorize;
mod call_order;
mod call_runs;
mod calls;
mod config;
mod connections;
mod flow_control;
mod isolated_runs;
mod jitter_buffer;
mod metrics;
mod names;
mod own_calls;
mod peer;
mod peer_index;
mod peers;
mod poll;
mod predicted_calls;
mod prefetch;
mod rate_limit;
mod relay_meter;
mod replication;
mod scheduled;
mod shorthand;
mod side;
mod state;
mod step_limits;
mod timers;
mod token_bucket;
mod work_list;
mod zone;

use std::{
    fmt,
    net::SocketAddr,
    ops::{Deref, DerefMut},
    time::Duration,
};

pub use self::{
    admission::{Ban, BanStore, Banned, JoinRequest, PassReader, Seat},
    config::ServerConfig,
    isolated_runs::run_isolated,
    zone::{Changes, OutgoingZoneCall, PendingLogin, Written, ZoneCall, ZoneHooks},
};
use self::{connections::Connections, state::ServerState};
use crate::{
    client::{Client, ClientConfig},
    link::{LinkContext, ServerLink},
    schema::registry,
    types::Result,
    world::{AsyncHandle, Env, Polled, ServerSide, World},
};

/// The server of a game. It has authority over all objects, and derefs to its [`World`].
///
/// In each frame, call [`poll`](Self::poll), then the game's own code, and then [`flush`](Self::flush). Dropping a
/// server delivers its remaining calls, which blocks for up to 2 s. It then tells the clients that it has closed, and
/// frees the port. A drop runs no listeners, so use [`close`](Self::close) if your `Left` listeners must run.
///
/// ```
/// let mut server = farcall::bind("127.0.0.1:0")?;
/// println!("join with {}", server.invite());
/// for _frame in 0..3 {
///     server.poll();
///     server.flush();
///     server.wait(std::time::Duration::from_millis(16));
/// }
/// # Ok::<(), farcall::Error>(())
/// ```
pub struct Server(World<ServerSide>);

/// The sizes of a server's tables, for an operator or a leak test.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// The number of objects.
    pub objects: usize,
    /// The number of clients that have joined.
    pub peers: usize,
    /// The number of replies that the server waits for, or still has to send.
    pub pending_replies: usize,
    /// The number of listeners and inboxes.
    pub listeners: usize,
    /// The number of entries in all other tables. The value itself means nothing. To find a leak, check whether it
    /// returns to an earlier value.
    pub other_entries: usize,
}

impl Server {
    /// Starts a server on any number of links, which must all use `context`. Invites name the first link.
    #[doc(hidden)]
    pub fn over(context: LinkContext, links: Vec<Box<dyn ServerLink>>, config: ServerConfig) -> Result<Self> {
        registry().check()?;
        config.check()?;
        let env = Env::new(config.limits.clone(), context.clone());
        let state = ServerState::new(Connections::new(links, &context), config, &env)?;
        Ok(Self(World::new(env, state)))
    }

    /// Handles everything that has arrived, within the limits. It lets clients join, and runs calls, reply callbacks
    /// and listeners.
    pub fn poll(&mut self) {
        self.0.poll(None);
    }

    /// Works like [`poll`](Self::poll), and lets handlers and listeners reach `state` through `state::<R>()`.
    pub fn poll_with<R: 'static>(&mut self, state: &mut R) {
        self.0.poll(Some(state));
    }

    /// Sends every call and every change that was made. It does not block.
    pub fn flush(&mut self) {
        self.0.flush(None);
    }

    /// Works like [`flush`](Self::flush), and says which moment on the clock of `server_time` the changes belong to.
    ///
    /// A server with a fixed tick passes the time of its last tick. Clients then draw motion at an even speed, however
    /// uneven the loop is. The moment is kept within a second of the present, and never goes back.
    pub fn flush_at(&mut self, moment: Duration) {
        self.0.flush(Some(moment));
    }

    /// Sleeps until there is something to `poll` or `flush`, or `timeout` has passed.
    pub fn wait(&self, timeout: Duration) {
        self.env.wait(self.next_work(), timeout);
    }

    /// Works like [`wait`](Self::wait), but for an async program. Any runtime can run the future. It is also ready
    /// as soon as another task uses the server.
    pub fn ready(&self) -> impl Future<Output = ()> + Send + use<> {
        self.env.ready(self.next_work())
    }

    fn next_work(&self) -> Option<Duration> {
        self.next_deadline(self.side.next_deadline(&self.store, &self.env))
    }

    /// Moves the server to a background thread that polls and flushes it, and returns a handle to it. Dropping the last
    /// clone of the handle does what [`close`](Self::close) does.
    ///
    /// If you call this inside a tokio runtime, handlers can use that runtime. It fails on a simulated network.
    pub fn into_handle(self) -> Result<AsyncHandle<ServerSide>> {
        AsyncHandle::polling(self)
    }

    /// Stops the server, and runs the `Left` listeners for every client that is still in.
    ///
    /// The clients get the calls that were already made, and leave with `LeaveReason::ServerClosed`. That includes the
    /// clients that are resuming. Then the listeners run, and the server ends as it does when it is dropped.
    pub fn close(mut self) {
        self.0.close_peers(None);
    }

    /// Works like [`close`](Self::close), and lets listeners reach `state` through `state::<R>()`.
    pub fn close_with<R: 'static>(mut self, state: &mut R) {
        self.0.close_peers(Some(state));
    }

    /// Returns the address that the server listens on.
    pub fn local_addr(&self) -> SocketAddr {
        self.side.connections.main_link().local_addr()
    }

    /// Returns the one string that a player needs to join. It holds an address, and the fingerprint of this server's
    /// key.
    pub fn invite(&self) -> String {
        self.side.connections.main_link().invite(None)
    }

    /// Returns the invite for a browser. It holds an address and this server's whole key, and a native client can use
    /// it too. It is `None` unless the server was started with `ServerOptions::browsers`.
    pub fn web_invite(&self) -> Option<String> {
        self.side.connections.main_link().web_invite(None)
    }

    /// Returns the short code with which guests join through the server's matchmaker, such as `K7MX3-APFD4`.
    ///
    /// It is `None` until the matchmaker has answered, and an error while the matchmaker cannot be reached. The server
    /// keeps trying, and then gets the same code again. It needs `ServerOptions::matchmaker`.
    pub fn join_code(&self) -> Option<Result<String>> {
        self.side.connections.main_link().join_code()
    }

    /// Creates a client in this process, for the player who hosts the game. The client uses no socket. It behaves like
    /// a remote client, but already knows the password.
    pub fn local_client(&mut self) -> Client {
        self.connect_locally(ClientConfig { limits: self.env.limits().clone(), ..ClientConfig::default() })
    }

    #[doc(hidden)]
    pub fn local_client_from(&mut self, config: ClientConfig) -> Result<Client> {
        config.check()?;
        Ok(self.connect_locally(config))
    }

    fn connect_locally(&mut self, mut config: ClientConfig) -> Client {
        // The local player gets the server's game name, version and password, unless its options set others.
        let server = &self.side.config;
        config.hello.game.get_or_insert_with(|| server.game.clone());
        config.hello.version.get_or_insert_with(|| server.version.clone());
        config.hello.password = config.hello.password.take().or_else(|| server.password.clone());
        let (context, link) = self.side.connections.dial_locally();
        Client::new(context, Box::new(link), config)
    }

    /// Returns the sizes of the server's tables.
    pub fn usage(&self) -> Usage {
        let World { objects, executor, pending, side, .. } = &self.0;
        Usage {
            objects: objects.store.object_keys().len(),
            peers: side.peers.len(),
            pending_replies: pending.len() + executor.reply_callback_count(),
            listeners: executor.listener_count(),
            other_entries: side.table_entries() + pending.table_entries() + objects.store.relations.len(),
        }
    }
}

impl Deref for Server {
    type Target = World<ServerSide>;

    fn deref(&self) -> &World<ServerSide> {
        &self.0
    }
}

impl DerefMut for Server {
    #[inline]
    fn deref_mut(&mut self) -> &mut World<ServerSide> {
        self.0.env.wake_if_awaited();
        &mut self.0
    }
}

impl Polled<ServerSide> for Server {
    fn poll(&mut self) {
        self.poll();
    }

    fn flush(&mut self) {
        self.flush();
    }

    fn wait(&self, timeout: Duration) {
        self.wait(timeout);
    }

    fn finish(&mut self) {
        self.0.close_peers(None);
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.0.shut_down();
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server").field("local_addr", &self.local_addr()).finish_non_exhaustive()
    }
}
