//! Starts a client.

use std::{
    fmt,
    fs::File,
    path::PathBuf,
    sync::{Arc, Mutex},
};

use farcall_core::{Client, Error, ErrorKind, Limits, Result, Server, Status, Value, link::ClientConfig};
use farcall_transport::{BadNetwork, DialConfig, Invite, dial};

use crate::Address;

/// Starts to connect to an invite, a host name with a public certificate, or loopback.
///
/// It does not block: calls wait until the client is in, and a failure comes as `PeerEvent::Left`.
/// [`ClientOptions`] is the builder behind it.
pub fn connect(server: impl Address) -> Result<Client> {
    ClientOptions::new().connect(server)
}

/// Asks a server for its status, without joining. It blocks for a round trip or two, or up to
/// `Limits::connect_timeout` if nothing answers. Nothing vouches for the answer.
pub fn status(server: impl Address) -> Result<Status> {
    let mut options = ClientOptions::new();
    options.config.hello.status_only = true;
    options.config.limits.approval_timeout = options.config.limits.connect_timeout;
    let link = dial(&server.as_text(), DialConfig { unverified: true, ..DialConfig::default() })?;
    let mut client = Client::over(Box::new(link), options.config)?;
    let ended = client.block_until_connected().err();
    client
        .take_status()
        .ok_or_else(|| ended.map_or(Error::new(ErrorKind::Invalid, "the server gave no status"), Error::from))
}

/// How to start a client.
///
/// ```
/// # let server = farcall::bind("127.0.0.1:0")?;
/// let client = farcall::ClientOptions::new().name("Ada").game("outpost", "1.0").connect(server.invite())?;
/// # Ok::<(), farcall::Error>(())
/// ```
#[derive(Clone, Default)]
#[must_use = "it does nothing until `connect`"]
pub struct ClientOptions {
    pub(crate) config: ClientConfig,
    network: DialConfig,
    recording: Option<PathBuf>,
}

impl ClientOptions {
    /// The defaults: no name, no password, and the default limits.
    pub fn new() -> Self {
        Self::default()
    }

    /// The name that the player wants. Without one the server makes one up.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.config.hello.name = Some(name.into());
        self
    }

    /// The game's name and version. A server that states others refuses.
    pub fn game(mut self, name: impl Into<String>, version: impl Into<String>) -> Self {
        (self.config.hello.game, self.config.hello.version) = (Some(name.into()), Some(version.into()));
        self
    }

    /// The server's password.
    pub fn password(mut self, password: impl Into<String>) -> Self {
        self.config.hello.password = Some(password.into());
        self
    }

    /// What the server's `approve_with` reads with `JoinRequest::credentials`: `Value::new(&login)?`.
    pub fn credentials(mut self, credentials: Value) -> Self {
        self.config.hello.credentials = Some(credentials);
        self
    }

    /// A secret that only this player has, and that the game keeps between runs. After a crash, a
    /// client with the same key replaces the old connection at once, in place of waiting for its time-out.
    pub fn player_key(mut self, secret: impl Into<String>) -> Self {
        self.config.hello.player_key = Some(secret.into()).filter(|secret| !secret.is_empty());
        self
    }

    /// Ends the client when its connection is lost, where by default it tries to come back.
    pub fn never_resume(mut self) -> Self {
        self.config.never_resumes = true;
        self
    }

    /// Replaces the default limits.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.config.limits = limits;
        self
    }

    /// Trusts the key that a server shows the first time, keeps it in this file, and refuses any other
    /// from then on. It is for a bare address; an invite needs no such leap.
    pub fn trust_on_first_use(mut self, known_servers: impl Into<PathBuf>) -> Self {
        self.network.known_servers = Some(known_servers.into());
        self
    }

    /// Trusts the authorities in this PEM file for host names, besides the system's.
    pub fn trust_authorities(mut self, pem_file: impl Into<PathBuf>) -> Self {
        self.network.extra_roots = Some(pem_file.into());
        self
    }

    /// Adds delay, jitter and loss to the connection, in both directions.
    pub fn bad_network(mut self, network: BadNetwork) -> Self {
        self.network.conditions = Some(network);
        self
    }

    /// Records all that the client receives to a new file, for [`Playback`](crate::Playback) and `farcall replay`.
    /// Connecting fails if the file exists.
    pub fn record(mut self, path: impl Into<PathBuf>) -> Self {
        self.recording = Some(path.into());
        self
    }

    /// For the `farcall` command, which knows the world by the server's table alone.
    #[doc(hidden)]
    pub fn observe(mut self) -> Self {
        self.config.observes = true;
        self
    }

    /// For the test that stamps may wrap.
    #[doc(hidden)]
    pub fn first_stamp(mut self, stamp: u64) -> Self {
        self.config.first_stamp = stamp;
        self
    }

    /// Starts to connect, as [`connect`] does.
    pub fn connect(mut self, server: impl Address) -> Result<Client> {
        let server = server.as_text();
        self.config.hello.ticket = server.parse::<Invite>()?.ticket();
        self.config.check()?;
        self.network.limits = self.config.limits.clone();
        let link = dial(&server, self.network.clone())?;
        Client::over(Box::new(link), self.into_config()?)
    }

    /// As `server.local_client()`, with these options.
    pub fn connect_locally(self, server: &mut Server) -> Result<Client> {
        server.local_client_from(self.into_config()?)
    }

    pub(crate) fn into_config(mut self) -> Result<ClientConfig> {
        if let Some(path) = &self.recording {
            let file = File::create_new(path).map_err(|error| {
                let fix = if path.exists() { "; a recording is never overwritten, so choose another name" } else { "" };
                Error::new(ErrorKind::Io, format!("cannot record to {}: {error}{fix}", path.display()))
            })?;
            self.config.tape = Some(Arc::new(Mutex::new(file)));
        }
        Ok(self.config)
    }
}

// It holds secrets.
impl fmt::Debug for ClientOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClientOptions").field("name", &self.config.hello.name).finish_non_exhaustive()
    }
}
