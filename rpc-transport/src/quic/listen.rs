//! Starts a server.

use std::{
    io,
    net::{SocketAddr, ToSocketAddrs, UdpSocket},
    sync::Arc,
};

use farcall_core::{Error, ErrorKind, Limits, Result};
use quinn::{EndpointConfig, ServerConfig, Side, crypto::rustls::QuicServerConfig};
use quinn_proto::HashedConnectionIdGenerator;
use ring::hmac;

#[cfg(feature = "nat")]
use super::nat::{
    self,
    host::{HostContext, HostInfo, Hosting},
    matchmaker::Rendezvous,
    relay_socket::RelaySocket,
};
#[cfg(feature = "web")]
use super::web::{self, Browsers};
use super::{
    accept::{self, Acceptor},
    driver::Driver,
    limiter::ConnectionLimiter,
    link::{QuicLink, Role},
    local_servers::LocalServer,
    own_addresses::own_addresses,
    settings,
    shared::TaskGuard,
    socket,
};
use crate::{
    Identity, Invite, ListenConfig,
    address::{Address, normalize},
    trust::{
        identity::{Credentials, mismatch},
        key_ring::KeyRing,
        renewal::RenewalWatcher,
        tls,
    },
    web_key::WebKey,
};

const SOCKET_BUFFER_BYTES: usize = 8 << 20;

/// Binds `address`, and accepts connections on a new thread. The address `[::]` also accepts IPv4 clients.
pub fn listen(address: &str, config: ListenConfig) -> Result<QuicLink> {
    let socket = bind(&Address::parse(&normalize(address), None)?)?;
    let bound = socket.local_addr()?;
    let (credentials, keys) = load_keys(&config.identity)?;
    let ips = own_addresses(bound.ip());
    let local = SocketAddr::new(ips[0], bound.port());
    let mut invite = Invite::new(Address::Ip(local), None);
    if let Some(public) = &config.public_address {
        invite = invite.with_address(public)?;
    }

    let (tls, web_key) = tls_config(&config, &keys)?;
    let web_invite = config.accepts_browsers.then(|| Box::new(Invite { web_key, ..invite.clone() }));
    let server = server_config(tls, &config.limits)?;

    let driver = Driver::start("farcall-server")?;
    let (guard, tasks_ended) = TaskGuard::new(config.conditions.clone(), config.wake_signal);
    let acceptor = Acceptor {
        limiter: ConnectionLimiter::new(&config.limits),
        guard: guard.clone(),
        #[cfg(feature = "web")]
        browsers: Browsers::new(config.origins.as_deref(), &config.limits)?,
        #[cfg(feature = "nat")]
        rendezvous: (config.issues_codes)
            .then(|| Rendezvous::new(&credentials, config.turn_server.as_ref(), &config.limits))
            .transpose()?,
    };
    let socket = socket::register(&driver, socket)?;
    #[cfg(feature = "nat")]
    let relay_socket = config.matchmaker.is_some().then(|| RelaySocket::new(socket.clone(), &config.limits));
    #[cfg(feature = "nat")]
    let socket = relay_socket.clone().map_or(socket, |socket| socket as _);
    let server = Some((server, acceptor.limiter.clone()));
    let endpoint =
        socket::endpoint(&driver, socket, endpoint_config(&credentials), server, config.conditions.as_ref())?;

    #[cfg(feature = "nat")]
    let hosting = match config.matchmaker.as_ref().zip(relay_socket) {
        Some((matchmaker, socket)) => {
            let own = HostInfo { fingerprint: keys.fingerprint(), web_key, local };
            let (endpoint, guard) = (endpoint.clone(), guard.clone());
            let cx = HostContext { driver: &driver, endpoint, socket, limits: &config.limits, guard };
            Some(Box::new(Hosting::start(matchmaker, own, cx)?))
        }
        None => None,
    };
    #[cfg(feature = "nat")]
    let invite = hosting.as_ref().map_or(invite, |hosting| hosting.invite.clone());

    let role = Role::Server {
        _renewal: match &config.identity {
            Identity::Pem { chain, key } => RenewalWatcher::start(chain, key, keys.clone(), invite.clone())?,
            _ => None,
        },
        #[cfg(feature = "nat")]
        _codes: acceptor.rendezvous.clone().map(|it| it.close_on_drop(&driver, guard.clone())),
        invite: invite.into(),
        web_invite,
        keys,
        acceptor: driver.handle.spawn(accept::run(endpoint.clone(), config.limits, acceptor)).abort_handle(),
        endpoint: endpoint.into(),
        registration: LocalServer::register(ips, bound.port()),
        #[cfg(feature = "nat")]
        hosting,
    };
    Ok(QuicLink::new(role, guard.link.clone(), bound, tasks_ended, driver))
}

fn bind(address: &Address) -> Result<UdpSocket> {
    let resolved = match address {
        Address::Ip(address) => Ok(*address),
        Address::Name(name, port) => (name.as_str(), *port)
            .to_socket_addrs()
            .and_then(|all| all.min_by_key(SocketAddr::is_ipv6).ok_or(io::ErrorKind::NotFound.into())),
    };
    resolved.and_then(|address| socket::bind(address, SOCKET_BUFFER_BYTES)).map_err(|error| {
        let fix = match error.kind() {
            io::ErrorKind::AddrInUse => "; stop the program that has the port, or choose another",
            io::ErrorKind::AddrNotAvailable => "; `0.0.0.0` stands for all of this machine's addresses",
            _ => "",
        };
        Error::new(ErrorKind::Io, format!("cannot listen on {address}: {error}{fix}"))
    })
}

fn load_keys(identity: &Identity) -> Result<(Credentials, Arc<KeyRing>)> {
    let credentials = identity.load()?;
    let keys = KeyRing::new(&credentials).map_err(|error| match identity {
        Identity::Pem { chain, key } => mismatch(chain, key, &error),
        _ => bad_certificate(error),
    })?;
    Ok((credentials, Arc::new(keys)))
}

/// Offers each protocol that the options ask for. Also returns the key for web invites, if browsers need one.
#[cfg_attr(not(any(feature = "nat", feature = "web")), expect(unused, reason = "only those features add protocols"))]
fn tls_config(config: &ListenConfig, keys: &Arc<KeyRing>) -> Result<(rustls::ServerConfig, Option<WebKey>)> {
    let mut tls = tls::server(keys.clone()).map_err(bad_certificate)?;
    #[cfg(feature = "nat")]
    if config.issues_codes {
        tls.alpn_protocols.push(nat::ALPN.into());
    }
    #[cfg(feature = "web")]
    if config.accepts_browsers {
        let web_key = web::offer_http3(&mut tls, &config.identity, &keys.current())?;
        return Ok((tls, web_key));
    }
    Ok((tls, None))
}

fn server_config(tls: rustls::ServerConfig, limits: &Limits) -> Result<ServerConfig> {
    let crypto = QuicServerConfig::try_from(tls).map_err(bad_certificate)?;
    let mut config = ServerConfig::with_crypto(Arc::new(crypto));
    config
        .transport_config(settings::transport(Side::Server, limits))
        .max_incoming(limits.pending_handshakes.max(1_024))
        .incoming_buffer_size(16 << 10)
        .incoming_buffer_size_total(16 << 20);
    Ok(config)
}

/// Derives the keys for stateless resets and connection ids from the server's identity. A restarted server then has the
/// same keys, and can tell its old clients at once that their connections are gone.
fn endpoint_config(credentials: &Credentials) -> EndpointConfig {
    let reset_key = hmac::Key::new(hmac::HMAC_SHA256, credentials.derive("farcall stateless reset").as_ref());
    let id_key =
        credentials.derive("farcall connection ids").as_ref().iter().fold(0, |key, byte| key << 8 | u64::from(*byte));
    let mut config = EndpointConfig::new(Arc::new(reset_key));
    config.cid_generator(move || Box::new(HashedConnectionIdGenerator::from_key(id_key)));
    config
}

fn bad_certificate(error: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Identity, format!("the certificate is not valid, or does not go with the key: {error}"))
}
