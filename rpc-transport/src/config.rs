//! The settings of a server's and a client's link. They are the same on every target, so a game's code is too.

use std::{fmt, path::PathBuf, sync::Arc};

use farcall_core::{Limits, internal::link::WakeSignal};

use crate::{BadNetwork, JoinCode};

/// The settings for [`listen`](crate::listen).
#[derive(Clone, Debug, Default)]
pub struct ListenConfig {
    /// The limits, of which the link uses those on connections, handshakes and idle time.
    pub limits: Limits,
    /// The server's key.
    pub identity: Identity,
    /// The host, or `host:port`, to put in the invite instead of this machine's own address.
    pub public_address: Option<String>,
    /// Whether browsers may connect. It needs the feature `web`.
    pub accepts_browsers: bool,
    /// The origins of the pages that may connect. `None` allows every origin.
    pub origins: Option<Vec<String>>,
    /// The matchmaker through which guests reach this server. It needs the feature `nat`, as do the next two.
    pub matchmaker: Option<String>,
    /// Whether this server is a matchmaker that gives hosts their codes, and introduces guests to them.
    pub issues_codes: bool,
    /// The relay for which this matchmaker issues credentials.
    pub turn_server: Option<TurnServer>,
    /// Adds delay, jitter and loss to the real network.
    pub conditions: Option<BadNetwork>,
    /// The signal that the link notifies. All links of one server share it.
    pub wake_signal: Arc<WakeSignal>,
}

/// A TURN server, and the secret that it shares with a matchmaker.
#[derive(Clone)]
pub struct TurnServer {
    /// Its `host:port`. The port may be left out.
    pub address: String,
    /// The secret from which both derive the credentials.
    pub secret: String,
}

// `Debug` is written by hand, because of the secret.
impl fmt::Debug for TurnServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "TurnServer({})", self.address)
    }
}

/// Where a server's key comes from.
#[derive(Clone, Debug, Default)]
pub enum Identity {
    /// A new key is generated at each start, so an invite is valid only until the server stops.
    #[default]
    Ephemeral,
    /// The key is stored in this file. The file is created if it is missing, and is never overwritten.
    File(PathBuf),
    /// The server uses a certificate from a certificate authority. It reads the files again when they change.
    Pem {
        /// The PEM file with the certificate chain. The server's own certificate comes first.
        chain: PathBuf,
        /// The PEM file with the certificate's private key.
        key: PathBuf,
    },
}

/// The settings for [`dial`](crate::dial).
#[derive(Clone, Debug, Default)]
pub struct DialConfig {
    /// The limits, of which the link uses the connect time-out and the idle time-out.
    pub limits: Limits,
    /// The file that stores the keys of known servers. Setting it turns on trust on first use.
    pub known_servers: Option<PathBuf>,
    /// A PEM file of certificate authorities to trust for a host name, in addition to those of the system.
    pub extra_roots: Option<PathBuf>,
    /// Accepts any server key. The caller must then send nothing secret, and trust nothing that it receives.
    pub unverified: bool,
    /// With a code, the first target is a matchmaker, and the client joins the host that has the code there.
    pub code: Option<JoinCode>,
    /// Adds delay, jitter and loss to the real network.
    pub conditions: Option<BadNetwork>,
}
