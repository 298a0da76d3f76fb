//! Talks to a home router by UPnP IGD. Every call blocks, and every error message tells the player what to do.

use std::{
    fmt,
    net::{IpAddr, Ipv4Addr, SocketAddr, UdpSocket},
    time::Duration,
};

use farcall_core::Escaped;
use igd_next::{AddPortError, Gateway, PortMappingProtocol::UDP, SearchOptions, search_gateway};

const SEARCH_TIME: Duration = Duration::from_secs(5);
const PERMANENT: u32 = 0;
const MAX_ATTEMPTS: usize = 12;

pub(super) struct Router {
    gateway: Gateway,
    /// The server's address on the local network, to which the router forwards.
    inside: SocketAddr,
    lease_seconds: u32,
    /// The external port that the router last granted.
    mapped: Option<u16>,
}

impl Router {
    /// Searches for a router on the whole network, or only at `search_at` if that is set.
    pub(super) fn find(bound: SocketAddr, search_at: Option<SocketAddr>, lease_seconds: u32) -> Result<Self, String> {
        let absent = || {
            format!(
                "no router answered; turn on UPnP in the router's settings, or forward UDP port {} to this machine by hand",
                bound.port()
            )
        };
        let own_ip = if bound.is_ipv4() { bound.ip() } else { Ipv4Addr::UNSPECIFIED.into() };
        let mut options = SearchOptions::default();
        options.bind_addr = (own_ip, 0).into();
        if let Some(address) = search_at {
            options.broadcast_address = address;
            // A router on loopback is accepted only if the search was sent to its address.
            options.allowed_gateway_ips = vec![address.ip()];
        }
        options.timeout = Some(SEARCH_TIME);
        let gateway = search_gateway(options).map_err(|_| absent())?;
        // Connecting a UDP socket sends nothing. It only selects the interface that leads to the router.
        let facing = UdpSocket::bind((own_ip, 0))
            .and_then(|socket| socket.connect(gateway.addr).and_then(|()| socket.local_addr()))
            .map_err(|_| absent())?;
        Ok(Self { gateway, inside: (facing.ip(), bound.port()).into(), lease_seconds, mapped: None })
    }

    /// Keeps the external port of an earlier search if this is the same router, so that invites stay valid. Otherwise
    /// it removes the earlier mapping.
    pub(super) fn take_over_from(&mut self, earlier: Self) {
        if (earlier.gateway.addr.ip(), earlier.inside) == (self.gateway.addr.ip(), self.inside) {
            self.mapped = earlier.mapped;
        } else {
            earlier.unmap();
        }
    }

    /// Creates or renews the mapping, and returns the public address.
    pub(super) fn map(&mut self) -> Result<SocketAddr, String> {
        let ip = self.gateway.get_external_ip().map_err(|error| self.refused(error))?;
        check_public(ip)?;
        let mut port = self.mapped.unwrap_or(self.inside.port());
        for _ in 0..MAX_ATTEMPTS {
            match self.gateway.add_port(UDP, port, self.inside, self.lease_seconds, "farcall") {
                Ok(()) => {
                    self.mapped = Some(port);
                    return Ok((ip, port).into());
                }
                Err(AddPortError::OnlyPermanentLeasesSupported) if self.lease_seconds != PERMANENT => {
                    self.lease_seconds = PERMANENT;
                }
                Err(AddPortError::PortInUse) => {
                    // The port belongs to another machine, so `unmap` must not remove its mapping.
                    self.mapped = None;
                    port = fastrand::u16(49_152..);
                }
                Err(AddPortError::SamePortValuesRequired) => break,
                Err(error) => return Err(self.refused(error)),
            }
        }
        Err(format!(
            "the router has given UDP port {} to another machine, and grants no other; start the server on another port",
            self.inside.port()
        ))
    }

    pub(super) fn unmap(self) {
        if let Some(Err(error)) = self.mapped.map(|port| self.gateway.remove_port(UDP, port)) {
            tracing::warn!(error = quote(error), "the router did not remove the port mapping");
        }
    }

    fn refused(&self, cause: impl fmt::Display) -> String {
        format!(
            "the router refused ({}); allow UPnP for this machine in the router's settings, or forward UDP port {} to {} by hand",
            quote(cause),
            self.inside.port(),
            self.inside.ip()
        )
    }
}

/// Escapes and shortens an error, which may contain text of any length from the router.
fn quote(cause: impl fmt::Display) -> String {
    Escaped(cause.to_string().trim_end_matches('.')).to_string().chars().take(200).collect()
}

fn check_public(ip: IpAddr) -> Result<(), String> {
    match ip {
        IpAddr::V4(ip) if matches!(ip.octets(), [100, 64..128, ..] | [192, 0, 0, _]) => Err(format!(
            "the router's own address, {ip}, is behind the provider's NAT (CGNAT); ask the provider for a public IPv4 \
             address, or let another player host"
        )),
        IpAddr::V4(ip) if ip.is_private() => Err(format!(
            "the router's own address, {ip}, is private, so another router stands before it (double NAT); put that one \
             in bridge mode, forward the port on both by hand, or let another player host"
        )),
        IpAddr::V4(ip) if !matches!(ip.octets(), [0 | 127 | 224.., ..] | [169, 254, ..]) => Ok(()),
        _ => Err(format!("the router has no public IPv4 address (it gave {ip}); check its connection to the internet")),
    }
}
