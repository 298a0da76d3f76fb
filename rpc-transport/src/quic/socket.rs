//! Opens UDP sockets.

use std::{
    io,
    net::{SocketAddr, UdpSocket},
    sync::Arc,
};

use quinn::{AsyncUdpSocket, Endpoint, EndpointConfig, Runtime, ServerConfig, TokioRuntime};
use socket2::{Domain, Protocol, Socket, Type};

use super::{batch_limit::BatchLimitedSocket, driver::Driver, limiter::ConnectionLimiter};
use crate::BadNetwork;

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

/// Hands a socket to the driver's runtime.
pub(super) fn register(driver: &Driver, socket: UdpSocket) -> io::Result<Arc<dyn AsyncUdpSocket>> {
    let _inside = driver.handle.enter();
    TokioRuntime.wrap_udp_socket(socket)
}

pub(super) fn endpoint(
    driver: &Driver,
    mut socket: Arc<dyn AsyncUdpSocket>,
    config: EndpointConfig,
    server: Option<(ServerConfig, Arc<ConnectionLimiter>)>,
    conditions: Option<&BadNetwork>,
) -> io::Result<Endpoint> {
    let _inside = driver.handle.enter();
    if let Some(network) = conditions {
        socket = network.wrap(socket);
    }
    let (server, limiter) = server.unzip();
    if let Some(limiter) = limiter {
        socket = Arc::new(BatchLimitedSocket { inner: socket, limiter });
    }
    Endpoint::new_with_abstract_socket(config, server, socket, Arc::new(TokioRuntime))
}
