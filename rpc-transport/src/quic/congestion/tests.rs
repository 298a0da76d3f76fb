//! Runs the controller against a model of one bottleneck, in steps of one virtual millisecond.

use std::{
    collections::{BTreeMap, VecDeque},
    ops::Range,
    time::{Duration, Instant},
};

use quinn::congestion::Controller;

use super::{GameController, MIN_WINDOW, PACKET};

/// One megabit a second, in packets a second.
const MEGABIT: f64 = 104.0;
/// What a busy game offers, in packets a second. It sends them in 20 bursts.
const GAME: f64 = 180.0;
const BULK: f64 = 1e6;

/// All times are in milliseconds.
#[derive(Clone)]
struct Path {
    packets_per_second: f64,
    max_queue: f64,
    round_trip: u64,
    jitter: u64,
    loss: f64,
    blackout: Range<u64>,
    /// From this time on, the round trip is twice as long.
    rerouted: u64,
}

const OPEN: Path = Path {
    packets_per_second: 1e5,
    max_queue: 200.0,
    round_trip: 100,
    jitter: 0,
    loss: 0.0,
    blackout: 0..0,
    rerouted: u64::MAX,
};
const CAPPED: Path = Path { packets_per_second: MEGABIT, ..OPEN };

/// The window of RFC 9438, in packets.
struct Cubic {
    window: f64,
    peak: f64,
    last_cut: u64,
}

impl Cubic {
    fn handle_ack(&mut self, now: u64, rtt: u64) {
        let seconds = (now - self.last_cut) as f64 / 1e3;
        let cubic = 0.4 * (seconds - (self.peak * 0.75).cbrt()).powi(3) + self.peak;
        let reno = 0.7 * self.peak + 0.53 * (now - self.last_cut) as f64 / rtt as f64;
        self.window += if self.peak == 0.0 { 1.0 } else { (cubic.max(reno) - self.window).max(0.0) / self.window };
    }

    fn handle_loss(&mut self, now: u64, sent: u64) {
        if sent >= self.last_cut {
            *self = Self { window: (self.window * 0.7).max(2.0), peak: self.window, last_cut: now };
        }
    }
}

enum Sender {
    Game(Box<GameController>),
    Cubic(Cubic),
}

struct Flow {
    sender: Sender,
    active: Range<u64>,
    offered: f64,
    backlog: f64,
    /// The send time of each packet in flight, by packet number.
    in_flight: BTreeMap<u64, u64>,
    next_packet: u64,
    largest_acked: u64,
    rtt: u64,
    /// The send time of each packet that arrived, and how long it queued.
    delivered: Vec<(u64, f64)>,
    dropped: usize,
}

struct Model {
    path: Path,
    epoch: Instant,
    flows: Vec<Flow>,
}

impl Model {
    fn new(path: Path) -> Self {
        Self { path, epoch: Instant::now(), flows: Vec::new() }
    }

    fn game(self, offered: f64, active: Range<u64>) -> Self {
        let controller = GameController::new(self.epoch, self.epoch);
        self.with(Sender::Game(controller.into()), offered, active)
    }

    fn cubic(self, active: Range<u64>) -> Self {
        self.with(Sender::Cubic(Cubic { window: 10.0, peak: 0.0, last_cut: 0 }), BULK, active)
    }

    fn with(mut self, sender: Sender, offered: f64, active: Range<u64>) -> Self {
        self.flows.push(Flow {
            sender,
            active,
            offered,
            backlog: 0.0,
            in_flight: BTreeMap::new(),
            next_packet: 0,
            largest_acked: 0,
            rtt: self.path.round_trip,
            delivered: Vec::new(),
            dropped: 0,
        });
        self
    }

    fn run(mut self, end: u64) -> Vec<Flow> {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut acks = BTreeMap::<u64, VecDeque<(usize, u64)>>::new();
        let mut free_at = 0.0_f64;
        for now in 0..end {
            for (flow, packet) in acks.remove(&now).unwrap_or_default() {
                self.flows[flow].handle_ack(self.epoch, now, packet);
            }
            for (index, flow) in self.flows.iter_mut().enumerate().filter(|(_, flow)| flow.active.contains(&now)) {
                flow.detect_losses(self.epoch, now);
                if now % 50 == 0 {
                    flow.backlog += flow.offered / 20.0;
                }
                while let Some(packet) = flow.poll_send(self.epoch, now) {
                    let queue = (free_at - now as f64).max(0.0);
                    if queue > self.path.max_queue || rng.f64() < self.path.loss || self.path.blackout.contains(&now) {
                        flow.dropped += 1;
                        continue;
                    }
                    free_at = now as f64 + queue + 1e3 / self.path.packets_per_second;
                    flow.delivered.push((now, queue));
                    let jitter = rng.u64(0..=self.path.jitter) + rng.u64(0..=self.path.jitter);
                    let round_trip = self.path.round_trip * if now < self.path.rerouted { 1 } else { 2 };
                    acks.entry(free_at as u64 + round_trip + jitter).or_default().push_back((index, packet));
                }
            }
        }
        self.flows
    }
}

fn at(epoch: Instant, millis: u64) -> Instant {
    epoch + Duration::from_millis(millis)
}

impl Flow {
    fn poll_send(&mut self, epoch: Instant, now: u64) -> Option<u64> {
        let window = match &self.sender {
            Sender::Game(game) => game.window_at(|| at(epoch, now)) / PACKET,
            // This stands in for the probe time-out, which ends a stall after a whole window was lost.
            Sender::Cubic(_) if self.in_flight.last_key_value().is_some_and(|(_, sent)| now > sent + 1_000) => u64::MAX,
            Sender::Cubic(cubic) => cubic.window as u64,
        };
        if self.backlog < 1.0 || self.in_flight.len() as u64 >= window {
            return None;
        }
        if let Sender::Game(game) = &mut self.sender {
            game.on_sent(at(epoch, now), PACKET, self.next_packet);
        }
        self.backlog -= 1.0;
        self.next_packet += 1;
        self.in_flight.insert(self.next_packet, now);
        Some(self.next_packet)
    }

    fn handle_ack(&mut self, epoch: Instant, now: u64, packet: u64) {
        let Some(sent) = self.in_flight.remove(&packet) else { return };
        self.largest_acked = self.largest_acked.max(packet);
        self.rtt = (now - sent).max((7 * self.rtt + now - sent) / 8);
        match &mut self.sender {
            Sender::Game(game) => {
                game.handle_ack(at(epoch, now), at(epoch, sent), PACKET);
                game.on_end_acks(at(epoch, now), self.in_flight.len() as u64 * PACKET, false, None);
            }
            Sender::Cubic(cubic) => cubic.handle_ack(now, self.rtt),
        }
    }

    fn detect_losses(&mut self, epoch: Instant, now: u64) {
        let mut lost = Vec::new();
        while let Some(oldest) = self.in_flight.first_entry()
            && *oldest.key() < self.largest_acked
            && now - oldest.get() > self.rtt * 5 / 4
        {
            lost.push(oldest.remove());
        }
        let Some(&last) = lost.last() else { return };
        self.backlog += lost.len() as f64;
        match &mut self.sender {
            Sender::Game(game) => {
                game.on_congestion_event(at(epoch, now), at(epoch, last), false, lost.len() as u64 * PACKET);
            }
            Sender::Cubic(cubic) => cubic.handle_loss(now, last),
        }
    }

    fn queue_times(&self, period: Range<u64>) -> impl Iterator<Item = f64> {
        self.delivered.iter().filter(move |(sent, _)| period.contains(sent)).map(|&(_, queue)| queue)
    }

    /// Returns the packets a second that arrived.
    fn rate(&self, period: Range<u64>) -> f64 {
        self.queue_times(period.clone()).count() as f64 * 1e3 / (period.end - period.start) as f64
    }

    fn longest_queue(&self, period: Range<u64>) -> f64 {
        self.queue_times(period).fold(0.0, f64::max)
    }
}

#[test]
fn random_loss_and_jitter_do_not_slow_a_game() {
    for (loss, jitter) in [(0.02, 0), (0.05, 0), (0.1, 0), (0.0, 20), (0.05, 20), (0.02, 40)] {
        let flows = Model::new(Path { loss, jitter, ..OPEN }).game(GAME, 0..60_000).run(60_000);
        let slowest = (2..60).map(|second| flows[0].rate(second * 1_000..second * 1_000 + 1_000)).fold(BULK, f64::min);
        assert!(slowest > 0.8 * GAME, "loss {loss}, jitter {jitter}: {slowest}");
    }
}

#[test]
fn a_bottleneck_is_filled_and_its_queue_stays_short() {
    for (megabits, round_trip) in [(1.0, 100), (1.0, 20), (10.0, 100), (50.0, 30)] {
        let path = Path { packets_per_second: megabits * MEGABIT, round_trip, ..OPEN };
        let flows = Model::new(path).game(BULK, 0..60_000).run(60_000);
        let share = flows[0].rate(5_000..60_000) / (megabits * MEGABIT);
        let queue = flows[0].longest_queue(5_000..60_000);
        assert!(share > 0.85, "{megabits} Mbit/s, {round_trip} ms: {share}");
        assert!(queue < 100.0, "{megabits} Mbit/s, {round_trip} ms: {queue} ms");
    }
}

#[test]
fn a_bottleneck_without_a_queue_is_found_by_its_losses() {
    let path = Path { packets_per_second: 10.0 * MEGABIT, max_queue: 5.0, ..OPEN };
    let flow = &Model::new(path).game(BULK, 0..30_000).run(30_000)[0];
    assert!(flow.dropped < flow.delivered.len() / 5, "{} dropped, {} arrived", flow.dropped, flow.delivered.len());
}

#[test]
fn a_bottleneck_is_shared_with_cubic_whichever_came_first() {
    // On a faster link the split is less even. A flow that starts late takes part of Cubic's queue for the path itself.
    let cases = [(1.0, 200.0, 0.25), (1.0, 50.0, 0.25), (1.0, 500.0, 0.25), (10.0, 200.0, 0.15), (10.0, 25.0, 0.15)];
    for (megabits, max_queue, min_share) in cases {
        for (game_start, cubic_start) in [(0, 5_000), (5_000, 0)] {
            let model = Model::new(Path { packets_per_second: megabits * MEGABIT, max_queue, jitter: 2, ..OPEN });
            let flows = model.game(BULK, game_start..120_000).cubic(cubic_start..120_000).run(120_000);
            let shares = [0, 1].map(|flow| flows[flow].rate(10_000..120_000) / (megabits * MEGABIT));
            let case = format!("{megabits} Mbit/s, {max_queue} ms, from {game_start}: {shares:?}");
            assert!(shares.iter().all(|&share| share > min_share), "{case}");
        }
    }
}

#[test]
fn two_games_share_a_bottleneck_and_keep_its_queue_short() {
    let flows = Model::new(CAPPED).game(GAME, 0..60_000).game(GAME, 5_000..60_000).run(60_000);
    for flow in flows {
        assert!(flow.rate(10_000..60_000) > 0.35 * MEGABIT, "{}", flow.rate(10_000..60_000));
        assert!(flow.longest_queue(30_000..60_000) < 150.0, "{} ms", flow.longest_queue(30_000..60_000));
    }
}

#[test]
fn the_queue_is_short_again_after_other_traffic_has_ended() {
    let flows = Model::new(CAPPED).game(GAME, 0..40_000).cubic(3_000..15_000).run(40_000);
    assert!(flows[0].longest_queue(26_000..40_000) < 100.0, "{} ms", flows[0].longest_queue(26_000..40_000));
}

#[test]
fn a_longer_route_is_not_taken_for_a_queue_for_long() {
    let flows = Model::new(Path { loss: 0.05, rerouted: 5_000, ..OPEN }).game(GAME, 0..30_000).run(30_000);
    assert!(flows[0].rate(25_000..30_000) > 0.9 * GAME, "{}", flows[0].rate(25_000..30_000));
}

#[test]
fn a_blackout_gets_only_probes_and_its_backlog_is_sent_within_a_second() {
    let flow = &Model::new(Path { blackout: 5_000..8_000, ..OPEN }).game(GAME, 0..10_000).run(10_000)[0];
    assert!(flow.dropped < 130, "{}", flow.dropped);
    // This is the traffic of the blackout and of the second after it.
    assert!(flow.rate(8_000..9_000) >= 3.9 * GAME, "{}", flow.rate(8_000..9_000));
}

#[test]
fn a_sender_of_small_calls_keeps_its_window_while_the_other_direction_queues() {
    let start = Instant::now();
    let mut controller = GameController::new(start, start);
    for call in 0..400 {
        let sent = start + Duration::from_millis(call * 50);
        let now = sent + Duration::from_millis(if call < 20 { 100 } else { 200 + call % 3 * 40 });
        controller.on_sent(sent, 50, call);
        controller.handle_ack(now, sent, 50);
        controller.on_end_acks(now, 0, true, Some(call));
        assert!(controller.window >= MIN_WINDOW, "{} bytes after call {call}", controller.window);
    }
}
