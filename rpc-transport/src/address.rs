//! Parses a host and a port that a person typed or pasted.

use std::{
    fmt,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
};

use farcall_core::{Error, ErrorKind, Result};
use rustls_pki_types::DnsName;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Address {
    Ip(SocketAddr),
    Name(String, u16),
}

/// Removes what chat programs, shells and editors add to pasted text: spaces, invisible characters, quotes and final
/// punctuation. It also converts the text to lower case.
pub(crate) fn normalize(text: &str) -> String {
    let invisible = |c: char| {
        c.is_whitespace()
            || matches!(c, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}')
    };
    let quote = |c: char| matches!(c, '"' | '\'' | '`' | '<' | '>' | '«' | '»' | '\u{2018}'..='\u{201f}');
    let text = text.replace(invisible, "").to_ascii_lowercase();
    text.trim_start_matches(quote).trim_end_matches(|c| quote(c) || matches!(c, '.' | ',')).to_owned()
}

impl Address {
    /// Parses text that has been through [`normalize`]. Errors never quote the text, because a damaged invite may have
    /// its secret ticket in any position.
    pub(crate) fn parse(text: &str, default_port: Option<u16>) -> Result<Self> {
        let error = |what| Error::new(ErrorKind::Address, format!("{what}; write it like `example.com:4433`"));
        let no_port = || error("the address has no port");
        if text.is_empty() {
            return Err(error("the address is empty"));
        }
        if let Ok(address) = text.parse() {
            return Ok(Self::Ip(address));
        }
        if let Ok(ip) = text.trim_start_matches('[').trim_end_matches(']').parse::<IpAddr>() {
            return Ok(Self::Ip(SocketAddr::new(ip, default_port.ok_or_else(no_port)?)));
        }
        let (host, port) = match text.rsplit_once(':') {
            Some((_, "")) => return Err(no_port()),
            Some((host, port)) => (host, port.parse().map_err(|_| error("the port is not a number up to 65535"))?),
            None => (text, default_port.ok_or_else(no_port)?),
        };
        DnsName::try_from(host).map_err(|_| error("the host is not a name, an IPv4 address or an [IPv6] address"))?;
        Ok(Self::Name(host.to_owned(), port))
    }

    pub(crate) fn port(&self) -> u16 {
        match self {
            Self::Ip(address) => address.port(),
            Self::Name(_, port) => *port,
        }
    }

    /// Returns the socket addresses to dial that are known without a DNS look-up. A wildcard address means this
    /// machine.
    pub(crate) fn known_targets(&self) -> Vec<SocketAddr> {
        let loopbacks =
            [Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()].map(|ip| SocketAddr::new(ip, self.port()));
        match self {
            Self::Ip(address) if address.ip().is_unspecified() => {
                loopbacks[..1 + usize::from(address.is_ipv6())].into()
            }
            Self::Ip(address) => vec![canonical(*address)],
            Self::Name(name, _) if name == "localhost" => loopbacks.into(),
            Self::Name(..) => Vec::new(),
        }
    }

    /// Returns whether the address is on loopback. The name `localhost` always is: it is never looked up, so no DNS
    /// resolver can point it at another machine.
    pub(crate) fn is_loopback(&self) -> bool {
        self.known_targets().first().is_some_and(|target| target.ip().is_loopback())
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ip(address) => address.fmt(f),
            Self::Name(name, port) => write!(f, "{name}:{port}"),
        }
    }
}

/// Converts an IPv4-mapped IPv6 address to plain IPv4. A dual-stack socket reports IPv4 peers in the mapped form.
pub(crate) fn canonical(mut address: SocketAddr) -> SocketAddr {
    address.set_ip(address.ip().to_canonical());
    address
}
