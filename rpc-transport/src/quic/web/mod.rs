//! Accepts browsers: WebTransport over HTTP/3, on the server's own socket. After its handshake, a browser's connection
//! runs like any other.

mod certificates;
pub(crate) mod http3;
mod session;
#[cfg(test)]
mod tests;

use std::{sync::Arc, time::Duration};

use farcall_core::{
    Error, ErrorKind, LeaveReason, Limits, Refusal, Result,
    internal::link::{truncate, write_goodbye},
};
use quinn::{Connection, crypto::rustls::HandshakeData};
use tokio::time::timeout;
use url::Url;

pub(super) use self::certificates::offer_http3;
use self::session::Session;
use super::{
    carrier::Carrier,
    connection_task,
    settings::CLOSE_NORMAL,
    shared::{ConnectionShared, TaskGuard},
};

pub(super) fn is_http3(connection: &Connection) -> bool {
    let data = connection.handshake_data().and_then(|data| data.downcast::<HandshakeData>().ok());
    data.is_some_and(|data| data.protocol.as_deref() == Some(http3::ALPN))
}

/// Which pages a server accepts.
pub(super) struct Browsers {
    /// The origins as a browser writes them. `None` allows every origin.
    origins: Option<Vec<String>>,
    handshake_timeout: Duration,
}

impl Browsers {
    pub(super) fn new(origins: Option<&[String]>, limits: &Limits) -> Result<Arc<Self>> {
        let origins = origins.map(|all| all.iter().map(|origin| parse_origin(origin)).collect()).transpose()?;
        Ok(Arc::new(Self { origins, handshake_timeout: limits.hello_timeout }))
    }

    /// Runs the HTTP/3 handshake, and then the connection. `shared` already counts against the limits on connections.
    pub(super) async fn serve(
        self: Arc<Self>,
        connection: Connection,
        shared: Arc<ConnectionShared>,
        guard: TaskGuard,
    ) {
        let handshake = timeout(self.handshake_timeout, Session::accept(&connection)).await;
        match handshake.unwrap_or_else(|_| Err("no request came in time (limit `hello_timeout`)".into())) {
            Ok((session, origin)) if self.allows(&origin) => {
                connection_task::run(connection, session, shared, guard).await;
            }
            // A page cannot read an HTTP status. So the session is accepted, and closed with a reason that it can show.
            Ok((mut session, origin)) => {
                let why = truncate(format_args!("the server does not accept pages from the origin `{origin}`"));
                session.close(&connection, CLOSE_NORMAL, &write_goodbye(&LeaveReason::Refused(Refusal::Denied(why))));
                session.finish(&connection).await;
            }
            Err(why) => {
                tracing::debug!(peer = %connection.remote_address(), ?why, "closing a broken HTTP/3 connection");
                connection.close(http3::PROTOCOL_ERROR, truncate(why).as_bytes());
            }
        }
    }

    fn allows(&self, origin: &str) -> bool {
        self.origins.as_ref().is_none_or(|allowed| allowed.iter().any(|it| it == origin))
    }
}

fn parse_origin(text: &str) -> Result<String> {
    match Url::parse(text) {
        Ok(url) if matches!(url.scheme(), "http" | "https") && !text.contains('*') => {
            Ok(url.origin().ascii_serialization())
        }
        _ => {
            let fix = "write each one in full, like `https://example.com` or `http://localhost:5173`";
            Err(Error::new(ErrorKind::Invalid, format!("`{text}` is not the origin of a page; {fix}")))
        }
    }
}
