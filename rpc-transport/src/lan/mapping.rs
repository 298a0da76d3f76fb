//! Keeps a server's port open on the home router.

use std::{net::SocketAddr, time::Duration};

use farcall_core::{Error, ErrorKind, Result, Server};

use super::{
    endpoint::ServerEndpoint,
    router::Router,
    worker::{Shared, Worker},
};
use crate::{Invite, address::Address};

const ACTION: &str = "open a port on the router";
/// The lease is short. So the mapping of a crashed game expires soon, and a restarted router gets the mapping again
/// soon.
const LEASE_SECONDS: u32 = 600;
const RETRY_AFTER: Duration = Duration::from_secs(30);

/// The public invite, or the reason why there is none. It is `None` until the first attempt has finished.
type Outcome = Option<Result<String, String>>;

/// Asks the home router, by UPnP, to forward a server's UDP port, so that players on the internet can join.
///
/// A background thread renews the mapping's lease. Dropping the `PortMapping` removes the mapping, and blocks for up to
/// 2 s to do so.
#[derive(Debug)]
#[must_use = "dropping it removes the mapping"]
pub struct PortMapping(Worker<Outcome>);

impl PortMapping {
    /// Starts to search for the router, without blocking. It fails if the server listens on loopback, listens on IPv6
    /// only, or has no socket.
    pub fn start(server: &Server) -> Result<Self> {
        Self::spawn(server, None, LEASE_SECONDS)
    }

    /// For tests: searches for the router at one address, instead of on the whole network.
    #[doc(hidden)]
    pub fn start_at(server: &Server, gateway: SocketAddr, lease_seconds: u32) -> Result<Self> {
        Self::spawn(server, Some(gateway), lease_seconds)
    }

    /// Returns the invite for players on the internet, or an error that tells the player what to do. It returns `None`
    /// until the router has answered, or until 5 s have passed with no router found. It does not block.
    ///
    /// The result can change later, because a failed attempt is repeated every 30 s, and a router may get a new
    /// address.
    pub fn invite(&self) -> Option<Result<String>> {
        let outcome = self.0.with(|outcome| outcome.clone())?;
        Some(outcome.map_err(|why| Error::new(ErrorKind::Io, format!("cannot {ACTION}: {why}"))))
    }

    fn spawn(server: &Server, search_at: Option<SocketAddr>, lease_seconds: u32) -> Result<Self> {
        let endpoint = ServerEndpoint::of(server, ACTION)?;
        if endpoint.bound.is_ipv6() && !endpoint.bound.ip().is_unspecified() {
            let why = "the server listens on IPv6 only, and routers map IPv4; bind it to `0.0.0.0` or `[::]`";
            return Err(Error::new(ErrorKind::Invalid, format!("cannot {ACTION}: {why}")));
        }
        Worker::spawn("farcall-port-mapping", None, move |shared| {
            maintain_mapping(shared, endpoint, search_at, lease_seconds)
        })
        .map(Self)
    }
}

fn maintain_mapping(
    shared: &Shared<Outcome>,
    endpoint: ServerEndpoint,
    search_at: Option<SocketAddr>,
    lease_seconds: u32,
) {
    let renew_after = Duration::from_secs(lease_seconds.max(1).into()) / 3;
    let mut known: Option<Router> = None;
    loop {
        let outcome = match known.as_mut().map(Router::map) {
            Some(Ok(public)) => Ok(public),
            // A router that restarted may answer at another port, so search again before giving up.
            _ => match Router::find(endpoint.bound, search_at, lease_seconds) {
                Ok(_) if !shared.require_clean_up() => break,
                Ok(mut router) => {
                    if let Some(earlier) = known.take() {
                        router.take_over_from(earlier);
                    }
                    known.insert(router).map()
                }
                Err(why) => Err(why),
            },
        };
        let pause = if outcome.is_ok() { renew_after } else { RETRY_AFTER.min(renew_after) };
        let invite = |public| Invite::new(Address::Ip(public), Some(endpoint.fingerprint));
        shared.with(|shown| *shown = Some(outcome.map(|public| invite(public).to_string())));
        if !shared.sleep(pause) {
            break;
        }
    }
    if let Some(router) = known {
        router.unmap();
    }
}
