//! The bus over NATS. It uses only core NATS, and not JetStream.

use std::{sync::mpsc::channel, thread, time::Duration};

use async_nats::{Client, ConnectOptions, connection::State};
use futures_util::StreamExt;
use tokio::{
    runtime::{Builder, Handle},
    sync::mpsc,
    time::timeout,
};

use super::{Bus, Deliver};
use crate::service_url::{self, ServiceUrl, describe_error, percent_decoded};

/// While this many messages wait for the socket, further ones are refused.
const MAX_QUEUED: usize = 16_384;
/// How long connecting, subscribing and the last flush may each take.
const TIMEOUT: Duration = Duration::from_secs(5);

/// A connection to NATS, with a thread that drives it. The thread ends when this is dropped.
pub(super) struct Nats {
    client: Client,
    runtime: Handle,
    outgoing: mpsc::Sender<(String, Vec<u8>)>,
}

impl Nats {
    pub(super) fn connect(url: &str) -> Result<Self, String> {
        let url =
            ServiceUrl::parse(url).ok().filter(|url| ["nats", "tls"].contains(&url.0.scheme()) && url.0.has_host());
        let url = url.ok_or("give `nats://HOST:PORT`, or `tls://HOST:PORT`")?;
        let name = url.to_string();
        let runtime = Builder::new_current_thread().enable_all().build().map_err(describe_error)?;
        let client = runtime.block_on(dial(url)).map_err(|why| format!("{name}: {why}"))?;
        let (outgoing, mut queue) = mpsc::channel::<(String, Vec<u8>)>(MAX_QUEUED);
        let this = Self { client: client.clone(), runtime: runtime.handle().clone(), outgoing };
        let publish = async move {
            while let Some((mailbox, message)) = queue.recv().await {
                if let Err(error) = client.publish(mailbox, message.into()).await {
                    tracing::debug!("the bus lost a message: {error}");
                }
            }
            let _ = timeout(TIMEOUT, client.flush()).await;
        };
        thread::Builder::new()
            .name("farcall-bus".into())
            .spawn(move || runtime.block_on(publish))
            .map_err(describe_error)?;
        Ok(this)
    }
}

async fn dial(mut url: ServiceUrl) -> Result<Client, String> {
    let authorities = url.take_parameter("ca");
    let credentials = url.take_parameter("creds");
    if let Some((unknown, _)) = url.0.query_pairs().next() {
        return Err(format!("there is no parameter `{unknown}`; there are `ca` and `creds`"));
    }
    // With the default ping interval, the client would notice a dead server only after minutes.
    let mut options = ConnectOptions::new()
        .ping_interval(TIMEOUT / 2)
        .connection_timeout(TIMEOUT)
        .reconnect_delay_callback(|tries| Duration::from_millis(50) * tries.min(20) as u32)
        .require_tls(url.0.scheme() == "tls" || authorities.is_some())
        .tls_client_config(service_url::tls(authorities.as_deref())?);
    options = match (url.0.username(), url.0.password()) {
        ("", _) => options,
        (token, None) => options.token(percent_decoded(token)),
        (user, Some(password)) => options.user_and_password(percent_decoded(user), percent_decoded(password)),
    };
    if let Some(path) = credentials {
        let failed = |error| format!("cannot read the credentials in {path}: {error}");
        options = std::fs::read_to_string(&path).and_then(|text| options.credentials(&text)).map_err(failed)?;
    }
    options.connect(url.to_string()).await.map_err(describe_error)
}

impl Bus for Nats {
    fn listen(&self, mailbox: &str, deliver: Deliver) -> Result<(), String> {
        let client = self.client.clone();
        let mailbox = mailbox.to_owned();
        let (report, outcome) = channel();
        self.runtime.spawn(async move {
            let mut messages = match client.subscribe(mailbox).await {
                Ok(messages) => messages,
                Err(error) => return drop(report.send(Err(describe_error(error)))),
            };
            let _ = report.send(client.flush().await.map_err(describe_error));
            while let Some(message) = messages.next().await {
                deliver(message.payload.into());
            }
        });
        outcome.recv_timeout(TIMEOUT).map_err(describe_error)?
    }

    fn send(&self, mailbox: &str, message: Vec<u8>) -> bool {
        self.client.connection_state() == State::Connected && self.outgoing.try_send((mailbox.into(), message)).is_ok()
    }
}
