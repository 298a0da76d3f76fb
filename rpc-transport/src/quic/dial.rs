//! Starts a client.

use std::{
    io,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket},
    path::PathBuf,
    sync::Arc,
};

use farcall_core::{Error, ErrorKind, Limits, Result, link::Link};
use quinn::EndpointConfig;

use super::{
    bad_network::BadNetwork,
    connector::Connector,
    driver::Driver,
    link::{QuicLink, Role},
    shared::TaskGuard,
    socket,
};
use crate::{Invite, address::Address, trust::policy::Policy};

const SOCKET_BUFFER_BYTES: usize = 2 << 20;

/// How to [`dial`].
#[derive(Clone, Debug, Default)]
pub struct DialConfig {
    /// The bounds on connecting and on silence.
    pub limits: Limits,
    /// Opts in to trust on first use, and names the file that remembers the keys.
    pub known_servers: Option<PathBuf>,
    /// A PEM file of authorities to trust for a host name, besides the system's.
    pub extra_roots: Option<PathBuf>,
    /// Accepts any key. Nothing secret may be sent, and nothing received believed.
    pub unverified: bool,
    /// Makes the real network worse.
    pub conditions: Option<BadNetwork>,
}

/// Starts to connect to an [`Invite`] or a `host:port`, as connection 0. It does not wait for the network.
pub fn dial(target: &str, config: DialConfig) -> Result<impl Link + use<>> {
    let (invite, policy) = read_target(target, &config)?;
    start(invite.address, policy, config)
}

pub(super) fn read_target(target: &str, config: &DialConfig) -> Result<(Invite, Policy)> {
    let invite: Invite = target.parse()?;
    if invite.address.port() == 0 {
        return Err(Error::new(
            ErrorKind::Address,
            "no server has port 0; use the server's invite or its `local_addr()`",
        ));
    }
    let policy = if config.unverified {
        Policy::Anyone
    } else {
        Policy::choose(&invite, config.known_servers.as_deref(), config.extra_roots.as_deref())?
    };
    Ok((invite, policy))
}

pub(super) fn start(server: Address, policy: Policy, config: DialConfig) -> Result<QuicLink> {
    let driver = Driver::shared()?;
    let (connector, bound) = new_connector(&driver, server, policy, &config)?;
    let (guard, tasks_ended) = TaskGuard::new(config.conditions.clone());
    let shared = guard.link.clone();
    let role = Role::Client { connector, guard, config: Box::new(config) };
    let mut link = QuicLink::new(role, shared, bound, tasks_ended, driver);
    link.redial();
    Ok(link)
}

/// A dialler with a socket of its own, and that socket's address.
pub(super) fn new_connector(
    driver: &Driver,
    server: Address,
    policy: Policy,
    config: &DialConfig,
) -> Result<(Arc<Connector>, SocketAddr)> {
    let socket = bind(&server.known_targets())
        .map_err(|error| Error::new(ErrorKind::Io, format!("cannot open a socket to reach {server}: {error}")))?;
    let bound = socket.local_addr()?;
    let endpoint = socket::endpoint(driver, socket, EndpointConfig::default(), None, config.conditions.as_ref())?;
    Ok((Connector::new(endpoint, server, policy, &config.limits), bound))
}

fn bind(targets: &[SocketAddr]) -> io::Result<UdpSocket> {
    let on = |ip: IpAddr| socket::bind(SocketAddr::new(ip, 0), SOCKET_BUFFER_BYTES);
    match targets {
        // A socket on loopback makes no firewall ask the player.
        [SocketAddr::V4(only)] if only.ip().is_loopback() => on(Ipv4Addr::LOCALHOST.into()),
        [SocketAddr::V6(only)] if only.ip().is_loopback() => on(Ipv6Addr::LOCALHOST.into()),
        [SocketAddr::V4(_)] => on(Ipv4Addr::UNSPECIFIED.into()),
        [SocketAddr::V6(_)] => on(Ipv6Addr::UNSPECIFIED.into()),
        _ => on(Ipv6Addr::UNSPECIFIED.into()).or_else(|_| on(Ipv4Addr::UNSPECIFIED.into())),
    }
}
