//! Finds the servers of a game on the local network.

use std::time::Duration;

use farcall_core::{Result, Status};
use mdns_sd::{ResolvedService, ScopedIp, ServiceEvent};

use super::{
    daemon::{Daemon, SERVICE, failed},
    listing::{Listing, reachable},
    record,
    worker::Worker,
};

/// How often the thread checks whether its [`Browser`] has been dropped.
const STOP_CHECK_INTERVAL: Duration = Duration::from_millis(250);

/// Lists the servers that an [`Announcer`](super::Announcer) announces, without connecting to them.
#[derive(Debug)]
#[must_use = "dropping it ends the search"]
pub struct Browser(Worker<Listing>);

impl Browser {
    /// Starts to search, without blocking, for servers of any version of `game`. That is the name that a server passes
    /// to `ServerOptions::game`. A server that sets no game has the game `""`.
    pub fn start(game: &str) -> Result<Self> {
        let daemon = Daemon::start()?;
        let game = record::escape_and_truncate(game);
        let events = daemon.browse(SERVICE).map_err(failed)?;
        let worker = Worker::spawn("farcall-browser", Listing::default(), move |shared| {
            let _daemon = daemon;
            while shared.sleep(Duration::ZERO) && !events.is_disconnected() {
                let (instance, status) = match events.recv_timeout(STOP_CHECK_INTERVAL) {
                    Ok(ServiceEvent::ServiceResolved(service)) => {
                        let status = status_of(&service).filter(|status| status.game == game);
                        (service.fullname, status)
                    }
                    Ok(ServiceEvent::ServiceRemoved(_, instance)) => (instance, None),
                    _ => continue,
                };
                shared.with(|listing| listing.set(&instance, status));
            }
        })?;
        Ok(Self(worker))
    }

    /// Returns up to 256 servers that are announced at present, sorted by name. It does not block.
    ///
    /// Anyone on the network can announce anything, so do not trust the values. Control characters in the texts are
    /// escaped, and each invite has an address on one of this machine's own networks.
    pub fn servers(&self) -> Vec<Status> {
        self.0.with(|listing| listing.by_name())
    }
}

fn status_of(service: &ResolvedService) -> Option<Status> {
    let own: Vec<_> = if_addrs::get_if_addrs().ok()?.into_iter().map(|interface| interface.addr).collect();
    let ip = reachable(service.addresses.iter().map(ScopedIp::to_ip_addr), &own)?;
    record::read(|key| service.get_property_val(key).flatten(), (ip, service.port).into())
}
