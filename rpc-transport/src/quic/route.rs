//! The way by which a client reaches its server: straight to an address, or through a matchmaker.

use std::{future::poll_fn, net::SocketAddr, pin::pin, sync::Arc, task::Poll};

use farcall_core::internal::link::CloseCause;
use quinn::Connection;

use super::{
    carrier::PlainQuic,
    connection_task,
    connector::Connector,
    shared::{ConnectionShared, TaskGuard},
};

#[derive(Clone)]
pub(super) enum Route {
    Straight(Arc<Connector>),
    #[cfg(feature = "nat")]
    ThroughMatchmaker(Arc<super::nat::guest::Guest>),
}

impl Route {
    /// Returns the server's socket addresses, as far as they are known.
    pub(super) fn targets(&self) -> Vec<SocketAddr> {
        match self {
            Self::Straight(connector) => connector.targets(),
            #[cfg(feature = "nat")]
            Self::ThroughMatchmaker(guest) => guest.last_address().into_iter().collect(),
        }
    }

    /// Returns the connection, and whether it is relayed.
    async fn connect(&self) -> Result<(Connection, bool), CloseCause> {
        match self {
            Self::Straight(connector) => Ok((connector.connect().await?, false)),
            #[cfg(feature = "nat")]
            Self::ThroughMatchmaker(guest) => guest.connect().await,
        }
    }

    /// Connects, and then runs the connection until it ends. It gives up if the game closes the connection first.
    pub(super) async fn run(self, shared: Arc<ConnectionShared>, guard: TaskGuard) {
        let outcome = {
            let mut connecting = pin!(self.connect());
            poll_fn(|cx| {
                let mut state = shared.lock();
                if state.closing.is_some() {
                    return Poll::Ready(Err(CloseCause::Lost));
                }
                state.task = Some(cx.waker().clone());
                drop(state);
                connecting.as_mut().poll(cx)
            })
            .await
        };
        match outcome {
            Ok((connection, is_relayed)) => {
                shared.lock().is_relayed = is_relayed;
                connection_task::run(connection, PlainQuic, shared, guard).await;
            }
            Err(cause) => shared.end(&guard.link, cause),
        }
    }
}
