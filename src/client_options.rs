//! Starts a client.

use std::{
    fmt,
    fs::File,
    path::PathBuf,
    sync::{Arc, Mutex},
};

use farcall_core::{Client, Error, ErrorKind, Limits, Result, Server, Status, Value, internal::link::ClientConfig};
use farcall_transport::{BadNetwork, DialConfig, Invite, dial};

use crate::Address;

/// Starts to connect to a server. `server` is an invite, a host name that has a public certificate, or a loopback
/// address. In a web page, it is a web invite or a host name that has a public certificate.
///
/// This function does not block. Calls are queued until the client has joined, and a failure to join is reported as
/// `PeerEvent::Left`. Use [`ClientOptions`] to change the defaults.
pub fn connect(server: impl Address) -> Result<Client> {
    ClientOptions::new().connect(server)
}

/// Asks a server for its status, without joining. It blocks for one or two round trips, or for up to
/// `Limits::connect_timeout` if nothing answers. The server's key is not verified, so the answer could come from
/// anyone.
pub fn status(server: impl Address) -> Result<Status> {
    if cfg!(target_family = "wasm") {
        return Err(Error::new(ErrorKind::Invalid, "a page cannot block in `status`; use `connect` and poll instead"));
    }
    let mut options = ClientOptions::new();
    options.config.hello.status_only = true;
    options.config.limits.approval_timeout = options.config.limits.connect_timeout;
    let link = dial(&server.as_text(), DialConfig { unverified: true, ..DialConfig::default() })?;
    let mut client = Client::over(link.context(), Box::new(link), options.config)?;
    let ended = client.block_until_connected().err();
    client
        .take_status()
        .ok_or_else(|| ended.map_or(Error::new(ErrorKind::Invalid, "the server gave no status"), Error::from))
}

/// The options for starting a client.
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
    /// Creates the default options: no name, no password, and the default limits.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the name that the player asks for. Without one, the server generates a name.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.config.hello.name = Some(name.into());
        self
    }

    /// Sets the game's name and version. A server that has set a different name or version refuses the client.
    pub fn game(mut self, name: impl Into<String>, version: impl Into<String>) -> Self {
        self.config.hello.game = Some(name.into());
        self.config.hello.version = Some(version.into());
        self
    }

    /// Sets the password to send to the server.
    pub fn password(mut self, password: impl Into<String>) -> Self {
        self.config.hello.password = Some(password.into());
        self
    }

    /// Sets the login data to send to the server, for example `Value::new(&login)?`. The server's `approve_with`
    /// callback reads it with `JoinRequest::credentials`.
    pub fn credentials(mut self, credentials: Value) -> Self {
        self.config.hello.credentials = Some(credentials);
        self
    }

    /// Sets a secret that only this player has, and that the game keeps between runs. After a crash, a client with the
    /// same key replaces the old connection at once, instead of waiting for it to time out.
    pub fn player_key(mut self, secret: impl Into<String>) -> Self {
        self.config.hello.player_key = Some(secret.into()).filter(|secret| !secret.is_empty());
        self
    }

    /// Makes the client end when its connection is lost. By default, it tries to reconnect and resume.
    pub fn never_resume(mut self) -> Self {
        self.config.never_resumes = true;
        self
    }

    /// Replaces the default limits.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.config.limits = limits;
        self
    }

    /// Trusts the key that a server presents the first time, stores it in this file, and refuses any other key from
    /// that server afterwards. Use it to connect to a plain address. An invite does not need it, because an invite
    /// already identifies the key.
    pub fn trust_on_first_use(mut self, known_servers: impl Into<PathBuf>) -> Self {
        self.network.known_servers = Some(known_servers.into());
        self
    }

    /// Trusts the certificate authorities in this PEM file for host names, in addition to those of the system.
    pub fn trust_authorities(mut self, pem_file: impl Into<PathBuf>) -> Self {
        self.network.extra_roots = Some(pem_file.into());
        self
    }

    /// Adds delay, jitter and loss to the connection, in both directions.
    pub fn bad_network(mut self, network: BadNetwork) -> Self {
        self.network.conditions = Some(network);
        self
    }

    /// Records everything that the client receives to a new file, for [`Playback`](crate::Playback) and
    /// `farcall replay`. Connecting fails if the file already exists.
    pub fn record(mut self, path: impl Into<PathBuf>) -> Self {
        self.recording = Some(path.into());
        self
    }

    /// Makes the client read the world through the server's schema alone, with no game types. The `farcall` command
    /// uses it.
    #[doc(hidden)]
    pub fn observe(mut self) -> Self {
        self.config.observes = true;
        self
    }

    /// Sets the first stamp, for the test that checks that stamps can wrap around.
    #[cfg(feature = "test-hooks")]
    #[doc(hidden)]
    pub fn first_stamp(mut self, stamp: u64) -> Self {
        self.config.first_stamp = stamp;
        self
    }

    /// Makes the client speak wire version 1, as the first release does.
    #[cfg(feature = "test-hooks")]
    #[doc(hidden)]
    pub fn wire_version_1(mut self) -> Self {
        self.config.speaks_version_1 = true;
        self
    }

    /// Starts to connect, as [`connect`] does.
    pub fn connect(mut self, server: impl Address) -> Result<Client> {
        let server = server.as_text();
        self.config.hello.ticket = server.parse::<Invite>()?.ticket();
        self.config.check()?;
        self.network.limits = self.config.limits.clone();
        let link = dial(&server, self.network.clone())?;
        Client::over(link.context(), Box::new(link), self.into_config()?)
    }

    /// Starts to connect to the host that has this code at this matchmaker. Letter case, spaces and dashes in the code
    /// do not matter. It needs the cargo feature `nat`.
    ///
    /// It fails at once if the text cannot be a code. If no host has the code, the client closes with that reason.
    ///
    /// ```no_run
    /// let client = farcall::ClientOptions::new().name("Ada").connect_by_code("play.example.org:4434", "k7mx3 apfd4")?;
    /// # Ok::<(), farcall::Error>(())
    /// ```
    #[cfg(feature = "nat")]
    pub fn connect_by_code(mut self, matchmaker: impl Address, code: &str) -> Result<Client> {
        self.network.code = Some(code.parse()?);
        self.connect(matchmaker)
    }

    /// Creates a client in the same process, as `server.local_client()` does, but with these options.
    pub fn connect_locally(self, server: &mut Server) -> Result<Client> {
        server.local_client_from(self.into_config()?)
    }

    pub(crate) fn into_config(mut self) -> Result<ClientConfig> {
        if let Some(path) = &self.recording {
            if cfg!(target_family = "wasm") {
                return Err(Error::new(ErrorKind::Invalid, "a page has no files; record with a native client instead"));
            }
            let file = File::create_new(path).map_err(|error| {
                let fix = if path.exists() { "; a recording is never overwritten, so choose another name" } else { "" };
                Error::new(ErrorKind::Io, format!("cannot record to {}: {error}{fix}", path.display()))
            })?;
            self.config.recording = Some(Arc::new(Mutex::new(file)));
        }
        Ok(self.config)
    }
}

// `Debug` is written by hand, because the options hold secrets.
impl fmt::Debug for ClientOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClientOptions").field("name", &self.config.hello.name).finish_non_exhaustive()
    }
}
