//! Measures what one bot sees. A game needs none of this.

use std::{
    collections::HashMap,
    mem,
    time::{Duration, Instant},
};

use arena_rules::{Fighter, Fired, Launched, Point, Rocket, Shot, distance, touches_wall};
use farcall::{Inbox, prelude::*};

use crate::bot::drawn_enemies;

/// Play is not normal if the bot could not step, or has heard of no other fighter, for this long.
const MAX_SILENCE: Duration = Duration::from_millis(150);
/// Play is normal again once it has been so for this long.
const CALM: Duration = Duration::from_millis(500);

#[derive(Clone, Default)]
pub(crate) struct Report {
    inputs: u32,
    late_inputs: u32,
    corrections: u64,
    /// The corrections in polls that brought no hit and no respawn, while no own rocket was near another fighter.
    unexplained_corrections: u64,
    shots: u32,
    hits: u32,
    rockets: u32,
    effects: u32,
    doubles: u32,
}

/// One figure, and whether it is as it should be.
pub(crate) struct Finding {
    pub(crate) text: String,
    pub(crate) holds: bool,
}

impl Report {
    pub(crate) fn total(reports: impl IntoIterator<Item = Self>) -> Self {
        reports.into_iter().fold(Self::default(), |sum, one| Self {
            inputs: sum.inputs + one.inputs,
            late_inputs: sum.late_inputs + one.late_inputs,
            corrections: sum.corrections + one.corrections,
            unexplained_corrections: sum.unexplained_corrections + one.unexplained_corrections,
            shots: sum.shots + one.shots,
            hits: sum.hits + one.hits,
            rockets: sum.rockets + one.rockets,
            effects: sum.effects + one.effects,
            doubles: sum.doubles + one.doubles,
        })
    }

    /// A client cannot see the steps that the server has made for it. Each of them explains one more correction.
    pub(crate) fn findings(&self, server_steps: u64) -> Vec<Finding> {
        let Self { inputs, late_inputs, corrections, shots, hits, rockets, effects, doubles, .. } = *self;
        let unexplained = self.unexplained_corrections.saturating_sub(server_steps);
        let hit_rate = 100.0 * f64::from(hits) / f64::from(shots.max(1));
        let findings = [
            (
                format!("{} of {inputs} inputs showed in the same frame", inputs - late_inputs),
                inputs > 0 && late_inputs == 0,
            ),
            (format!("{unexplained} of {corrections} corrections came without interference"), unexplained == 0),
            (format!("{hits} of {shots} shots at the drawn target hit: {hit_rate:.1}%"), hit_rate >= 97.0),
            (format!("{doubles} of {rockets} rockets and {effects} effects were doubled"), rockets > 0 && doubles == 0),
        ];
        findings.into_iter().map(|(text, holds)| Finding { text, holds }).collect()
    }
}

pub(crate) struct Observer {
    report: Report,
    changes: Inbox<Lifecycle<Fighter>>,
    shots_shown: Inbox<Fired>,
    launches_shown: Inbox<Launched>,
    faults: Inbox<Fault>,
    /// In how many polls the bot has heard of a refused call.
    pub(crate) refusals: usize,
    /// How many of the bot's own effects may still be shown, by the point that they were aimed at.
    unshown: HashMap<[u32; 2], u32>,
    unanswered: Vec<(Id<Fighter>, Reply<Shot>)>,
    corrections: u64,
    was_rocket_near_enemy: bool,
    stepped_at: Instant,
    heard_at: Instant,
    /// While the bot recovers from an outage: when play was last not normal.
    troubled_at: Option<Instant>,
    recovered_at: Option<Instant>,
}

impl Observer {
    pub(crate) fn new(client: &mut Client) -> Self {
        Self {
            report: Report::default(),
            changes: client.inbox(),
            shots_shown: client.inbox(),
            launches_shown: client.inbox(),
            faults: client.inbox(),
            refusals: 0,
            unshown: HashMap::new(),
            unanswered: Vec::new(),
            corrections: 0,
            was_rocket_near_enemy: false,
            stepped_at: Instant::now(),
            heard_at: Instant::now(),
            troubled_at: None,
            recovered_at: None,
        }
    }

    pub(crate) fn report(&self) -> Report {
        Report { shots: self.report.shots + self.unanswered.len() as u32, ..self.report.clone() }
    }

    /// Call it when an outage ends.
    pub(crate) fn await_recovery(&mut self) {
        self.troubled_at = Some(Instant::now());
    }

    /// When play became normal again.
    pub(crate) fn recovered_at(&self) -> Option<Instant> {
        self.recovered_at
    }

    pub(crate) fn after_step(&mut self, before: &Fighter, after: &Fighter) {
        self.stepped_at = Instant::now();
        if before.is_alive() {
            let may_be_stuck = touches_wall(before.position, 2.0 * Fighter::RADIUS) || before.push != [0.0; 2];
            self.count_input(after.facing != before.facing && (after.position != before.position || may_be_stuck));
        }
    }

    pub(crate) fn after_shot(&mut self, fighter: &Fighter, aim: Point, target: Id<Fighter>, reply: Reply<Shot>) {
        self.count_input(!fighter.can_fire());
        *self.unshown.entry(aim.map(f32::to_bits)).or_default() += 1;
        self.unanswered.push((target, reply));
    }

    pub(crate) fn after_launch(&mut self, client: &Client, aim: Point, rockets_before: usize) {
        self.count_input(client.all_mine::<Rocket>().count() == rockets_before + 1);
        *self.unshown.entry(aim.map(f32::to_bits)).or_default() += 1;
        self.report.rockets += 1;
    }

    fn count_input(&mut self, has_shown: bool) {
        self.report.inputs += 1;
        self.report.late_inputs += u32::from(!has_shown);
    }

    pub(crate) fn after_poll(&mut self, client: &Client, me: Id<Fighter>) {
        self.count_answers();
        self.count_doubles(client, me);
        let is_unexplained = self.count_corrections(client, me);
        let was_refused = self.faults.drain().len() > 0;
        self.refusals += usize::from(was_refused);
        let Some(troubled_at) = self.troubled_at else {
            self.report.unexplained_corrections += u64::from(is_unexplained && !was_refused);
            return;
        };
        if is_unexplained || was_refused || self.stepped_at.min(self.heard_at).elapsed() > MAX_SILENCE {
            self.troubled_at = Some(Instant::now());
        } else if troubled_at.elapsed() > CALM {
            self.recovered_at = self.troubled_at.take();
        }
    }

    fn count_answers(&mut self) {
        self.unanswered.retain(|(target, reply)| {
            let Some(answer) = reply.try_take() else { return true };
            // A fighter who was killed a moment before has fired no shot.
            self.report.shots += u32::from(answer != Ok(Shot::NotFired));
            self.report.hits += u32::from(answer == Ok(Shot::Hit(*target)));
            false
        });
    }

    fn count_doubles(&mut self, client: &Client, me: Id<Fighter>) {
        let shots = self.shots_shown.drain().map(|heard| (heard.target, heard.event.aim));
        let launches = self.launches_shown.drain().map(|heard| (heard.target, heard.event.aim));
        for (_, aim) in shots.chain(launches).filter(|(fighter, _)| *fighter == me) {
            let unshown = self.unshown.entry(aim.map(f32::to_bits)).or_default();
            self.report.effects += 1;
            self.report.doubles += u32::from(*unshown == 0);
            *unshown = unshown.saturating_sub(1);
        }
        // Rockets are launched 40 steps apart, so two that fly to one point from the same place are one rocket.
        let rockets: Vec<_> = client.all_mine::<Rocket>().filter_map(|id| client.get(id)).collect();
        let is_doubled = |pair: &[&Rocket]| {
            pair[0].aim == pair[1].aim && !pair[0].has_exploded && distance(pair[0].position, pair[1].position) < 6.0
        };
        self.report.doubles += rockets.windows(2).filter(|pair| is_doubled(pair)).count() as u32;
    }

    /// Returns whether this poll made a correction that no other player and no respawn has caused.
    fn count_corrections(&mut self, client: &Client, me: Id<Fighter>) -> bool {
        let mut was_hit_or_respawned = false;
        for Heard { target, event, .. } in self.changes.drain() {
            was_hit_or_respawned |=
                target == me && matches!(event, Lifecycle::Changed { fields, .. } if fields.contains("health"));
            if target != me {
                self.heard_at = Instant::now();
            }
        }
        // Whether a rocket touches a fighter can differ between the sides, after a lost update.
        let enemies = drawn_enemies(client, me);
        let is_near_enemy = |rocket: &Rocket| enemies.iter().any(|&(_, at)| distance(at, rocket.position) < 4.0);
        let is_rocket_near_enemy = client.all_mine::<Rocket>().filter_map(|id| client.get(id)).any(is_near_enemy);
        let may_have_touched =
            mem::replace(&mut self.was_rocket_near_enemy, is_rocket_near_enemy) || is_rocket_near_enemy;

        let corrections = client.stats().corrections;
        let is_corrected = mem::replace(&mut self.corrections, corrections) != corrections;
        self.report.corrections += u64::from(is_corrected);
        is_corrected && !was_hit_or_respawned && !may_have_touched
    }
}
