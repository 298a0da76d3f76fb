//! The types that can be used as a server's address.

use std::{
    borrow::Cow,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV4, SocketAddrV6},
};

/// A server's address: an invite or a `host:port` in any string type, a socket address, or a pair of host and port. The
/// trait is sealed, so you cannot implement it for your own types.
///
/// Stray spaces, quotes, line ends and upper case in pasted text are ignored.
pub trait Address: AsText {}

impl<T: AsText + ?Sized> Address for T {}

pub trait AsText {
    fn as_text(&self) -> String;
}

impl<T: AsText + ?Sized> AsText for &T {
    fn as_text(&self) -> String {
        T::as_text(self)
    }
}

macro_rules! addresses {
    ($($($kind:ty),+ => $convert:expr;)*) => {$($(
        impl AsText for $kind {
            fn as_text(&self) -> String {
                let convert: fn(&Self) -> String = $convert;
                convert(self)
            }
        }
    )+)*};
}

addresses! {
    str, String, Box<str>, Cow<'_, str>, SocketAddr, SocketAddrV4, SocketAddrV6 => |text| text.to_string();
    (IpAddr, u16), (Ipv4Addr, u16), (Ipv6Addr, u16), ([u8; 4], u16) => |&pair| SocketAddr::from(pair).to_string();
    (&str, u16), (String, u16) => |(host, port)| match host.trim().parse::<IpAddr>() {
        Ok(ip) => SocketAddr::new(ip, *port).to_string(),
        Err(_) => format!("{}:{port}", host.trim()),
    };
}
