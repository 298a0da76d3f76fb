//! The list of servers that a browser has found.

use std::{collections::BTreeMap, net::IpAddr};

use farcall_core::Status;
use if_addrs::IfAddr;

const MAX_SERVERS: usize = 256;

/// The servers, by mDNS instance name. When the list is full, new servers are ignored.
#[derive(Debug, Default)]
pub(super) struct Listing(BTreeMap<String, Status>);

impl Listing {
    pub(super) fn set(&mut self, instance: &str, status: Option<Status>) {
        let instance = instance.to_ascii_lowercase();
        self.0.remove(&instance);
        if let Some(status) = status.filter(|_| self.0.len() < MAX_SERVERS) {
            self.0.insert(instance, status);
        }
    }

    pub(super) fn by_name(&self) -> Vec<Status> {
        let mut servers: Vec<_> = self.0.values().cloned().collect();
        servers.sort_by(|a, b| a.name.cmp(&b.name));
        servers
    }
}

/// Returns the best of the announced addresses that are on one of this machine's own networks. Any other address is
/// either unreachable, or an attempt to send players to another machine.
pub(super) fn reachable(announced: impl Iterator<Item = IpAddr>, own: &[IfAddr]) -> Option<IpAddr> {
    let is_on = |network: &IfAddr, ip: IpAddr| match (network, ip) {
        (IfAddr::V4(network), IpAddr::V4(ip)) => network.ip & network.netmask == ip & network.netmask,
        // A link-local address cannot be used without knowing its interface.
        (IfAddr::V6(network), IpAddr::V6(ip)) => {
            !ip.is_unicast_link_local() && network.ip & network.netmask == ip & network.netmask
        }
        _ => false,
    };
    announced
        .filter(|&ip| !ip.is_loopback() && own.iter().any(|network| is_on(network, ip)))
        // This machine's own addresses come last, because two machines may have the same address on a virtual bridge.
        .min_by_key(|&ip| (own.iter().any(|network| network.ip() == ip), ip))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_listing_takes_updates_but_no_newcomers() {
        let mut listing = Listing::default();
        let mut busy = Status::default();
        busy.players = 1;
        for n in 0..1_000 {
            listing.set(&n.to_string(), Some(Status::default()));
        }
        listing.set("0", Some(busy.clone()));
        assert_eq!(listing.by_name().len(), MAX_SERVERS);
        assert!(listing.by_name().contains(&busy));
    }

    #[test]
    fn only_an_address_on_an_own_network_is_taken() {
        let own = [[127, 0, 0, 1], [172, 17, 0, 1], [192, 168, 1, 2]].map(|ip| {
            let netmask = [255, 255, 255, 0].into();
            IfAddr::V4(if_addrs::Ifv4Addr { ip: ip.into(), netmask, prefixlen: 24, broadcast: None })
        });
        let best = |ips: &[[u8; 4]]| reachable(ips.iter().map(|&ip| ip.into()), &own);
        assert_eq!(best(&[[127, 0, 0, 1], [203, 0, 113, 7], [10, 0, 0, 1]]), None);
        assert_eq!(best(&[[172, 17, 0, 1], [192, 168, 1, 9]]), Some([192, 168, 1, 9].into()));
        assert_eq!(best(&[[192, 168, 1, 2]]), Some([192, 168, 1, 2].into()));
    }
}
