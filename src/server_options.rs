//! Starts a server.

use std::{fmt, path::PathBuf, time::Duration};

use farcall_core::{
    Limits, Plane, Result, Server,
    internal::link::{LinkContext, ServerConfig},
};
use farcall_transport::{BadNetwork, Identity, ListenConfig, listen, system_platform};

use crate::{Address, ban_file::BanFile};

/// Starts a server on `address`, such as `"0.0.0.0:4433"`, with a new key. The address `[::]` also accepts IPv4
/// clients.
///
/// This function does not block. Use [`ServerOptions`] to change the defaults.
pub fn bind(address: impl Address) -> Result<Server> {
    ServerOptions::new().bind(address)
}

/// The options for starting a server.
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
    /// Creates the default options: a new key, no password, no limit on players, and the default limits.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the name that server lists show.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.config.name = name.into();
        self
    }

    /// Sets the game's name and version. A client that states a different name or version is refused. An empty name or
    /// version matches any.
    pub fn game(mut self, name: impl Into<String>, version: impl Into<String>) -> Self {
        self.config.game = name.into();
        self.config.version = version.into();
        self
    }

    /// Sets the password that clients must give.
    pub fn password(mut self, password: impl Into<String>) -> Self {
        self.config.password = Some(password.into()).filter(|password| !password.is_empty());
        self
    }

    /// Sets the maximum number of clients. Held seats and clients that wait for approval count too.
    pub fn max_players(mut self, most: u32) -> Self {
        self.config.max_players = Some(most);
        self
    }

    /// Sets how long the server keeps the place of a client that has lost its connection, so that the client can
    /// resume. The default is 30 s. Zero turns resuming off.
    pub fn resume_grace(mut self, grace: Duration) -> Self {
        self.config.resume_grace = grace;
        self
    }

    /// Makes the server the owner of a client's objects when that client leaves. By default, those objects are
    /// despawned.
    pub fn keep_objects_of_leavers(mut self) -> Self {
        self.config.keeps_objects_of_leavers = true;
        self
    }

    /// Keeps the bans in a text file, which the operator may edit while the server runs.
    pub fn ban_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.config.ban_store = Some(Box::new(BanFile::new(path.into())));
        self
    }

    /// Refuses a client whose remote types differ from the server's in any way. By default, such a client can join, and
    /// only the parts that do not match are unavailable. This keeps out old builds, but not cheaters.
    pub fn require_same_build(mut self) -> Self {
        self.config.requires_same_build = true;
        self
    }

    /// Stops tools from reading the doc comments of types, fields and methods. By default, tools may ask the server for
    /// them.
    pub fn withhold_docs(mut self) -> Self {
        self.config.withholds_docs = true;
        self
    }

    /// Sets the axes on which a view measures distance. The default is [`Plane::XY`].
    pub fn plane(mut self, plane: Plane) -> Self {
        self.config.plane = plane;
        self
    }

    /// Sets the side length of the cells in the spatial grid. It affects only speed, and not what a client sees. A
    /// view whose radius is more than 16 cells uses larger cells. By default, each view uses cells that suit its radius.
    pub fn cell_size(mut self, size: f32) -> Self {
        self.config.cell_size = Some(size);
        self
    }

    /// Sets the bandwidth budget of each client, in bytes per second. `set_budget` changes it for one client. The
    /// default is 1 MiB per second.
    pub fn budget(mut self, bytes_per_second: u32) -> Self {
        self.config.budget = bytes_per_second;
        self
    }

    /// Replaces the default limits.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.config.limits = limits;
        self
    }

    /// Keeps the server's key in a file, so that its invite stays valid after a restart. The file is created if it is
    /// missing, and is never overwritten.
    pub fn identity_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.network.identity = Identity::File(path.into());
        self
    }

    /// Uses a PEM certificate chain and its key, so that clients can trust the server by its host name.
    ///
    /// The server picks up renewed files within a second. If the key is new, `invite` changes, and the earlier invites
    /// work until the server stops.
    pub fn certificate(mut self, chain: impl Into<PathBuf>, key: impl Into<PathBuf>) -> Self {
        self.network.identity = Identity::Pem { chain: chain.into(), key: key.into() };
        self
    }

    /// Sets the host, or `host:port`, to put in the invite instead of this machine's own address.
    pub fn public_address(mut self, address: impl Address) -> Self {
        self.network.public_address = Some(address.as_text());
        self
    }

    /// Lets browsers join, through WebTransport on the server's own UDP port. Give them
    /// [`Server::web_invite`](crate::Server::web_invite). It needs the cargo feature `web`.
    ///
    /// ```
    /// let server = farcall::ServerOptions::new().browsers().bind("127.0.0.1:0")?;
    /// println!("https://example.com/play#{}", server.web_invite().unwrap());
    /// # Ok::<(), farcall::Error>(())
    /// ```
    #[cfg(feature = "web")]
    pub fn browsers(mut self) -> Self {
        self.network.accepts_browsers = true;
        self
    }

    /// Works like [`browsers`](Self::browsers), but accepts only pages from these origins, such as
    /// `https://example.com`. This keeps out other sites, but not a program that only claims to be a browser.
    #[cfg(feature = "web")]
    pub fn browsers_from(mut self, origins: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.network.origins = Some(origins.into_iter().map(Into::into).collect());
        self.browsers()
    }

    /// Lets guests reach this server behind any router, through this matchmaker. The server gets a
    /// [`join_code`](Server::join_code), and its invites lead through the matchmaker too. It needs the cargo feature `nat`.
    #[cfg(feature = "nat")]
    pub fn matchmaker(mut self, matchmaker: impl Address) -> Self {
        self.network.matchmaker = Some(matchmaker.as_text());
        self
    }

    /// Makes this server a matchmaker that gives hosts their codes, and introduces guests to them. `farcall matchmaker`
    /// does this. It needs the cargo feature `nat`.
    #[cfg(feature = "nat")]
    pub fn issue_codes(mut self) -> Self {
        self.network.issues_codes = true;
        self
    }

    /// Works like [`issue_codes`](Self::issue_codes), and sends guests through this TURN server when they cannot reach
    /// their host directly. `secret` is the one that the TURN server has too.
    #[cfg(feature = "nat")]
    pub fn issue_codes_with_relay(mut self, turn_server: impl Address, secret: impl Into<String>) -> Self {
        self.network.turn_server =
            Some(farcall_transport::TurnServer { address: turn_server.as_text(), secret: secret.into() });
        self.issue_codes()
    }

    /// Adds delay, jitter and loss to every connection, in both directions.
    pub fn bad_network(mut self, network: BadNetwork) -> Self {
        self.network.conditions = Some(network);
        self
    }

    /// Sets the first stamp, for the test that checks that stamps can wrap around.
    #[cfg(feature = "test-hooks")]
    #[doc(hidden)]
    pub fn first_stamp(mut self, stamp: u64) -> Self {
        self.config.first_stamp = stamp;
        self
    }

    /// Sets the number of this start of the server. A zone gets that number from its ledger.
    #[doc(hidden)]
    pub fn start_number(mut self, start: u64) -> Self {
        self.config.start = Some(start);
        self
    }

    /// Starts the server on `address`.
    pub fn bind(mut self, address: impl Address) -> Result<Server> {
        self.config.limits.check()?;
        self.network.limits = self.config.limits.clone();
        let link = listen(&address.as_text(), self.network)?;
        #[cfg(target_family = "wasm")]
        match link {}
        #[cfg(not(target_family = "wasm"))]
        Server::over(link.context(), vec![Box::new(link)], self.config)
    }

    /// Starts a server with no socket, for a single-player game. Only local clients can join it.
    pub fn offline(self) -> Result<Server> {
        Server::over(LinkContext::new(system_platform()), Vec::new(), self.config)
    }
}

// `Debug` is written by hand, because the options hold a password.
impl fmt::Debug for ServerOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ServerOptions").field("name", &self.config.name).finish_non_exhaustive()
    }
}
