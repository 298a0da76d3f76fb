//! Starts a server.

use std::{fmt, path::PathBuf, sync::Arc, time::Duration};

use farcall_core::{
    Limits, Plane, Result, Server,
    link::{Link, LocalLink, ServerConfig},
};
use farcall_transport::{BadNetwork, Identity, ListenConfig, listen, system_platform};

use crate::{Address, ban_file::BanFile};

/// Starts a server on `address`, such as `"0.0.0.0:4433"`, with a new key. `[::]` takes IPv4 too.
///
/// It does not block. [`ServerOptions`] is the builder behind it.
pub fn bind(address: impl Address) -> Result<Server> {
    ServerOptions::new().bind(address)
}

/// How to start a server.
///
/// ```
/// let server = farcall::ServerOptions::new().game("outpost", "1.0").max_players(8).bind("127.0.0.1:0")?;
/// assert_eq!(server.status().max_players, Some(8));
/// # Ok::<(), farcall::Error>(())
/// ```
#[derive(Default)]
#[must_use = "it does nothing until `bind`"]
pub struct ServerOptions {
    pub(crate) config: ServerConfig,
    network: ListenConfig,
}

impl ServerOptions {
    /// The defaults: a new key, no password, no cap, and the default limits.
    pub fn new() -> Self {
        Self::default()
    }

    /// The name that lists of servers show.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.config.name = name.into();
        self
    }

    /// The game's name and version. A client that states others is refused; an empty one matches any.
    pub fn game(mut self, name: impl Into<String>, version: impl Into<String>) -> Self {
        (self.config.game, self.config.version) = (name.into(), version.into());
        self
    }

    /// The password that clients must give.
    pub fn password(mut self, password: impl Into<String>) -> Self {
        self.config.password = Some(password.into()).filter(|password| !password.is_empty());
        self
    }

    /// The most clients, counting held seats and those who wait for approval.
    pub fn max_players(mut self, most: u32) -> Self {
        self.config.max_players = Some(most);
        self
    }

    /// How long a client that has lost its connection keeps its place. The default is 30 s; zero turns resuming off.
    pub fn resume_grace(mut self, grace: Duration) -> Self {
        self.config.resume_grace = grace;
        self
    }

    /// Gives a leaver's objects to the server, where by default they despawn.
    pub fn keep_objects_of_leavers(mut self) -> Self {
        self.config.keeps_objects_of_leavers = true;
        self
    }

    /// Keeps the bans in a text file, which the operator may edit while the server runs.
    pub fn ban_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.config.ban_store = Some(Box::new(BanFile::new(path.into())));
        self
    }

    /// Refuses a client whose remote types differ from the server's in any way, where by default only what does not
    /// fit is unavailable. It keeps out old builds, not cheats.
    pub fn require_same_build(mut self) -> Self {
        self.config.requires_same_build = true;
        self
    }

    /// Keeps the doc comments of types, fields and methods from tools, which by default may ask for them.
    pub fn withhold_docs(mut self) -> Self {
        self.config.withholds_docs = true;
        self
    }

    /// The axes on which a view measures distance. The default is [`Plane::XY`].
    pub fn plane(mut self, plane: Plane) -> Self {
        self.config.plane = plane;
        self
    }

    /// The side of the grid's cells, which changes only speed. The default is the radius of the first view.
    pub fn cell_size(mut self, size: f32) -> Self {
        self.config.cell_size = Some(size);
        self
    }

    /// The bytes per second that each client is sent, until `set_budget`. The default is 1 MiB.
    pub fn budget(mut self, bytes_per_second: u32) -> Self {
        self.config.budget = bytes_per_second;
        self
    }

    /// Replaces the default limits.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.config.limits = limits;
        self
    }

    /// Keeps the server's key in a file, so that its invite outlasts a restart. The file is made if
    /// it is missing, and never overwritten.
    pub fn identity_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.network.identity = Identity::File(path.into());
        self
    }

    /// Uses a PEM certificate chain and its key, so that clients can trust the server by its host name.
    pub fn certificate(mut self, chain: impl Into<PathBuf>, key: impl Into<PathBuf>) -> Self {
        self.network.identity = Identity::Pem { chain: chain.into(), key: key.into() };
        self
    }

    /// The host, or `host:port`, that the invite names in place of this machine's own address.
    pub fn public_address(mut self, address: impl Address) -> Self {
        self.network.public_address = Some(address.as_text());
        self
    }

    /// Adds delay, jitter and loss to every connection, in both directions.
    pub fn bad_network(mut self, network: BadNetwork) -> Self {
        self.network.conditions = Some(network);
        self
    }

    /// For the test that stamps may wrap.
    #[doc(hidden)]
    pub fn first_stamp(mut self, stamp: u64) -> Self {
        self.config.first_stamp = stamp;
        self
    }

    /// For a zone, whose ledger numbers the starts.
    #[doc(hidden)]
    pub fn start_number(mut self, start: u64) -> Self {
        self.config.start = Some(start);
        self
    }

    /// Starts the server on `address`.
    pub fn bind(mut self, address: impl Address) -> Result<Server> {
        self.config.limits.check()?;
        self.network.limits = self.config.limits.clone();
        Server::over(Box::new(listen(&address.as_text(), self.network)?), self.config)
    }

    /// Starts a server with no socket, for single player: only local clients can join it.
    pub fn offline(self) -> Result<Server> {
        self.over(LocalLink::listen(system_platform(), Arc::default()))
    }

    pub(crate) fn over(self, link: impl Link + 'static) -> Result<Server> {
        Server::over(Box::new(link), self.config)
    }
}

// It holds a password.
impl fmt::Debug for ServerOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ServerOptions").field("name", &self.config.name).finish_non_exhaustive()
    }
}
