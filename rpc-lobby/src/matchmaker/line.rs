//! A client of the matchmaker that is replaced whenever it ends.

use std::time::Duration;

use farcall::{Address, ClientOptions, ConnectionState, Inbox, LeaveReason, Result, prelude::*};

use super::wire::Notice;

const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

pub(super) fn dialler(matchmaker: impl Address) -> impl FnMut() -> Result<Client> + Send + Sync + 'static {
    let address = matchmaker.as_text();
    move || ClientOptions::new().never_resume().connect(address.as_str())
}

pub(super) struct Line {
    pub(super) client: Client,
    dial: Box<dyn FnMut() -> Result<Client> + Send + Sync>,
    news: Inbox<PeerEvent>,
    pause: Duration,
    /// On the clock of the client that has ended.
    redial_at: Option<Duration>,
    up_since: Option<Duration>,
}

/// What one poll brought.
#[derive(Default)]
pub(super) struct Arrivals {
    pub(super) notices: Vec<Notice>,
    /// Why the connection, or the attempt at one, ended after those notices.
    pub(super) lost: Option<LeaveReason>,
}

impl Line {
    pub(super) fn open(mut dial: impl FnMut() -> Result<Client> + Send + Sync + 'static) -> Result<Self> {
        let mut client = dial()?;
        let news = client.inbox();
        Ok(Self { client, dial: Box::new(dial), news, pause: FIRST_PAUSE, redial_at: None, up_since: None })
    }

    pub(super) fn is_up(&self) -> bool {
        self.client.connection() == ConnectionState::Connected
    }

    pub(super) fn poll(&mut self) -> Arrivals {
        let mut arrivals = Arrivals::default();
        self.client.poll_with(&mut arrivals.notices);
        // The matchmaker forgets a peer at the first interruption, so there is nothing to resume.
        if self.news.drain().any(|heard| matches!(heard.event, PeerEvent::Interrupted | PeerEvent::Resumed)) {
            self.client.disconnect();
            arrivals.lost = Some(LeaveReason::TimedOut);
        }
        let now = self.client.local_time();
        match (self.client.connection(), self.redial_at) {
            (ConnectionState::Closed(reason), None) => {
                arrivals.lost.get_or_insert(reason);
                self.back_off(now);
            }
            (_, Some(due)) if now >= due => self.redial(now),
            (ConnectionState::Connected, _) => _ = self.up_since.get_or_insert(now),
            _ => {}
        }
        arrivals
    }

    fn back_off(&mut self, now: Duration) {
        // Only a connection that lasted earns a quick retry.
        if self.up_since.take().is_some_and(|since| now.saturating_sub(since) >= LONGEST_PAUSE) {
            self.pause = FIRST_PAUSE;
        }
        // Ports differ between clients, which spreads a crowd and keeps a simulated run repeatable.
        let spread = u32::from(self.client.local_addr().port()).wrapping_mul(157) % 256;
        self.redial_at = Some(now + self.pause / 2 + self.pause * spread / 512);
        self.pause = (self.pause * 2).min(LONGEST_PAUSE);
    }

    fn redial(&mut self, now: Duration) {
        match (self.dial)() {
            Ok(mut client) => (self.news, self.client, self.redial_at) = (client.inbox(), client, None),
            Err(error) => {
                tracing::warn!("cannot dial the matchmaker: {error}");
                self.back_off(now);
            }
        }
    }
}
