//! Resolves the address of a client's server, and performs the handshake.

use std::{
    net::SocketAddr,
    sync::{Arc, Mutex},
    time::Duration,
};

use farcall_core::{
    Escaped, Limits,
    internal::link::{CloseCause, lock},
};
use quinn::{
    ClientConfig, Connection, ConnectionError, Endpoint, Side, TransportConfig, TransportErrorCode,
    crypto::rustls::QuicClientConfig,
};
use rustls::AlertDescription;
use tokio::{
    net::lookup_host,
    task::{JoinSet, spawn_blocking},
    time::{Instant, sleep, timeout_at},
};

use super::settings;
use crate::{
    address::{Address, canonical},
    conditions::FOREVER,
    trust::{
        known_servers,
        policy::Policy,
        tls,
        verifier::{Rule, Verifier},
    },
};

/// When a server has several addresses, each attempt starts this long after the one before.
const ATTEMPT_DELAY: Duration = Duration::from_millis(250);
/// How long the attempts on the other addresses may continue after one address has failed.
const FALLBACK_GRACE: Duration = Duration::from_secs(1);

/// Makes a client's connections to one server.
pub(super) struct Connector {
    endpoint: Endpoint,
    server: Address,
    policy: Policy,
    /// The ALPN name.
    protocol: String,
    /// What the errors call the server.
    title: String,
    /// Whether IPv6 is used only if the server has no IPv4 address.
    insists_on_ipv4: bool,
    transport: Arc<TransportConfig>,
    timeout: Duration,
    targets: Mutex<Vec<SocketAddr>>,
}

impl Connector {
    pub(super) fn new(endpoint: Endpoint, server: Address, policy: Policy, limits: &Limits) -> Self {
        Self {
            endpoint,
            protocol: tls::protocol(),
            title: server.to_string(),
            insists_on_ipv4: false,
            targets: server.known_targets().into(),
            server,
            policy,
            transport: settings::transport(Side::Client, limits),
            timeout: limits.connect_timeout.min(FOREVER),
        }
    }

    #[cfg(feature = "nat")]
    pub(super) fn to_matchmaker(endpoint: Endpoint, server: Address, policy: Policy, limits: &Limits) -> Arc<Self> {
        Arc::new(Self {
            protocol: super::nat::ALPN.into(),
            title: format!("the matchmaker at {server}"),
            // A host and its guests must meet on one IP version, and a relay has only IPv4.
            insists_on_ipv4: true,
            ..Self::new(endpoint, server, policy, limits)
        })
    }

    /// Returns the server's socket addresses, as they were last resolved.
    pub(super) fn targets(&self) -> Vec<SocketAddr> {
        lock(&self.targets).clone()
    }

    pub(super) async fn connect(self: &Arc<Self>) -> Result<Connection, CloseCause> {
        let mut deadline = Instant::now() + self.timeout;
        let mut failure = self
            .unreachable("nothing answered. Check the address, that the server runs, and that its UDP port is open");
        let targets = timeout_at(deadline, self.resolve())
            .await
            .map_err(|_| self.unreachable("its name was not found in time"))??;
        let rule = match self.policy {
            Policy::CaOrKnown { .. } => self.run_blocking(|this| this.policy.rule(&this.server)).await?,
            _ => self.policy.rule(&self.server).map_err(|error| self.rejected(error))?,
        };
        let mut attempts = JoinSet::new();
        for (index, target) in (0..).zip(&targets) {
            attempts.spawn(self.clone().attempt(*target, rule.clone(), ATTEMPT_DELAY * index));
        }
        while let Ok(Some(Ok(outcome))) = timeout_at(deadline, attempts.join_next()).await {
            match outcome {
                Ok((connection, verifier)) => {
                    attempts.abort_all();
                    if let Some((file, key)) = verifier.key_to_remember() {
                        self.run_blocking(move |this| known_servers::remember(&file, &this.server, key)).await?;
                    }
                    return Ok(connection);
                }
                Err(_) if matches!(failure, CloseCause::Rejected(_)) => {}
                Err(cause) => failure = cause,
            }
            deadline = deadline.min(Instant::now() + ATTEMPT_DELAY * targets.len() as u32 + FALLBACK_GRACE);
        }
        Err(failure)
    }

    /// Dials one address until it answers. The policy must not need a file.
    #[cfg(feature = "nat")]
    pub(super) async fn connect_once(self: Arc<Self>, target: SocketAddr) -> Result<Connection, CloseCause> {
        let rule = self.policy.rule(&self.server).map_err(|error| self.rejected(error))?;
        Ok(self.attempt(target, rule, Duration::ZERO).await?.0)
    }

    async fn resolve(&self) -> Result<Vec<SocketAddr>, CloseCause> {
        let mut targets = self.server.known_targets();
        if targets.is_empty()
            && let Address::Name(name, port) = &self.server
        {
            let found = lookup_host((name.as_str(), *port)).await.map_err(|error| self.unreachable(error))?;
            targets.extend(found.map(canonical));
        }
        let has_ipv6 = self.endpoint.local_addr().is_ok_and(|local| local.is_ipv6());
        targets.retain(|target| has_ipv6 || target.is_ipv4());
        if self.insists_on_ipv4 && targets.iter().any(SocketAddr::is_ipv4) {
            targets.retain(SocketAddr::is_ipv4);
        }
        // The second attempt uses the other IP version, so that a broken IPv4 or IPv6 route costs only one
        // `ATTEMPT_DELAY`.
        if let Some(other) = targets.iter().position(|target| target.is_ipv4() != targets[0].is_ipv4()) {
            targets[1..=other].rotate_right(1);
        }
        if targets.is_empty() {
            return Err(self.unreachable("it has no address that this machine can use"));
        }
        lock(&self.targets).clone_from(&targets);
        Ok(targets)
    }

    async fn attempt(
        self: Arc<Self>,
        target: SocketAddr,
        rule: Rule,
        after: Duration,
    ) -> Result<(Connection, Arc<Verifier>), CloseCause> {
        if !after.is_zero() {
            sleep(after).await;
        }
        let name = match &self.server {
            Address::Name(name, _) => name.clone(),
            Address::Ip(_) => target.ip().to_string(),
        };
        loop {
            let verifier = Arc::new(Verifier::new(rule.clone()));
            let crypto = tls::client(verifier.clone(), &self.protocol).map_err(|error| self.rejected(error))?;
            let crypto = QuicClientConfig::try_from(crypto).map_err(|error| self.rejected(error))?;
            let mut config = ClientConfig::new(Arc::new(crypto));
            config.transport_config(self.transport.clone());
            match self.endpoint.connect_with(config, target, &name).map_err(|error| self.unreachable(error))?.await {
                Ok(connection) => return Ok((connection, verifier)),
                // The handshake reached the idle time-out. The connect time-out may be longer, so the loop tries again.
                Err(ConnectionError::TimedOut) => {}
                Err(error) => {
                    return Err(verifier.rejection().map_or_else(|| self.explain(&error), |why| self.rejected(why)));
                }
            }
        }
    }

    /// Runs file I/O on another thread, because this thread carries the traffic of every client in the process.
    async fn run_blocking<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> farcall_core::Result<T> + Send + 'static,
    ) -> Result<T, CloseCause> {
        let this = self.clone();
        spawn_blocking(move || work(&this))
            .await
            .map_err(|error| self.unreachable(error))?
            .map_err(|error| self.rejected(error))
    }

    fn explain(&self, error: &ConnectionError) -> CloseCause {
        let code = match error {
            ConnectionError::ConnectionClosed(close) => close.error_code,
            ConnectionError::TransportError(error) => error.code,
            _ => TransportErrorCode::NO_ERROR,
        };
        let is_tls_alert = u64::from(code) >> 8 == 1;
        if code == TransportErrorCode::CONNECTION_REFUSED {
            self.unreachable(
                "it takes no more connections now (its limit `connections`, `connections_per_address` or `pending_handshakes`)",
            )
        } else if code == TransportErrorCode::crypto(AlertDescription::NoApplicationProtocol.into())
            || *error == ConnectionError::VersionMismatch
        {
            self.rejected(format!("it does not speak {}: it is another program, or another version", self.protocol))
        } else if is_tls_alert {
            self.rejected(Escaped(&error.to_string()))
        } else {
            self.unreachable(Escaped(&error.to_string()))
        }
    }

    fn unreachable(&self, why: impl std::fmt::Display) -> CloseCause {
        CloseCause::Unreachable(format!("cannot reach {}: {why}", self.title))
    }

    fn rejected(&self, why: impl std::fmt::Display) -> CloseCause {
        CloseCause::Rejected(format!("will not join {}: {why}", self.title))
    }
}
