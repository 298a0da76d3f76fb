//! Which network addresses count as one player.

use std::net::{IpAddr, Ipv6Addr};

/// Returns the address by which listings and wrong guesses are counted. For IPv6 that is the /64, because one household
/// usually has all of it.
pub(crate) fn address_group(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    }
}
