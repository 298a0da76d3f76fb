//! A link that plays a recording, on a clock that can be paused, hurried and moved.

use std::{
    net::{Ipv4Addr, SocketAddr},
    sync::{Arc, Mutex},
    time::Duration,
};

use bytes::Bytes;
use farcall_core::link::{Bell, Carrier, ConnId, Lane, Link, LinkEvent, LinkStats, Platform, Pressure, Record, lock};

const CONN: ConnId = ConnId(0);
/// Nothing rings when a record is due, so no wait is longer than this.
const MAX_WAIT: Duration = Duration::from_millis(10);

/// Where a playback is. Its clock is the recorded client's own.
pub struct Playhead {
    records: Vec<Record>,
    system: Arc<dyn Platform>,
    state: Mutex<State>,
}

#[derive(Clone, Copy)]
struct State {
    /// Where it was, and the system's time then. It stands still until a client first polls.
    position: Duration,
    since: Option<Duration>,
    speed: f64,
    is_paused: bool,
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

    /// From the first record to the last.
    pub fn length(&self) -> Duration {
        self.records.last().map_or(Duration::ZERO, |last| last.taken - self.start())
    }

    fn change(&self, change: impl FnOnce(&mut State)) -> State {
        let (mut state, now) = (lock(&self.state), self.system.now());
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

    /// How far it has played.
    pub fn position(&self) -> Duration {
        self.change(|_| {}).position
    }

    /// Whether it stands still.
    pub fn is_paused(&self) -> bool {
        lock(&self.state).is_paused
    }

    /// Stops or restarts the clock.
    pub fn set_paused(&self, is_paused: bool) {
        self.change(|state| state.is_paused = is_paused);
    }

    /// The speed must not be negative or NaN.
    pub fn set_speed(&self, speed: f64) {
        self.change(|state| state.speed = speed);
    }

    /// Jumps. The calls in between run only if `runs_calls`.
    pub fn seek(&self, position: Duration, runs_calls: bool) {
        self.change(|state| (state.position, state.seeks) = (position, state.seeks + u64::from(!runs_calls)));
    }

    /// A link that follows it.
    pub fn link(self: &Arc<Self>) -> impl Link + use<> {
        ReplayLink { playhead: self.clone(), wake_signal: Arc::default(), next: 0, seeks: 0, is_seeking: false }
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

    fn park(&self, wake_signal: &Bell, timeout: Duration) {
        self.system.park(wake_signal, timeout.min(MAX_WAIT));
    }

    fn ring_after(&self, wake_signal: &Arc<Bell>, delay: Duration) {
        self.system.ring_after(wake_signal, delay.min(MAX_WAIT));
    }
}

struct ReplayLink {
    playhead: Arc<Playhead>,
    wake_signal: Arc<Bell>,
    /// The first record that has not been given.
    next: usize,
    seeks: u64,
    is_seeking: bool,
}

impl Link for ReplayLink {
    fn platform(&self) -> Arc<dyn Platform> {
        self.playhead.clone()
    }

    fn bell(&self) -> Arc<Bell> {
        self.wake_signal.clone()
    }

    fn receive(&mut self, events: &mut Vec<LinkEvent>) {
        let Playhead { records, system, .. } = &*self.playhead;
        let state = self.playhead.change(|state| _ = state.since.get_or_insert(system.now()));
        let mut due = records.partition_point(|record| record.taken <= self.playhead.start() + state.position);
        let is_welcome = |record: &Record| record.carrier == Carrier::Welcome;
        self.is_seeking = std::mem::replace(&mut self.seeks, state.seeks) != state.seeks || due < self.next;
        if self.is_seeking {
            // A world can only be built from its start.
            let welcome = records[..due].iter().rposition(is_welcome).unwrap_or(0);
            self.next = if (welcome..=due).contains(&self.next) { self.next } else { welcome };
        } else if let Some(later) = records[self.next..due].iter().skip(1).position(is_welcome) {
            // One world is finished before the next begins.
            due = self.next + 1 + later;
            self.wake_signal.ring();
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

    fn is_seeking(&self) -> bool {
        self.is_seeking
    }

    fn local_addr(&self) -> SocketAddr {
        (Ipv4Addr::UNSPECIFIED, 0).into()
    }

    fn pressure(&self, _: ConnId) -> Pressure {
        Pressure::default()
    }

    fn stats(&self, _: ConnId) -> LinkStats {
        LinkStats::default()
    }

    // Nobody is at the other end.
    fn pause(&mut self, _: ConnId, _: Lane, _: bool) {}
    fn send(&mut self, _: ConnId, _: Lane, _: i8, _: Bytes) {}
    fn send_datagram(&mut self, _: ConnId, _: Bytes) {}
    fn close(&mut self, _: ConnId, _: Bytes, _: bool) {}
    fn commit(&mut self) {}
}
