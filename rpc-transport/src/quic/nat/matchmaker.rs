//! The matchmaker's side: it gives hosts their codes, and introduces guests to them. It keeps nothing on disk.

use std::{
    collections::HashMap,
    net::{IpAddr, SocketAddr, ToSocketAddrs},
    sync::{Arc, Mutex},
    time::{Duration, Instant, SystemTime},
};

use data_encoding::BASE64;
use farcall_core::{
    Error, ErrorKind, Escaped, Limits, Result,
    internal::link::{address_group, lock},
};
use quinn::Connection;
use ring::hmac;
use tokio::{
    sync::oneshot,
    time::{sleep, timeout},
};

use super::{
    CLOSE_TIME,
    messages::{self, Found, HostId, Order, Outcome, Registration, Request, TurnAccess, Wanted, host_id},
    throttle::Throttle,
};
use crate::{
    JoinCode, TurnServer,
    address::{Address, canonical, normalize},
    quic::{driver::Driver, limiter::ConnectionPermit, settings::CLOSE_NORMAL, shared::TaskGuard},
    trust::identity::Credentials,
};

const TURN_PORT: u16 = 3478;
/// A credential only has to last until the host has made its allocation. The rest allows for the relay's clock.
const CREDENTIAL_LIFETIME: Duration = Duration::from_secs(120);
const HOST_TIMEOUT: Duration = Duration::from_secs(4);
/// After a restart, the hosts have registered again within this time.
const RETURN_TIME: Duration = Duration::from_secs(20);
const ADDRESS_CHECK_INTERVAL: Duration = Duration::from_secs(2);

pub(in crate::quic) struct Rendezvous {
    code_key: hmac::Key,
    /// The relay's address, and the key for its credentials.
    turn: Option<(SocketAddr, hmac::Key)>,
    request_timeout: Duration,
    started: Instant,
    state: Mutex<State>,
}

struct State {
    hosts: HashMap<HostId, Arc<Host>>,
    codes: HashMap<JoinCode, HostId>,
    wrong_codes: Throttle,
    introductions: Throttle,
}

struct Host {
    id: HostId,
    connection: Connection,
    public: SocketAddr,
    registration: Registration,
}

impl Rendezvous {
    pub(in crate::quic) fn new(own: &Credentials, turn: Option<&TurnServer>, limits: &Limits) -> Result<Arc<Self>> {
        let state = State {
            hosts: HashMap::new(),
            codes: HashMap::new(),
            wrong_codes: Throttle::new(5, Duration::from_secs(2)),
            introductions: Throttle::new(32, Duration::from_millis(500)),
        };
        Ok(Arc::new(Self {
            code_key: hmac::Key::new(hmac::HMAC_SHA256, own.derive("farcall join codes").as_ref()),
            turn: turn.map(resolve_turn).transpose()?,
            request_timeout: limits.hello_timeout,
            started: Instant::now(),
            state: state.into(),
        }))
    }

    /// Once the result is dropped, the hosts are told that their codes have ended.
    pub(in crate::quic) fn close_on_drop(self: Arc<Self>, driver: &Driver, guard: TaskGuard) -> oneshot::Sender<()> {
        let (stop, stopped) = oneshot::channel();
        driver.handle.spawn(async move {
            let _ = stopped.await;
            lock(&self.state).hosts.values().for_each(|host| host.connection.close(CLOSE_NORMAL, &[]));
            sleep(CLOSE_TIME).await;
            drop(guard);
        });
        stop
    }

    /// Serves one host or guest. `address` is the one from which it made its handshake. Only that one is proven, so
    /// no host is ever told to send to another.
    pub(in crate::quic) async fn serve(
        self: Arc<Self>,
        connection: Connection,
        address: SocketAddr,
        _: ConnectionPermit,
    ) {
        match timeout(self.request_timeout, messages::receive(&connection)).await {
            Ok(Ok(Request::Register(registration))) => {
                let id = host_id(&registration.secret);
                self.serve_host(Arc::new(Host { id, connection: connection.clone(), public: address, registration }))
                    .await;
            }
            Ok(Ok(Request::Find(wanted))) => {
                _ = timeout(self.request_timeout, self.serve_guest(&connection, address, wanted)).await
            }
            _ => {}
        }
        connection.close(CLOSE_NORMAL, &[]);
    }

    async fn serve_host(&self, host: Arc<Host>) {
        let code = self.register(&host);
        tracing::debug!(address = %host.public, "a host has registered");
        if messages::send(&host.connection, &Outcome::Ok(code.to_string())).await.is_ok() {
            // A host whose address has changed is dropped. It registers again, and so proves the new one.
            while canonical(host.connection.remote_address()) == host.public
                && timeout(ADDRESS_CHECK_INTERVAL, host.connection.closed()).await.is_err()
            {}
        }
        let mut state = lock(&self.state);
        if state.hosts.get(&host.id).is_some_and(|current| Arc::ptr_eq(current, &host)) {
            state.hosts.remove(&host.id);
            state.codes.remove(&code);
        }
    }

    /// The code follows from the host's id and the matchmaker's key. So it stays the same when the matchmaker restarts,
    /// and nobody can search for an id that gives a certain code.
    fn register(&self, host: &Arc<Host>) -> JoinCode {
        let mut state = lock(&self.state);
        if let Some(earlier) = state.hosts.insert(host.id, host.clone()) {
            earlier.connection.close(CLOSE_NORMAL, &[]);
            state.codes.retain(|_, id| *id != host.id);
        }
        let mut tag = hmac::sign(&self.code_key, &host.id);
        loop {
            let code = JoinCode::from_bits(u64::from_be_bytes(std::array::from_fn(|index| tag.as_ref()[index])));
            if *state.codes.entry(code).or_insert(host.id) == host.id {
                return code;
            }
            tag = hmac::sign(&self.code_key, tag.as_ref());
        }
    }

    async fn serve_guest(&self, connection: &Connection, guest: SocketAddr, wanted: Wanted) -> Outcome<()> {
        let found = async {
            let host = self.find(&wanted, guest.ip())?;
            host.ask::<()>(&Order::Punch { guest }).await.map(|()| host)
        };
        let found = found.await;
        messages::send(connection, &found.as_ref().map(|host| host.describe_to(guest))).await?;
        if let Ok(host) = found {
            messages::send(connection, &self.relay(&host, guest).await).await?;
        }
        // A close would discard the answers, so the guest closes.
        connection.closed().await;
        Ok(())
    }

    /// Returns the web invite for a page, and whether it leads through the relay. A page cannot punch.
    #[cfg(feature = "web")]
    pub(in crate::quic) async fn find_for_page(&self, code: &str, guest: SocketAddr) -> Outcome<(crate::Invite, bool)> {
        let host = self.find(&Wanted::Code(code.into()), guest.ip())?;
        let key = host.registration.web_key.as_deref().and_then(|key| key.try_into().ok());
        let key = key.ok_or("that host does not accept browsers")?;
        let Found { public, local, .. } = host.describe_to(guest);
        let address = if self.turn.is_some() { self.relay(&host, guest).await? } else { local.unwrap_or(public) };
        let invite = crate::Invite::new(Address::Ip(address), None);
        Ok((crate::Invite { web_key: Some(crate::web_key::WebKey(key)), ..invite }, self.turn.is_some()))
    }

    fn find(&self, wanted: &Wanted, guest: IpAddr) -> Outcome<Arc<Host>> {
        let (mut state, now) = (lock(&self.state), Instant::now());
        let id = match wanted {
            Wanted::Id(id) => *id,
            Wanted::Code(_) if !state.wrong_codes.allows(guest, now) => {
                return Err("too many wrong codes have come from your address; wait a few seconds".into());
            }
            Wanted::Code(code) => {
                code.parse().ok().and_then(|code| state.codes.get(&code).copied()).ok_or_else(|| {
                    state.wrong_codes.spend(guest, now);
                    if self.started.elapsed() < RETURN_TIME {
                        "no host has that code, but the matchmaker has only just started; try again in a few seconds"
                    } else {
                        "no host has that code; check the code, and that the host is still there"
                    }
                })?
            }
        };
        let host =
            state.hosts.get(&id).cloned().ok_or("the host has left, or has lost its connection to the matchmaker")?;
        if !state.introductions.allows(guest, now) {
            return Err("too many guests have come from your address; wait a few seconds".into());
        }
        state.introductions.spend(guest, now);
        Ok(host)
    }

    async fn relay(&self, host: &Host, guest: SocketAddr) -> Outcome<SocketAddr> {
        let (server, key) = self.turn.as_ref().ok_or("the matchmaker has no relay")?;
        let expiry = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default() + CREDENTIAL_LIFETIME;
        // The relay counts its quota by the text after the colon. A host can choose its id, but not its address.
        let user = format!("{}:{}", expiry.as_secs(), address_group(host.public.ip()).to_string().replace(':', "."));
        let access =
            TurnAccess { server: *server, password: BASE64.encode(hmac::sign(key, user.as_bytes()).as_ref()), user };
        let answer = host.ask::<Outcome<SocketAddr>>(&Order::Relay { guest, access }).await?;
        let address = answer.map_err(|why| {
            let why = format!("the host cannot use the relay at {server}: {:.300}", Escaped(&why).to_string());
            tracing::warn!(host = %host.public, "{why}");
            why
        })?;
        match address {
            // Otherwise a host could aim its guests at any machine.
            address if address.ip() == server.ip() => Ok(address),
            address => Err(format!("the relay at {server} gave out an address on another machine, {}", address.ip())),
        }
    }
}

impl Host {
    async fn ask<T: serde::de::DeserializeOwned>(&self, order: &Order) -> Outcome<T> {
        let answer = timeout(HOST_TIMEOUT, messages::ask(&self.connection, order)).await;
        answer.ok().and_then(Result::ok).ok_or_else(|| "the host does not answer the matchmaker; try again".into())
    }

    fn describe_to(&self, guest: SocketAddr) -> Found {
        let local = self.registration.local;
        let is_private = matches!(local.ip(), IpAddr::V4(ip) if ip.is_private());
        let local = (is_private && guest.ip() == self.public.ip() && local != self.public).then_some(local);
        Found { id: self.id, fingerprint: self.registration.fingerprint, public: self.public, local }
    }
}

fn resolve_turn(TurnServer { address, secret }: &TurnServer) -> Result<(SocketAddr, hmac::Key)> {
    let invalid = |why: &dyn std::fmt::Display| Error::new(ErrorKind::Address, format!("the TURN server: {why}"));
    if secret.is_empty() {
        return Err(invalid(&"its secret is empty"));
    }
    // WebRTC settings write it as a URI.
    let address = normalize(address);
    let address = address.trim_start_matches("turn:").trim_end_matches("?transport=udp");
    let address = Address::parse(address, Some(TURN_PORT)).map_err(|error| invalid(&error))?.to_string();
    let mut found = address.to_socket_addrs().map_err(|error| invalid(&format_args!("{address}: {error}")))?;
    let server = found.find(|it| it.is_ipv4() && !it.ip().is_unspecified());
    let server =
        server.ok_or_else(|| invalid(&format_args!("{address} is not an IPv4 address that players can reach")))?;
    Ok((server, hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, secret.as_bytes())))
}
