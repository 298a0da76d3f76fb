//! A field with a `precision` is close while it moves, exact at rest, and takes few bytes.

use std::collections::VecDeque;

use farcall::{ClientOptions, Conditions, ConnectionState, ServerOptions, prelude::*};
use serde::{Deserialize, Serialize};

use super::{cost, local_rig};
use crate::rig::*;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Rigging {
    pub(super) angle: f64,
    pub(super) is_taut: bool,
    pub(super) knots: Vec<[f32; 2]>,
}

#[derive(Remote, Clone, Debug, Default, PartialEq)]
pub(super) struct Kite {
    #[remote(latest, precision = 0.01)]
    pub(super) at: [f32; 3],
    #[remote(latest, precision = 0.001)]
    pub(super) rigging: Option<Rigging>,
    #[remote(latest, owner_only, precision = 0.5)]
    pub(super) pull: f32,
    #[remote(latest)]
    pub(super) spin: [f32; 4],
    pub(super) history: Vec<Rigging>,
}

#[farcall::methods]
impl Kite {
    #[rpc(to = all, from = anyone, event = Rigged)]
    pub(super) fn rig(&self, _rigging: Rigging) {}
}

/// Where kite `number` is after `tick` ticks of 30 ms. Its first coordinate tells the tick.
pub(super) fn flight(number: usize, tick: u32) -> [f32; 3] {
    let time = tick as f32 * 0.03;
    [tick as f32 * 0.0731, (time + number as f32).sin() * 3.0, number as f32 - time * 1.7]
}

fn tick_of(at: [f32; 3]) -> u32 {
    (at[0] / 0.0731).round() as u32
}

#[track_caller]
fn assert_within<const N: usize>(held: [f32; N], exact: [f32; N], precision: f32) {
    assert!(held.iter().zip(exact).all(|(held, exact)| (held - exact).abs() <= precision), "{held:?} for {exact:?}");
}

struct Sky {
    rig: Rig,
    kites: Vec<Id<Kite>>,
    tick: u32,
}

impl Sky {
    fn new(mut rig: Rig, kites: usize, conditions: Conditions) -> Self {
        let kites =
            (0..kites).map(|number| rig.server.spawn(Kite { at: flight(number, 0), ..Kite::default() })).collect();
        rig.run(500);
        rig.net.set_conditions(conditions);
        Self { rig, kites, tick: 0 }
    }

    /// Runs one tick, checks that every copy is one of the server's values, and returns how old the copies are.
    fn step(&mut self) -> Vec<u32> {
        self.tick += 1;
        for (number, &id) in self.kites.iter().enumerate() {
            self.rig.server.get_mut(id).unwrap().at = flight(number, self.tick);
        }
        self.rig.run(30);
        let mut ages = Vec::new();
        for client in &self.rig.clients {
            for (number, kite) in
                self.kites.iter().enumerate().filter_map(|(number, &id)| Some((number, client.get(id)?)))
            {
                assert_within(kite.at, flight(number, tick_of(kite.at)), 0.01);
                ages.push(self.tick - tick_of(kite.at));
            }
        }
        ages
    }

    fn fly(&mut self, ticks: u32) -> Vec<u32> {
        (0..ticks).flat_map(|_| self.step()).collect()
    }

    /// Returns the bytes for each kite and tick that the first client is sent.
    fn bytes_each(&mut self, ticks: u32) -> f64 {
        let sent = |sky: &Self| sky.rig.server.stats(sky.rig.peer(0)).unwrap().bytes_sent;
        let before = sent(self);
        self.fly(ticks);
        (sent(self) - before) as f64 / f64::from(ticks) / self.kites.len() as f64
    }

    #[track_caller]
    fn assert_exact_at_rest(&mut self) {
        self.rig.run(5_000);
        for client in &self.rig.clients {
            for &id in &self.kites {
                let exact = self.rig.server.get(id).unwrap().at;
                assert_eq!(client.get(id).unwrap().at, exact);
                assert_eq!(client.interpolated(id, |kite| &kite.at), Some(exact));
            }
        }
    }
}

#[test]
fn a_value_is_close_while_it_moves_and_exact_at_rest_whatever_is_lost_or_reordered() {
    for loss in [0.0, 0.05, 0.3, 0.6] {
        let mut rig = Rig::new(2);
        rig.join(ClientOptions::new().wire_version_1());
        let mut sky = Sky::new(rig, 20, lag(40).jitter(ms(70)).loss(loss));
        sky.fly(150);
        sky.rig.net.set_conditions(lag(40).jitter(ms(70)).loss(0.05));
        sky.assert_exact_at_rest();
    }
}

#[test]
fn motion_takes_a_few_bytes_and_a_lost_datagram_costs_only_its_own_tick() {
    let mut sky = Sky::new(Rig::new(1), 100, lag(50).loss(0.05));
    sky.fly(20);
    assert!(sky.bytes_each(100) < 3.0);
    let ages = sky.fly(300);
    assert!(ages.iter().filter(|&&age| age > 2).count() < ages.len() / 100);
}

#[test]
fn the_first_datagram_after_an_outage_of_either_direction_can_be_read() {
    for outage in [3, 20, 40, 100] {
        let mut sky = Sky::new(Rig::new(1), 10, lag(50));
        sky.fly(30);
        sky.rig.net.set_conditions(lag(50).loss(1.0));
        sky.fly(outage);
        sky.rig.net.set_conditions(lag(50));
        sky.fly(2);
        assert!(sky.fly(50).iter().all(|&age| age == 1), "after {outage} ticks");
    }
}

#[test]
fn a_client_that_never_acknowledges_still_follows() {
    let mut sky = Sky::new(Rig::new(1), 5, lag(0));
    let mut silent = sky.rig.clients.remove(0);
    for _ in 0..100 {
        sky.step();
        silent.poll();
        assert_within(silent.get(sky.kites[4]).unwrap().at, flight(4, sky.tick), 0.01);
    }
}

#[test]
fn under_a_small_budget_every_kite_has_its_turn() {
    let mut sky = Sky::new(Rig::with(ServerOptions::new().budget(6_000), 1), 200, lag(30).loss(0.05));
    sky.fly(60);
    assert!(sky.bytes_each(60) * 200.0 < 6_000.0 * 0.03 * 1.2);
    assert!(sky.fly(100).iter().all(|&age| age < 45));
    sky.rig.run(5_000);
    sky.assert_exact_at_rest();
}

#[test]
fn a_kite_that_leaves_and_enters_sight_and_a_client_that_resumes_stay_right() {
    let mut sky = Sky::new(Rig::new(1), 3, lag(40).jitter(ms(60)).loss(0.2));
    let peer = sky.rig.peer(0);
    for turn in 0..40 {
        sky.rig.server.hide(peer, sky.kites[1]);
        sky.fly(turn % 5);
        sky.rig.server.reveal(peer, sky.kites[1]);
        sky.fly(turn % 7);
    }
    sky.rig.net.set_conditions(lag(40).loss(1.0));
    while sky.rig.clients[0].connection() != ConnectionState::Resuming {
        sky.step();
    }
    sky.rig.net.set_conditions(lag(40));
    sky.fly(100);
    assert!(sky.fly(20).iter().all(|&age| age <= 2));
    sky.assert_exact_at_rest();
}

#[test]
fn a_value_made_of_floats_may_change_its_form_or_stop_being_finite() {
    let mut rig = Rig::new(1);
    rig.net.set_conditions(lag(20));
    let id = rig.show(Kite::default());
    let inbox = rig.clients[0].inbox();
    let mut sent = VecDeque::new();
    for tick in 0..200_u16 {
        let angle =
            [f64::from(tick) * 0.01234, f64::INFINITY, 1e300, -1e8 - f64::from(tick) / 7.0][usize::from(tick / 10 % 4)];
        let knots = vec![[f32::from(tick) / 3.0, 1.0]; [0, 2, 3, 150, 2_000][usize::from(tick / 40)]];
        let rigging = (tick % 17 != 0).then_some(Rigging { angle, is_taut: tick % 6 < 3, knots });
        rig.server.get_mut(id).unwrap().rigging = rigging.clone();
        sent.push_back(rigging);
        rig.run(30);
        match (&rig.clients[0].get(id).unwrap().rigging, sent.pop_front().unwrap()) {
            (Some(held), Some(exact)) => {
                assert!(held.angle == exact.angle || (held.angle - exact.angle).abs() <= 0.001, "{held:?}");
                assert_eq!((held.is_taut, held.knots.len()), (exact.is_taut, exact.knots.len()));
                assert_within(
                    held.knots.last().copied().unwrap_or_default(),
                    exact.knots.last().copied().unwrap_or_default(),
                    0.001,
                );
            }
            (held, exact) => assert_eq!(*held, exact),
        }
    }
    assert_eq!(faults(&inbox), []);
}

#[test]
fn only_the_owner_is_sent_an_owner_only_value_and_the_server_never_rounds_its_own() {
    let mut rig = Rig::new(2);
    let id = rig.show(Kite::default());
    for tick in 0..60_u8 {
        let owner = usize::from(tick / 20 % 2);
        let peer = rig.peer(owner);
        rig.server.set_owner(id, peer);
        rig.run(20);
        let pull = 10.1 + f32::from(tick);
        rig.server.get_mut(id).unwrap().pull = pull;
        rig.run(20);
        assert_eq!(rig.server.get(id).unwrap().pull, pull);
        assert_eq!([owner, 1 - owner].map(|client| rig.clients[client].get(id).unwrap().pull), [pull.round(), 0.0]);
    }
}

#[test]
fn a_first_sight_is_exact_and_a_datagram_of_the_same_value_does_not_round_it() {
    let mut sky = Sky::new(Rig::new(1), 1, lag(0));
    let (peer, id) = (sky.rig.peer(0), sky.kites[0]);
    sky.rig.server.hide(peer, id);
    sky.fly(5);
    sky.rig.server.get_mut(id).unwrap().at = flight(0, 6);
    sky.rig.server.reveal(peer, id);
    sky.rig.run(20);
    assert_eq!(sky.rig.clients[0].get(id).unwrap().at, flight(0, 6));
}

#[test]
fn slow_updates_are_interpolated_evenly_and_a_teleport_is_a_jump() {
    let mut rig = Rig::new(1);
    rig.net.set_conditions(lag(20));
    let id = rig.show(Kite::default());
    let mut drawn = Vec::new();
    for frame in 0..800_u16 {
        if frame % 20 == 0 {
            rig.server.get_mut(id).unwrap().at[0] = f32::from(frame) * 0.050_17 + if frame < 700 { 0.0 } else { 500.0 };
        }
        if frame == 700 {
            rig.server.teleport(id);
        }
        rig.run(10);
        drawn.push(rig.clients[0].interpolated(id, |kite| &kite.at).unwrap()[0]);
    }
    assert!(drawn[400..690].windows(2).all(|pair| (0.04..0.06).contains(&(pair[1] - pair[0]))), "{drawn:?}");
    assert!(drawn.iter().all(|x| !(40.0..500.0).contains(x)));
}

#[test]
fn the_quantized_fields_of_one_part_change_in_one_event() {
    let mut rig = Rig::new(1);
    let id = rig.show(Kite::default());
    let events = rig.clients[0].inbox::<Lifecycle<Kite>>();
    *rig.server.get_mut(id).unwrap() = Kite { at: [1.0; 3], rigging: Some(Rigging::default()), ..Kite::default() };
    rig.run(500);
    assert_eq!(events.drain().len(), 1);
}

#[test]
fn without_a_precision_changes_of_the_same_form_cost_their_floats_and_their_handles() {
    let mut rig = local_rig();
    let kites: Vec<_> = (0..50).map(|_| rig.server.spawn(Kite::default())).collect();
    rig.run(1_000);
    let bytes = cost(&mut rig, |rig| {
        for (number, &id) in kites.iter().enumerate() {
            rig.server.get_mut(id).unwrap().spin = [number as f32 / 7.0, f32::MAX, -0.1, 1e-40];
        }
    });
    assert!(bytes < 50 * 17 + 20, "{bytes}");
    assert!(kites.iter().all(|&id| rig.clients[0].get(id) == rig.server.get(id)));
}

#[test]
fn a_client_with_no_memory_for_baselines_goes_on_without_them() {
    let mut rig = Rig::new(0);
    rig.join(ClientOptions::new().limits(limits(|limits| limits.world_bytes = 60_000)));
    let mut sky = Sky::new(rig, 10, lag(0));
    assert!(sky.fly(200).iter().all(|&age| age == 0));
}
