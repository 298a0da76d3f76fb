//! A link that plays a recording, on a clock that can be paused, sped up and moved.

use std::{
    net::{Ipv4Addr, SocketAddr},
    sync::{Arc, Mutex},
    time::Duration,
};

use bytes::Bytes;
use farcall_core::internal::link::{
    Backpressure, Carrier, ClientLink, ConnId, Lane, Link, LinkEvent, LinkStats, Platform, Record, WakeSignal, lock,
};

const CONN: ConnId = ConnId(0);
/// The longest that a client sleeps. Nothing wakes the client when a record is due, so it must check often.
const MAX_WAIT: Duration = Duration::from_millis(10);

/// The current position in a recording. As a [`Platform`], it reports the time that the recorded client had at that
/// position.
pub struct Playhead {
    records: Vec<Record>,
    system: Arc<dyn Platform>,
    state: Mutex<State>,
}

#[derive(Clone, Copy)]
struct State {
    /// The position at the time `since`.
    position: Duration,
    /// The real time at which `position` was last updated. It is `None`, and the clock stands still, until a client
    /// first polls.
    since: Option<Duration>,
    speed: f64,
    is_paused: bool,
    /// Counts the jumps that skip calls, so that each link can notice a new one.
    seeks: u64,
}

impl Playhead {
    /// Creates a playhead at the start of `records`, which must begin with a welcome. `system` is the real clock
    /// that drives the playback.
    pub fn new(records: Vec<Record>, system: Arc<dyn Platform>) -> Arc<Self> {
        let state = State { position: Duration::ZERO, since: None, speed: 1.0, is_paused: false, seeks: 0 };
        Arc::new(Self { records, system, state: state.into() })
    }

    fn start(&self) -> Duration {
        self.records.first().map_or(Duration::ZERO, |first| first.taken)
    }

    /// Returns the time from the first record to the last.
    pub fn length(&self) -> Duration {
        self.records.last().map_or(Duration::ZERO, |last| last.taken - self.start())
    }

    /// Advances the position by the real time that has passed, applies `change`, and returns the new state.
    fn change(&self, change: impl FnOnce(&mut State)) -> State {
        let mut state = lock(&self.state);
        let now = self.system.now();
        if let Some(since) = &mut state.since {
            let passed = (now - std::mem::replace(since, now)).as_secs_f64();
            let played = if state.is_paused { 0.0 } else { passed * state.speed };
            state.position =
                state.position.saturating_add(Duration::try_from_secs_f64(played).unwrap_or(Duration::MAX));
        }
        change(&mut state);
        state.position = state.position.min(self.length());
        *state
    }

    /// Returns how much of the recording has been played.
    pub fn position(&self) -> Duration {
        self.change(|_| {}).position
    }

    /// Returns whether the clock is paused.
    pub fn is_paused(&self) -> bool {
        lock(&self.state).is_paused
    }

    /// Pauses or resumes the clock.
    pub fn set_paused(&self, is_paused: bool) {
        self.change(|state| state.is_paused = is_paused);
    }

    /// Sets the playback speed, which must not be negative or NaN.
    pub fn set_speed(&self, speed: f64) {
        self.change(|state| state.speed = speed);
    }

    /// Jumps to `position`. The calls that are skipped run only if `runs_calls` is true.
    pub fn seek(&self, position: Duration, runs_calls: bool) {
        self.change(|state| {
            state.position = position;
            state.seeks += u64::from(!runs_calls);
        });
    }

    /// Creates a link that delivers the records as the playhead reaches them.
    pub fn link(self: &Arc<Self>, wake_signal: Arc<WakeSignal>) -> impl ClientLink + use<> {
        ReplayLink { playhead: self.clone(), wake_signal, next: 0, seeks: 0 }
    }
}

impl Platform for Playhead {
    fn now(&self) -> Duration {
        self.start() + self.position()
    }

    fn unix_time(&self) -> Duration {
        self.system.unix_time()
    }

    fn random(&self) -> u64 {
        self.system.random()
    }

    fn thread_token(&self) -> u64 {
        self.system.thread_token()
    }

    fn park(&self, wake_signal: &WakeSignal, timeout: Duration) {
        self.system.park(wake_signal, timeout.min(MAX_WAIT));
    }

    fn notify_after(&self, wake_signal: &Arc<WakeSignal>, delay: Duration) {
        self.system.notify_after(wake_signal, delay.min(MAX_WAIT));
    }
}

struct ReplayLink {
    playhead: Arc<Playhead>,
    wake_signal: Arc<WakeSignal>,
    /// The index of the first record that has not been delivered yet.
    next: usize,
    /// The playhead's count of jumps at the last `receive`.
    seeks: u64,
}

impl Link for ReplayLink {
    fn receive(&mut self, events: &mut Vec<LinkEvent>) {
        let Playhead { records, system, .. } = &*self.playhead;
        let state = self.playhead.change(|state| _ = state.since.get_or_insert(system.now()));
        let mut due = records.partition_point(|record| record.taken <= self.playhead.start() + state.position);
        let is_welcome = |record: &Record| record.carrier == Carrier::Welcome;
        let is_seeking = std::mem::replace(&mut self.seeks, state.seeks) != state.seeks || due < self.next;
        if is_seeking {
            events.push(LinkEvent::Seeking(CONN));
            // A world can only be built from its welcome onwards. So the link goes to the last welcome before the
            // target, unless it is already between that welcome and the target.
            let welcome = records[..due].iter().rposition(is_welcome).unwrap_or(0);
            self.next = if (welcome..=due).contains(&self.next) { self.next } else { welcome };
        } else if let Some(later) = records[self.next..due].iter().skip(1).position(is_welcome) {
            // The link stops before the next welcome, so that the client finishes one world before it starts another.
            due = self.next + 1 + later;
            self.wake_signal.notify();
        }
        for Record { carrier, message, .. } in records[self.next..due].iter().cloned() {
            match carrier {
                Carrier::Welcome => events.extend([LinkEvent::Opened(CONN), LinkEvent::Stream(CONN, 0, message)]),
                Carrier::Lane(lane) => events.push(LinkEvent::Stream(CONN, lane, message)),
                Carrier::Datagram(arrived) => events.push(LinkEvent::Datagram(CONN, message, arrived)),
            }
        }
        self.next = due;
    }

    fn local_addr(&self) -> SocketAddr {
        (Ipv4Addr::UNSPECIFIED, 0).into()
    }

    fn backpressure(&self, _: ConnId) -> Backpressure {
        Backpressure::default()
    }

    fn stats(&self, _: ConnId) -> LinkStats {
        LinkStats::default()
    }

    // A replay has no server, so everything that the client sends is discarded.
    fn pause(&mut self, _: ConnId, _: Lane, _: bool) {}
    fn send(&mut self, _: ConnId, _: Lane, _: i8, _: Bytes) {}
    fn send_datagram(&mut self, _: ConnId, _: Bytes) {}
    fn close(&mut self, _: ConnId, _: Bytes, _: bool) {}
    fn commit(&mut self) {}
}

impl ClientLink for ReplayLink {}
