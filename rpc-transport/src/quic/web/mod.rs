//! Accepts browsers: WebTransport over HTTP/3, on the server's own socket. After its handshake, a browser's connection
//! runs like any other.

mod certificates;
pub(crate) mod http3;
mod session;
#[cfg(test)]
mod tests;

use std::{net::SocketAddr, sync::Arc, time::Duration};

use farcall_core::{
    Error, ErrorKind, LeaveReason, Limits, Refusal, Result,
    internal::link::{truncate, write_goodbye},
};
use quinn::Connection;
use tokio::time::timeout;
use url::Url;

pub(super) use self::certificates::offer_http3;
use self::session::Session;
use super::{accept::Acceptor, carrier::Carrier, connection_task, settings::CLOSE_NORMAL, shared::ConnectionShared};
use crate::web_wire;

/// Runs the HTTP/3 handshake, and then the connection. `shared` already counts against the limits on connections.
pub(super) async fn serve(
    connection: Connection,
    address: SocketAddr,
    shared: Arc<ConnectionShared>,
    acceptor: Acceptor,
) {
    let handshake = timeout(acceptor.browsers.handshake_timeout, Session::accept(&connection)).await;
    let (mut session, request) =
        match handshake.unwrap_or_else(|_| Err("no request came in time (limit `hello_timeout`)".into())) {
            Ok(accepted) => accepted,
            Err(why) => {
                tracing::debug!(peer = %address, ?why, "closing a broken HTTP/3 connection");
                return connection.close(http3::PROTOCOL_ERROR, truncate(why).as_bytes());
            }
        };
    if !acceptor.browsers.allows(&request.origin) {
        // A page cannot read an HTTP status. So the session is accepted, and closed with a reason that it can show.
        let why = truncate(format_args!("the server does not accept pages from the origin `{}`", request.origin));
        session.close(&connection, CLOSE_NORMAL, &write_goodbye(&LeaveReason::Refused(Refusal::Denied(why))));
    } else if let Some(code) = request.code {
        let (close_code, text) = look_up(&code, address, &acceptor).await;
        session.close(&connection, close_code.into(), text.as_bytes());
    } else {
        return connection_task::run(connection, session, shared, acceptor.guard).await;
    }
    session.finish(&connection).await;
}

/// Answers a page that asks for the host of a code. The answer travels as the session's close code and reason.
#[cfg_attr(not(feature = "nat"), expect(unused_variables, reason = "only that feature has codes"))]
async fn look_up(code: &str, guest: SocketAddr, acceptor: &Acceptor) -> (u32, String) {
    #[cfg(feature = "nat")]
    if let Some(rendezvous) = &acceptor.rendezvous {
        return match rendezvous.find_for_page(code, guest).await {
            Ok((invite, false)) => (web_wire::CLOSE_HOST_FOUND, invite.to_string()),
            Ok((invite, true)) => (web_wire::CLOSE_HOST_RELAYED, invite.to_string()),
            Err(why) => (web_wire::CLOSE_NO_HOST, truncate(why)),
        };
    }
    (web_wire::CLOSE_NO_HOST, "this server is not a matchmaker that gives out codes".into())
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
