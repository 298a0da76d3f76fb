//! Resolves the address of a client's server, and performs the handshake.

use std::{
    future::poll_fn,
    net::SocketAddr,
    pin::pin,
    sync::{Arc, Mutex},
    task::Poll,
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

use super::{
    carrier::PlainQuic,
    connection_task, settings,
    shared::{ConnectionShared, TaskGuard},
};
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
    transport: Arc<TransportConfig>,
    timeout: Duration,
    targets: Mutex<Vec<SocketAddr>>,
}

impl Connector {
    pub(super) fn new(endpoint: Endpoint, server: Address, policy: Policy, limits: &Limits) -> Arc<Self> {
        Arc::new(Self {
            endpoint,
            targets: server.known_targets().into(),
            server,
            policy,
            transport: settings::transport(Side::Client, limits),
            timeout: limits.connect_timeout.min(FOREVER),
        })
    }

    /// Returns the server's socket addresses, as they were last resolved.
    pub(super) fn targets(&self) -> Vec<SocketAddr> {
        lock(&self.targets).clone()
    }

    /// Connects, and then runs the connection until it ends. It gives up if the game closes the connection first.
    pub(super) async fn run(self: Arc<Self>, shared: Arc<ConnectionShared>, guard: TaskGuard) {
        let outcome = {
            let mut connecting = pin!(self.connect());
            poll_fn(|cx| {
                let mut state = shared.lock();
                if state.closing.is_some() {
                    return Poll::Ready(Err(CloseCause::Lost));
                }
                state.task = Some(cx.waker().clone());
                drop(state);
                connecting.as_mut().poll(cx)
            })
            .await
        };
        match outcome {
            Ok(connection) => connection_task::run(connection, PlainQuic, shared, guard).await,
            Err(cause) => shared.end(&guard.link, cause),
        }
    }

    async fn connect(self: &Arc<Self>) -> Result<Connection, CloseCause> {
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
            let crypto = tls::client(verifier.clone()).map_err(|error| self.rejected(error))?;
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
            self.rejected(format!("it does not speak {}: it is another program, or another version", tls::protocol()))
        } else if is_tls_alert {
            self.rejected(Escaped(&error.to_string()))
        } else {
            self.unreachable(Escaped(&error.to_string()))
        }
    }

    fn unreachable(&self, why: impl std::fmt::Display) -> CloseCause {
        CloseCause::Unreachable(format!("cannot reach {}: {why}", self.server))
    }

    fn rejected(&self, why: impl std::fmt::Display) -> CloseCause {
        CloseCause::Rejected(format!("will not join {}: {why}", self.server))
    }
}
