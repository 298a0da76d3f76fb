//! Finds the addresses at which this machine can be reached, and ranks them for an invite. It sends no packets.

use std::net::{IpAddr, Ipv4Addr};

/// How the names of interfaces begin that lead only to containers, virtual machines or a private overlay network.
const VIRTUAL_INTERFACES: [&str; 18] = [
    "docker",
    "podman",
    "cni",
    "cali",
    "cilium",
    "flannel",
    "kube-",
    "lxcbr",
    "lxdbr",
    "incusbr",
    "veth",
    "vEthernet",
    "virbr",
    "vmnet",
    "vboxnet",
    "ham0",
    "Hamachi",
    "Radmin",
];

/// Who can reach an address. The best kind for an invite comes first.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Reach {
    Public,
    /// The local network can reach it.
    Private,
    /// It belongs to a provider's NAT, to a tunnel, or to another reserved range.
    Reserved,
}

/// Returns the addresses at which a socket that is bound to `bound` listens. The best address for an invite comes
/// first.
pub(super) fn own_addresses(bound: IpAddr) -> Vec<IpAddr> {
    if !bound.is_unspecified() {
        return vec![bound];
    }
    let mut interfaces = if_addrs::get_if_addrs().unwrap_or_default();
    interfaces.retain(|it| (bound.is_ipv6() || it.ip().is_ipv4()) && !it.is_link_local());
    // IPv4 wins a tie, because not every player has IPv6.
    interfaces.sort_by_key(|it| {
        (it.is_loopback(), !it.is_oper_up(), is_virtual(&it.name), reach(it.ip()), it.ip().is_ipv6())
    });
    interfaces.iter().map(if_addrs::Interface::ip).chain([Ipv4Addr::LOCALHOST.into()]).collect()
}

fn is_virtual(interface: &str) -> bool {
    // Docker names a bridge after its network's id. A bridge such as `br-wan` may hold the machine's real address.
    let is_docker_bridge =
        interface.strip_prefix("br-").is_some_and(|id| id.len() > 3 && id.chars().all(|c| c.is_ascii_hexdigit()));
    is_docker_bridge || VIRTUAL_INTERFACES.iter().any(|start| interface.starts_with(start))
}

// The standard library's `is_global` is not stable yet.
fn reach(ip: IpAddr) -> Reach {
    match ip {
        IpAddr::V4(ip) if ip.is_private() => Reach::Private,
        IpAddr::V4(ip) => match ip.octets() {
            // This is carrier-grade NAT.
            [100, 64..=127, ..] => Reach::Reserved,
            // NAT64 translators and proxy tunnels take their addresses from these ranges.
            [192, 0, 0, _] | [198, 18 | 19, ..] => Reach::Reserved,
            [0 | 127 | 224.., ..] | [169, 254, ..] => Reach::Reserved,
            _ => Reach::Public,
        },
        IpAddr::V6(ip) if ip.is_unique_local() => Reach::Private,
        IpAddr::V6(ip) => match ip.segments() {
            // These are the tunnels Teredo and 6to4.
            [0x2001, 0, ..] | [0x2002, ..] => Reach::Reserved,
            [0x2000..=0x3fff, ..] => Reach::Public,
            _ => Reach::Reserved,
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_address_that_the_internet_routes_is_public() {
        for (expected, addresses) in [
            (Reach::Public, "203.0.113.7 100.63.255.255 100.128.0.1 172.32.0.1 2001:db8::1"),
            (Reach::Private, "10.0.0.1 172.31.0.1 192.168.1.1 fd00::1"),
            (Reach::Reserved, "100.64.0.1 100.127.255.1 169.254.0.1 192.0.0.4 198.19.0.1 240.0.0.1"),
            (Reach::Reserved, "fe80::1 fec0::1 2001:0:1::1 2002:a00:1::1 64:ff9b::1"),
        ] {
            for address in addresses.split(' ') {
                assert_eq!(reach(address.parse().unwrap()), expected, "{address}");
            }
        }
    }
}
