//! Announces a server on the local network.

use std::{net::IpAddr, time::Duration};

use farcall_core::{Result, Server, Status};
use mdns_sd::{IfKind, ServiceInfo};

use super::{
    daemon::{Daemon, SERVICE, failed},
    endpoint::ServerEndpoint,
    record,
    worker::Worker,
};
use crate::Invite;

/// mDNS allows a record to be multicast at most once a second.
const UPDATE_INTERVAL: Duration = Duration::from_secs(1);
/// How long a server that crashed stays listed.
const TTL_SECONDS: u32 = 15;

/// Announces a server to every [`Browser`](super::Browser) on the local network, by mDNS.
///
/// Dropping the announcer removes the server from the browsers' lists.
#[derive(Debug)]
#[must_use = "dropping it withdraws the entry"]
pub struct Announcer(Worker<Status>);

impl Announcer {
    /// Starts to announce the server, without blocking. It fails if the server listens on loopback or has no socket.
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

    /// Updates the announced status. Call it each frame, or after a change, with the server that you passed to
    /// [`start`](Self::start).
    ///
    /// If the status has changed, the newest one is sent within a second.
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
        let bound = self.endpoint.bound;
        let host = format!("{}.local.", self.label);
        // The key changes if the server's certificate is renewed.
        let fingerprint = status.invite.parse::<Invite>().ok().and_then(|invite| invite.fingerprint);
        let record = record::write(status, fingerprint.unwrap_or(self.endpoint.fingerprint), self.serial);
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

/// Returns a random mDNS instance name. It does not contain the server's name, so a server may have any name, and two
/// servers may have the same one.
///
/// This does not use `fastrand`, because a game that seeds `fastrand` would give every host the same label.
fn random_label() -> String {
    use std::hash::{BuildHasher, RandomState};
    format!("farcall-{:016x}", RandomState::new().hash_one(()))
}
