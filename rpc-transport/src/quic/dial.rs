//! Starts a client.

use std::{
    io,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket},
    sync::Arc,
};

use farcall_core::{Error, ErrorKind, Result, internal::link::ClientLink};
use quinn::{Endpoint, EndpointConfig};

use super::{
    connector::Connector,
    driver::Driver,
    link::{QuicLink, Role},
    route::Route,
    shared::TaskGuard,
    socket,
};
use crate::{DialConfig, Invite, address::Address, trust::policy::Policy};

const SOCKET_BUFFER_BYTES: usize = 2 << 20;

/// Starts to connect to an [`Invite`] or a `host:port`, and returns without waiting for the network. The first
/// connection has the id 0.
pub fn dial(target: &str, mut config: DialConfig) -> Result<QuicLink> {
    let driver = Driver::shared()?;
    let (route, bound, _) = new_route(&driver, target, &config)?;
    // A zone's directions are ordinary invites.
    config.code = None;
    Ok(start(driver, route, bound, config))
}

pub(super) fn start(driver: Arc<Driver>, route: Route, bound: SocketAddr, config: DialConfig) -> QuicLink {
    let (guard, tasks_ended) = TaskGuard::new(config.conditions.clone(), Arc::default());
    let shared = guard.link.clone();
    let role = Role::Client { route, guard, config: Box::new(config) };
    let mut link = QuicLink::new(role, shared, bound, tasks_ended, driver);
    link.redial();
    link
}

/// Creates a route with its own socket. Also returns that socket's local address, and the invite's ticket.
pub(super) fn new_route(
    driver: &Driver,
    target: &str,
    config: &DialConfig,
) -> Result<(Route, SocketAddr, Option<u128>)> {
    #[cfg(feature = "nat")]
    let invite = if config.code.is_some() { Invite::parse_matchmaker(target) } else { Invite::parse_to_dial(target) }?;
    #[cfg(not(feature = "nat"))]
    let invite = Invite::parse_to_dial(target)?;
    if invite.via.is_some() || config.code.is_some() {
        return route_through_matchmaker(driver, &invite, config);
    }
    let policy = if config.unverified {
        Policy::Anyone
    } else {
        Policy::choose(&invite, config.known_servers.as_deref(), config.extra_roots.as_deref())?
    };
    let (endpoint, bound) = new_endpoint(driver, &invite.address, &invite.address.known_targets(), config)?;
    let connector = Connector::new(endpoint, invite.address, policy, &config.limits);
    Ok((Route::Straight(connector.into()), bound, invite.ticket))
}

#[cfg(feature = "nat")]
fn route_through_matchmaker(
    driver: &Driver,
    invite: &Invite,
    config: &DialConfig,
) -> Result<(Route, SocketAddr, Option<u128>)> {
    // The host's address is not known yet, so the socket must reach any.
    let (endpoint, bound) = new_endpoint(driver, &invite.address, &[], config)?;
    let guest = super::nat::guest::Guest::new(endpoint, invite, config)?;
    Ok((Route::ThroughMatchmaker(guest.into()), bound, invite.ticket))
}

#[cfg(not(feature = "nat"))]
fn route_through_matchmaker(_: &Driver, _: &Invite, _: &DialConfig) -> Result<(Route, SocketAddr, Option<u128>)> {
    let message =
        "this invite leads through a matchmaker, and the game was built without farcall's cargo feature `nat`";
    Err(Error::new(ErrorKind::Address, message))
}

pub(super) fn new_endpoint(
    driver: &Driver,
    server: &Address,
    targets: &[SocketAddr],
    config: &DialConfig,
) -> Result<(Endpoint, SocketAddr)> {
    let socket = bind(targets)
        .map_err(|error| Error::new(ErrorKind::Io, format!("cannot open a socket to reach {server}: {error}")))?;
    let bound = socket.local_addr()?;
    let socket = socket::register(driver, socket)?;
    Ok((socket::endpoint(driver, socket, EndpointConfig::default(), None, config.conditions.as_ref())?, bound))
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
