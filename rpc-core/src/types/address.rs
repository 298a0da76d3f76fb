//! Which network addresses count as one client.

use std::net::{IpAddr, Ipv6Addr};

/// Returns the group that bans and connection limits treat as one address: an IPv4 address, or an IPv6 /64.
///
/// A home connection usually gets a whole /64, so a single IPv6 address is trivial to change.
pub fn address_group(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(v6) => Ipv6Addr::from_bits(v6.to_bits() >> 64 << 64).into(),
        v4 => v4,
    }
}
