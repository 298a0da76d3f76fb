//! The server.

use std::{
    fmt,
    net::SocketAddr,
    ops::{Deref, DerefMut},
    time::Duration,
};

use super::client::Client;
use crate::{
    pipeline::{guest::ClientConfig, host::config::ServerConfig},
    surface::world::{ServerSide, World},
    vocabulary::error::Result,
    wire::link::Link,
};

/// The machine that owns the objects. It derefs to its [`World`].
///
/// Each frame, call [`poll`](Self::poll), then the game's own code, then [`flush`](Self::flush).
/// Dropping it delivers what was called, for up to 2 s, says goodbye, and frees the port.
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
    /// Objects.
    pub objects: usize,
    /// Clients that are in.
    pub peers: usize,
    /// Replies that it awaits or owes.
    pub pending_replies: usize,
    /// Listeners and inboxes.
    pub listeners: usize,
    /// Entries in all other tables. Only its return to an earlier value means anything.
    pub other_entries: usize,
}

impl Server {
    #[doc(hidden)]
    pub fn over(link: Box<dyn Link>, config: ServerConfig) -> Result<Self> {
        World::host(link, config).map(Self)
    }

    /// Runs everything that has arrived, within the limits: calls, joins, replies and listeners.
    pub fn poll(&mut self) {
        self.0.poll(None);
    }

    /// The same, lending the game's own data to handlers and listeners as `state::<R>()`.
    pub fn poll_with<R: 'static>(&mut self, state: &mut R) {
        self.0.poll(Some(state));
    }

    /// Sends everything that was called or changed. It does not block.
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

    /// The address that it listens on.
    pub fn local_addr(&self) -> SocketAddr {
        self.0.link().local_addr()
    }

    /// The one string that a player needs to join: an address, and the fingerprint of this server's key.
    pub fn invite(&self) -> String {
        self.0.link().invite(None)
    }

    /// A client in this process, with no socket: the host's own player. It behaves as a remote one does,
    /// but knows the password.
    pub fn local_client(&mut self) -> Client {
        self.connect_locally(ClientConfig { limits: self.0.hub.limits.clone(), ..ClientConfig::default() })
    }

    #[doc(hidden)]
    pub fn local_client_from(&mut self, config: ClientConfig) -> Result<Client> {
        config.check()?;
        Ok(self.connect_locally(config))
    }

    fn connect_locally(&mut self, mut config: ClientConfig) -> Client {
        let link = self.0.dial_locally(&mut config.hello);
        Client(World::guest(Box::new(link), config))
    }

    /// The sizes of its tables.
    pub fn usage(&self) -> Usage {
        let hub = &self.0.hub;
        Usage {
            objects: self.store.objects.len(),
            peers: self.peers().len(),
            pending_replies: hub.requests.len() + hub.owed.len() + hub.continuations.len(),
            listeners: hub.listeners.len(),
            other_entries: self.0.table_entries() + hub.owed_to.len(),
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
    fn deref_mut(&mut self) -> &mut World<ServerSide> {
        &mut self.0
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
