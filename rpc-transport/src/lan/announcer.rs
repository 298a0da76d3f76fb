//! Makes a server known on the local network.

use std::{net::IpAddr, time::Duration};

use farcall_core::{Result, Server, Status};
use mdns_sd::{IfKind, ServiceInfo};

use super::{
    daemon::{Daemon, SERVICE, failed},
    endpoint::ServerEndpoint,
    record,
    worker::Worker,
};

/// mDNS allows one multicast of a record a second.
const UPDATE_INTERVAL: Duration = Duration::from_secs(1);
/// How long a server that crashed stays listed.
const TTL_SECONDS: u32 = 15;

/// Announces a server to every [`Browser`](super::Browser) on the local network, by mDNS.
///
/// Dropping it withdraws the entry.
#[derive(Debug)]
#[must_use = "dropping it withdraws the entry"]
pub struct Announcer(Worker<Status>);

impl Announcer {
    /// Starts to announce, without blocking. It fails if the server is on loopback or has no socket.
    pub fn start(server: &Server) -> Result<Self> {
        let endpoint = ServerEndpoint::of(server, "announce the server")?;
        let mut entry = Entry { daemon: Daemon::start()?, endpoint, label: random_label(), serial: 0 };
        if endpoint.bound.is_ipv4() {
            entry.daemon.disable_interface(IfKind::IPv6).map_err(failed)?;
        }
        let mut sent = server.status();
        entry.publish(&sent)?;
        let worker = Worker::spawn("farcall-announcer", sent.clone(), move |shared| {
            while shared.require_clean_up() && shared.sleep(UPDATE_INTERVAL) {
                let status = shared.with(|status| status.clone());
                if status != sent {
                    match entry.publish(&status) {
                        Ok(()) => sent = status,
                        Err(error) => tracing::warn!(%error),
                    }
                }
            }
        })?;
        Ok(Self(worker))
    }

    /// Keeps the entry current: call it each frame, or after a change, with the server that it was started with.
    ///
    /// The newest status goes out within a second, and only if it differs.
    pub fn update(&mut self, server: &Server) {
        let status = server.status();
        self.0.with(|newest| *newest = status);
    }
}

struct Entry {
    daemon: Daemon,
    endpoint: ServerEndpoint,
    label: String,
    serial: u64,
}

impl Entry {
    fn publish(&mut self, status: &Status) -> Result<()> {
        self.serial += 1;
        let (bound, host) = (self.endpoint.bound, format!("{}.local.", self.label));
        let record = record::write(status, self.endpoint.fingerprint, self.serial);
        let ips: Vec<IpAddr> = Some(bound.ip()).filter(|ip| !ip.is_unspecified()).into_iter().collect();
        let mut info =
            ServiceInfo::new(SERVICE, &self.label, &host, &ips[..], bound.port(), &record[..]).map_err(failed)?;
        if ips.is_empty() {
            info = info.enable_addr_auto();
        }
        info.set_requires_probe(false);
        info.set_host_ttl(TTL_SECONDS).map_err(failed)?;
        info.set_other_ttl(TTL_SECONDS).map_err(failed)?;
        self.daemon.register(info).map_err(failed)
    }
}

/// The server's name is no part of it, so any name fits and two servers may share one.
/// The game may have seeded `fastrand`, which would give every host the same label.
fn random_label() -> String {
    use std::hash::{BuildHasher, RandomState};
    format!("farcall-{:016x}", RandomState::new().hash_one(()))
}
