//! A guest's side: it asks the matchmaker for its host, and dials each way that may lead there. The first to answer wins.

use std::{
    net::SocketAddr,
    sync::{Arc, Mutex},
    time::Duration,
};

use farcall_core::{
    Limits,
    internal::link::{CloseCause, lock},
};
use quinn::{Connection, Endpoint};
use tokio::{
    task::JoinSet,
    time::{Instant, sleep_until, timeout_at},
};

use super::messages::{self, Found, Request, Wanted};
use crate::{
    DialConfig, Invite, address::Address, fingerprint::Fingerprint, quic::connector::Connector, trust::policy::Policy,
};

/// The direct path's head start. It covers one lost packet, because a connection cannot change its path later.
const RELAY_DELAY: Duration = Duration::from_millis(400);
/// A path that is open answers within this time.
const PATH_TIMEOUT: Duration = Duration::from_secs(5);

pub(in crate::quic) struct Guest {
    endpoint: Endpoint,
    matchmaker: Arc<Connector>,
    limits: Limits,
    known: Mutex<Known>,
}

#[derive(Clone)]
struct Known {
    wanted: Wanted,
    /// A code has no key. Its first look-up gives one, which then holds for every resume.
    key: Option<Fingerprint>,
    /// The path of the last connection. It lets a guest resume while the matchmaker is down.
    last_path: Option<Path>,
}

#[derive(Clone, Copy, PartialEq)]
struct Path {
    address: SocketAddr,
    is_relayed: bool,
}

/// What one of the tasks of a dial has found out.
enum Step {
    /// The matchmaker has named the host. Its next answer on this connection is about the relay.
    Found(Connection, Found),
    Relay(SocketAddr),
    NoRelay(String),
    Connected(Connection, Path),
    Failed(CloseCause),
}

impl Guest {
    /// `invite` is the matchmaker's if `config` has a code, and otherwise a host's that leads through a matchmaker.
    pub(in crate::quic) fn new(endpoint: Endpoint, invite: &Invite, config: &DialConfig) -> farcall_core::Result<Self> {
        let (wanted, key, matchmaker) = match (invite.via, config.code) {
            (Some(via), _) => (Wanted::Id(via.host_id), invite.fingerprint, via.matchmaker),
            (None, code) => {
                (Wanted::Code(code.map(|it| it.to_string()).unwrap_or_default()), None, invite.pinned_key())
            }
        };
        let matchmaker = Invite::new(invite.address.clone(), matchmaker);
        let policy = Policy::choose(&matchmaker, config.known_servers.as_deref(), config.extra_roots.as_deref())?;
        Ok(Self {
            matchmaker: Connector::to_matchmaker(endpoint.clone(), matchmaker.address, policy, &config.limits),
            endpoint,
            limits: config.limits.clone(),
            known: Mutex::new(Known { wanted, key, last_path: None }),
        })
    }

    pub(in crate::quic) fn last_address(&self) -> Option<SocketAddr> {
        lock(&self.known).last_path.map(|path| path.address)
    }

    /// Returns the connection, and whether it is relayed.
    pub(in crate::quic) async fn connect(&self) -> Result<(Connection, bool), CloseCause> {
        let Known { wanted, mut key, last_path } = lock(&self.known).clone();
        let mut deadline = Instant::now() + self.limits.connect_timeout + Duration::from_millis(100);
        let mut steps = JoinSet::new();
        steps.spawn(look_up(self.matchmaker.clone(), wanted));
        let mut paths = Vec::new();
        let mut dial = |steps: &mut JoinSet<Step>, path: Path, key: Option<Fingerprint>, start: Instant| {
            if let Some(key) = key.filter(|_| !paths.contains(&path)) {
                paths.push(path);
                steps.spawn(self.dial(path, key, start));
            }
        };
        if let Some(path) = last_path {
            dial(&mut steps, path, key, Instant::now());
        }

        let (mut found_at, mut relay_problem, mut failure) = (None, None, None);
        while let Ok(Some(Ok(step))) = timeout_at(deadline, steps.join_next()).await {
            match step {
                Step::Found(connection, Found { id, fingerprint, public, local }) => {
                    let now = *found_at.insert(Instant::now());
                    deadline = deadline.min(now + PATH_TIMEOUT);
                    key = key.or(Some(Fingerprint(fingerprint)));
                    let mut known = lock(&self.known);
                    (known.wanted, known.key) = (Wanted::Id(id), key);
                    for address in local.into_iter().chain([public]) {
                        dial(&mut steps, Path { address, is_relayed: false }, key, now);
                    }
                    steps.spawn(async move {
                        messages::receive_answer(&connection).await.map_or_else(Step::NoRelay, Step::Relay)
                    });
                }
                Step::Relay(address) => {
                    let start = found_at.map_or_else(Instant::now, |time| time + RELAY_DELAY);
                    dial(&mut steps, Path { address, is_relayed: true }, key, start);
                    relay_problem = Some(format!("the relay at {address} did not answer"));
                }
                Step::NoRelay(why) => relay_problem = Some(why),
                Step::Connected(connection, path) => {
                    lock(&self.known).last_path = Some(path);
                    return Ok((connection, path.is_relayed));
                }
                // The last path may lead nowhere now, but the next dial can try it again.
                Step::Failed(cause) if found_at.is_none() => {
                    deadline = deadline.min(Instant::now() + Duration::from_secs(1));
                    failure = Some(cause);
                }
                Step::Failed(cause) => failure = Some(cause),
            }
        }
        Err(failure.unwrap_or_else(|| CloseCause::Unreachable(explain(found_at.is_some(), relay_problem))))
    }

    fn dial(&self, path: Path, key: Fingerprint, start: Instant) -> impl Future<Output = Step> + use<> {
        let host = Connector::new(self.endpoint.clone(), Address::Ip(path.address), Policy::Pinned(key), &self.limits);
        async move {
            sleep_until(start).await;
            match Arc::new(host).connect_once(path.address).await {
                Ok(connection) => Step::Connected(connection, path),
                Err(cause) => Step::Failed(cause),
            }
        }
    }
}

async fn look_up(matchmaker: Arc<Connector>, wanted: Wanted) -> Step {
    let connection = match matchmaker.connect().await {
        Ok(connection) => connection,
        // A matchmaker with another key says nothing about the host, so a resume may go on.
        Err(CloseCause::Rejected(why)) => return Step::Failed(CloseCause::Unreachable(why)),
        Err(cause) => return Step::Failed(cause),
    };
    let answer = async {
        messages::send(&connection, &Request::Find(wanted)).await?;
        messages::receive_answer(&connection).await
    };
    match answer.await {
        Ok(found) => Step::Found(connection, found),
        Err(why) => Step::Failed(CloseCause::Unreachable(why)),
    }
}

fn explain(is_host_found: bool, relay_problem: Option<String>) -> String {
    if !is_host_found {
        return "the matchmaker did not answer in time; try again".into();
    }
    format!(
        "the host is there, but cannot be reached. The two routers allow no direct connection, as a symmetric NAT or a \
         firewall does, and {}. Ask the game's operator for a working relay, or try another network or another host",
        relay_problem.as_deref().unwrap_or("the relay was not ready in time")
    )
}
