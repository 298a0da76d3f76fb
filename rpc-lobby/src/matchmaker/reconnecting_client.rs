//! A client of the matchmaker that reconnects, with exponential backoff, whenever its connection ends.

use std::time::Duration;

use farcall::{Address, ClientOptions, ConnectionState, Inbox, LeaveReason, Result, prelude::*};

use super::wire::Notice;

const MIN_BACKOFF: Duration = Duration::from_millis(500);
const MAX_BACKOFF: Duration = Duration::from_secs(10);

pub(super) fn connector(matchmaker: impl Address) -> impl FnMut() -> Result<Client> + Send + Sync + 'static {
    let address = matchmaker.as_text();
    move || ClientOptions::new().never_resume().connect(address.as_str())
}

pub(super) struct ReconnectingClient {
    pub(super) client: Client,
    dial: Box<dyn FnMut() -> Result<Client> + Send + Sync>,
    peer_events: Inbox<PeerEvent>,
    backoff: Duration,
    /// When to reconnect, on the clock of the client whose connection has ended.
    redial_at: Option<Duration>,
    connected_since: Option<Duration>,
}

/// What one poll received.
#[derive(Default)]
pub(super) struct PollResult {
    pub(super) notices: Vec<Notice>,
    /// If the connection or the attempt to connect has ended, the reason. It ended after the notices arrived.
    pub(super) lost: Option<LeaveReason>,
}

impl ReconnectingClient {
    pub(super) fn open(mut dial: impl FnMut() -> Result<Client> + Send + Sync + 'static) -> Result<Self> {
        let mut client = dial()?;
        let peer_events = client.inbox();
        Ok(Self {
            client,
            dial: Box::new(dial),
            peer_events,
            backoff: MIN_BACKOFF,
            redial_at: None,
            connected_since: None,
        })
    }

    pub(super) fn is_connected(&self) -> bool {
        self.client.connection() == ConnectionState::Connected
    }

    pub(super) fn poll(&mut self) -> PollResult {
        let mut polled = PollResult::default();
        self.client.poll_with(&mut polled.notices);
        // The matchmaker forgets a peer at the first interruption, so there is nothing to resume.
        if self.peer_events.drain().any(|heard| matches!(heard.event, PeerEvent::Interrupted | PeerEvent::Resumed)) {
            self.client.disconnect();
            polled.lost = Some(LeaveReason::TimedOut);
        }
        let now = self.client.local_time();
        match (self.client.connection(), self.redial_at) {
            (ConnectionState::Closed(reason), None) => {
                polled.lost.get_or_insert(reason);
                self.back_off(now);
            }
            (_, Some(due)) if now >= due => self.redial(now),
            (ConnectionState::Connected, _) => _ = self.connected_since.get_or_insert(now),
            _ => {}
        }
        polled
    }

    fn back_off(&mut self, now: Duration) {
        // The delay is reset only after a connection that lasted, so that one that keeps failing still backs off.
        if self.connected_since.take().is_some_and(|since| now.saturating_sub(since) >= MAX_BACKOFF) {
            self.backoff = MIN_BACKOFF;
        }
        // The jitter comes from the local port. Ports differ between clients, so the clients do not all reconnect at
        // once, and a simulated run stays repeatable.
        let jitter = u32::from(self.client.local_addr().port()).wrapping_mul(157) % 256;
        self.redial_at = Some(now + self.backoff / 2 + self.backoff * jitter / 512);
        self.backoff = (self.backoff * 2).min(MAX_BACKOFF);
    }

    fn redial(&mut self, now: Duration) {
        match (self.dial)() {
            Ok(mut client) => {
                self.peer_events = client.inbox();
                self.client = client;
                self.redial_at = None;
            }
            Err(error) => {
                tracing::warn!("cannot dial the matchmaker: {error}");
                self.back_off(now);
            }
        }
    }
}
