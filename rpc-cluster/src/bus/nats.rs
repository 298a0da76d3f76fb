//! The bus over NATS. It uses core delivery only.

use std::{sync::mpsc::channel, thread, time::Duration};

use async_nats::{Client, ConnectOptions, connection::State};
use futures_util::StreamExt;
use tokio::{
    runtime::{Builder, Handle},
    sync::mpsc,
    time::timeout,
};

use super::{Bus, Deliver};
use crate::location::{self, Location, decoded, explained};

/// Further messages are refused while so many wait for the socket.
const MOST_QUEUED: usize = 16_384;
const PATIENCE: Duration = Duration::from_secs(5);

/// Its thread ends when it is dropped.
pub(super) struct Nats {
    client: Client,
    runtime: Handle,
    outgoing: mpsc::Sender<(String, Vec<u8>)>,
}

impl Nats {
    pub(super) fn connect(url: &str) -> Result<Self, String> {
        let location =
            Location::parse(url).ok().filter(|it| ["nats", "tls"].contains(&it.0.scheme()) && it.0.has_host());
        let location = location.ok_or("give `nats://HOST:PORT`, or `tls://HOST:PORT`")?;
        let (name, runtime) =
            (location.to_string(), Builder::new_current_thread().enable_all().build().map_err(explained)?);
        let client = runtime.block_on(dial(location)).map_err(|why| format!("{name}: {why}"))?;
        let (outgoing, mut queue) = mpsc::channel::<(String, Vec<u8>)>(MOST_QUEUED);
        let this = Self { client: client.clone(), runtime: runtime.handle().clone(), outgoing };
        let publish = async move {
            while let Some((mailbox, message)) = queue.recv().await {
                if let Err(error) = client.publish(mailbox, message.into()).await {
                    tracing::debug!("the bus lost a message: {error}");
                }
            }
            let _ = timeout(PATIENCE, client.flush()).await;
        };
        thread::Builder::new()
            .name("farcall-bus".into())
            .spawn(move || runtime.block_on(publish))
            .map_err(explained)?;
        Ok(this)
    }
}

async fn dial(mut location: Location) -> Result<Client, String> {
    let (authorities, credentials) = (location.take("ca"), location.take("creds"));
    if let Some((unknown, _)) = location.0.query_pairs().next() {
        return Err(format!("there is no parameter `{unknown}`; there are `ca` and `creds`"));
    }
    // By default a dead server is noticed only after minutes.
    let mut options = ConnectOptions::new()
        .ping_interval(PATIENCE / 2)
        .connection_timeout(PATIENCE)
        .reconnect_delay_callback(|tries| Duration::from_millis(50) * tries.min(20) as u32)
        .require_tls(location.0.scheme() == "tls" || authorities.is_some())
        .tls_client_config(location::tls(authorities.as_deref())?);
    options = match (location.0.username(), location.0.password()) {
        ("", _) => options,
        (token, None) => options.token(decoded(token)),
        (user, Some(password)) => options.user_and_password(decoded(user), decoded(password)),
    };
    if let Some(path) = credentials {
        let failed = |error| format!("cannot read the credentials in {path}: {error}");
        options = std::fs::read_to_string(&path).and_then(|text| options.credentials(&text)).map_err(failed)?;
    }
    options.connect(location.to_string()).await.map_err(explained)
}

impl Bus for Nats {
    fn listen(&self, mailbox: &str, deliver: Deliver) -> Result<(), String> {
        let (client, mailbox, (report, outcome)) = (self.client.clone(), mailbox.to_owned(), channel());
        self.runtime.spawn(async move {
            let mut messages = match client.subscribe(mailbox).await {
                Ok(messages) => messages,
                Err(error) => return drop(report.send(Err(explained(error)))),
            };
            let _ = report.send(client.flush().await.map_err(explained));
            while let Some(message) = messages.next().await {
                deliver(message.payload.into());
            }
        });
        outcome.recv_timeout(PATIENCE).map_err(explained)?
    }

    fn send(&self, mailbox: &str, message: Vec<u8>) -> bool {
        self.client.connection_state() == State::Connected && self.outgoing.try_send((mailbox.into(), message)).is_ok()
    }
}
