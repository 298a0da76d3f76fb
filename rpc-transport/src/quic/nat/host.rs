//! A host's side: it stays registered with its matchmaker, and opens the way for each guest.

use std::{
    net::SocketAddr,
    sync::{Arc, Mutex},
    time::Duration,
};

use farcall_core::{
    Error, ErrorKind, Limits, Result,
    internal::link::{CloseCause, lock},
};
use futures_lite::FutureExt;
use quinn::{Connection, Endpoint, RecvStream, SendStream};
use tokio::{
    sync::oneshot,
    task::JoinSet,
    time::{Instant, sleep},
};

use super::{
    CLOSE_TIME,
    messages::{self, Order, Outcome, Registration, Request, host_id},
    relay_socket::RelaySocket,
};
use crate::{
    Invite, JoinCode,
    fingerprint::Fingerprint,
    invite::Via,
    quic::{connector::Connector, driver::Driver, settings::CLOSE_NORMAL, shared::TaskGuard},
    trust::policy::Policy,
    web_key::WebKey,
};

const MIN_BACKOFF: Duration = Duration::from_millis(500);
const MAX_BACKOFF: Duration = Duration::from_secs(8);
/// How many of the matchmaker's orders a host works on at once.
const MAX_ORDERS: u32 = 64;

/// `None` means that the matchmaker has not answered yet.
type CodeState = Arc<Mutex<Option<Outcome<JoinCode>>>>;

/// A server's registration. Dropping it ends the code.
pub(in crate::quic) struct Hosting {
    /// The invite that leads through the matchmaker. It lacks the host's own fingerprint.
    pub(in crate::quic) invite: Invite,
    code: CodeState,
    _stop: oneshot::Sender<()>,
}

/// What a host tells its matchmaker of itself.
pub(in crate::quic) struct HostInfo {
    pub(in crate::quic) fingerprint: Fingerprint,
    pub(in crate::quic) web_key: Option<WebKey>,
    pub(in crate::quic) local: SocketAddr,
}

/// The parts of a listening server that hosting needs.
pub(in crate::quic) struct HostContext<'a> {
    pub(in crate::quic) driver: &'a Driver,
    pub(in crate::quic) endpoint: Endpoint,
    pub(in crate::quic) socket: Arc<RelaySocket>,
    pub(in crate::quic) limits: &'a Limits,
    pub(in crate::quic) guard: TaskGuard,
}

impl Hosting {
    pub(in crate::quic) fn start(matchmaker: &str, own: HostInfo, cx: HostContext<'_>) -> Result<Self> {
        let matchmaker = Invite::parse_matchmaker(matchmaker)?;
        let policy = Policy::choose(&matchmaker, None, None)?;
        let secret = ring::rand::generate(&ring::rand::SystemRandom::new())
            .map_err(|_| Error::new(ErrorKind::Io, "the system has no randomness"))?
            .expose();
        let via = Via { host_id: host_id(&secret), matchmaker: matchmaker.pinned_key() };
        let invite = Invite { via: Some(via), ..Invite::new(matchmaker.address.clone(), None) };

        let web_key = own.web_key.map(|key| key.0.to_vec());
        let task = HostTask {
            matchmaker: Connector::to_matchmaker(cx.endpoint, matchmaker.address, policy, cx.limits),
            registration: Registration { secret, fingerprint: own.fingerprint.0, web_key, local: own.local },
            socket: cx.socket,
            code: CodeState::default(),
            guard: cx.guard,
        };
        let (code, (stop, stopped)) = (task.code.clone(), oneshot::channel());
        cx.driver.handle.spawn(async move {
            task.stay_registered().or(async { _ = stopped.await }).await;
            sleep(CLOSE_TIME).await;
            drop(task);
        });
        Ok(Self { invite, code, _stop: stop })
    }

    pub(in crate::quic) fn code(&self) -> Option<Result<String>> {
        let code = lock(&self.code).clone()?;
        Some(code.map(|code| code.to_string()).map_err(|why| Error::new(ErrorKind::Disconnected, why)))
    }
}

struct HostTask {
    matchmaker: Arc<Connector>,
    registration: Registration,
    socket: Arc<RelaySocket>,
    code: CodeState,
    guard: TaskGuard,
}

impl HostTask {
    async fn stay_registered(&self) {
        let mut backoff = MIN_BACKOFF;
        loop {
            let started = Instant::now();
            let Err(why) = self.register().await;
            self.report(Err(why));
            // Only a connection that has lasted resets the pause, so that one that keeps failing still backs off.
            backoff = if started.elapsed() > 2 * MAX_BACKOFF { MIN_BACKOFF } else { (2 * backoff).min(MAX_BACKOFF) };
            sleep(backoff.mul_f32(0.5 + fastrand::f32() / 2.0)).await;
        }
    }

    fn report(&self, code: Outcome<JoinCode>) {
        *lock(&self.code) = Some(code);
        self.guard.link.wake_signal.notify();
    }

    /// Registers, and follows the matchmaker's orders until the connection ends.
    async fn register(&self) -> Outcome<std::convert::Infallible> {
        let connection = self.matchmaker.connect().await.map_err(|cause| match cause {
            CloseCause::Unreachable(why) | CloseCause::Rejected(why) => why,
            _ => "the connection to the matchmaker was lost".into(),
        })?;
        let connection = CloseOnDrop(connection);
        connection.0.set_max_concurrent_bi_streams(MAX_ORDERS.into());
        messages::send(&connection.0, &Request::Register(self.registration.clone())).await?;
        let code = messages::receive_answer::<String>(&connection.0).await?;
        self.report(Ok(code.parse().map_err(|_| "the matchmaker gave a code of an unknown form")?));

        let mut orders = JoinSet::new();
        while let Ok(streams) = connection.0.accept_bi().await {
            while orders.try_join_next().is_some() {}
            orders.spawn(follow_order(streams, self.socket.clone()));
        }
        Err("the connection to the matchmaker was lost; trying again".into())
    }
}

/// quinn closes a connection by itself only when its last stream has gone too.
struct CloseOnDrop(Connection);

impl Drop for CloseOnDrop {
    fn drop(&mut self) {
        self.0.close(CLOSE_NORMAL, &[]);
    }
}

async fn follow_order((answer, order): (SendStream, RecvStream), socket: Arc<RelaySocket>) -> Outcome<()> {
    match messages::read(order).await? {
        Order::Punch { guest } => {
            socket.punch(guest);
            messages::write(answer, &()).await
        }
        Order::Relay { guest, access } => messages::write(answer, &socket.admit(guest, access).await).await,
    }
}
