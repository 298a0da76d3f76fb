//! Opens UDP sockets, and finds the addresses at which they can be reached.

use std::{
    io,
    net::{IpAddr, Ipv4Addr, SocketAddr, UdpSocket},
    sync::Arc,
};

use quinn::{Endpoint, EndpointConfig, Runtime, ServerConfig, TokioRuntime};
use socket2::{Domain, Protocol, Socket, Type};

use super::{bad_network::BadNetwork, batch_limit::BatchLimitedSocket, driver::Driver, limiter::ConnectionLimiter};

pub(super) fn bind(address: SocketAddr, buffer_bytes: usize) -> io::Result<UdpSocket> {
    let socket = Socket::new(Domain::for_address(address), Type::DGRAM, Some(Protocol::UDP))?;
    if address.is_ipv6() {
        // Not every system accepts IPv4 on an IPv6 socket by default. A few cannot at all, so an error is ignored.
        let _ = socket.set_only_v6(false);
    }
    // Some systems refuse a buffer size above their limit instead of reducing it, so smaller sizes are tried too.
    for set in [Socket::set_recv_buffer_size, Socket::set_send_buffer_size] {
        let _ = (0..4).any(|halvings| set(&socket, buffer_bytes >> halvings).is_ok());
    }
    socket.bind(&address.into())?;
    Ok(socket.into())
}

pub(super) fn endpoint(
    driver: &Driver,
    socket: UdpSocket,
    config: EndpointConfig,
    server: Option<(ServerConfig, Arc<ConnectionLimiter>)>,
    conditions: Option<&BadNetwork>,
) -> io::Result<Endpoint> {
    let _inside = driver.handle.enter();
    let mut socket = TokioRuntime.wrap_udp_socket(socket)?;
    if let Some(network) = conditions {
        socket = network.wrap(socket);
    }
    let (server, limiter) = server.unzip();
    if let Some(limiter) = limiter {
        socket = Arc::new(BatchLimitedSocket { inner: socket, limiter });
    }
    Endpoint::new_with_abstract_socket(config, server, socket, Arc::new(TokioRuntime))
}

/// Returns the addresses at which a socket that is bound to `bound` listens. The best address for an invite comes
/// first. This sends no packets.
pub(super) fn own_addresses(bound: IpAddr) -> Vec<IpAddr> {
    if !bound.is_unspecified() {
        return vec![bound];
    }
    let mut interfaces = if_addrs::get_if_addrs().unwrap_or_default();
    interfaces.retain(|it| (bound.is_ipv6() || it.ip().is_ipv4()) && !it.is_link_local());
    interfaces.sort_by_key(|it| {
        let is_virtual =
            ["docker", "br-", "veth", "virbr", "vEthernet", "vmnet"].iter().any(|name| it.name.starts_with(name));
        let is_private = matches!(it.ip(), IpAddr::V4(ip) if ip.is_private());
        (it.is_loopback(), !it.is_oper_up(), is_virtual, !is_private, it.ip().is_ipv6())
    });
    interfaces.iter().map(if_addrs::Interface::ip).chain([Ipv4Addr::LOCALHOST.into()]).collect()
}
