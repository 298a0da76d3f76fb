//! Starts a client.

use std::{
    io,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket},
    sync::Arc,
};

use farcall_core::{Error, ErrorKind, Result, internal::link::ClientLink};
use quinn::EndpointConfig;

use super::{
    connector::Connector,
    driver::Driver,
    link::{QuicLink, Role},
    shared::TaskGuard,
    socket,
};
use crate::{DialConfig, Invite, address::Address, trust::policy::Policy};

const SOCKET_BUFFER_BYTES: usize = 2 << 20;

/// Starts to connect to an [`Invite`] or a `host:port`, and returns without waiting for the network. The first
/// connection has the id 0.
pub fn dial(target: &str, config: DialConfig) -> Result<QuicLink> {
    let (invite, policy) = read_target(target, &config)?;
    start(invite.address, policy, config)
}

pub(super) fn read_target(target: &str, config: &DialConfig) -> Result<(Invite, Policy)> {
    let invite = Invite::parse_to_dial(target)?;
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
    let (guard, tasks_ended) = TaskGuard::new(config.conditions.clone(), Arc::default());
    let shared = guard.link.clone();
    let role = Role::Client { connector, guard, config: Box::new(config) };
    let mut link = QuicLink::new(role, shared, bound, tasks_ended, driver);
    link.redial();
    Ok(link)
}

/// Creates a connector with its own socket, and returns it with that socket's local address.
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
        // A socket that is bound to loopback does not make a firewall ask the player for permission.
        [SocketAddr::V4(only)] if only.ip().is_loopback() => on(Ipv4Addr::LOCALHOST.into()),
        [SocketAddr::V6(only)] if only.ip().is_loopback() => on(Ipv6Addr::LOCALHOST.into()),
        [SocketAddr::V4(_)] => on(Ipv4Addr::UNSPECIFIED.into()),
        [SocketAddr::V6(_)] => on(Ipv6Addr::UNSPECIFIED.into()),
        _ => on(Ipv6Addr::UNSPECIFIED.into()).or_else(|_| on(Ipv4Addr::UNSPECIFIED.into())),
    }
}
