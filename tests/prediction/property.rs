//! Random play by several clients through a bad network, checked against the six statements of docs/prediction.md.
//!
//! A play has rounds. In each, some players are left alone, and the others are pushed, lose their hero, are handed off
//! or cheat. All of them suffer the network. `FARCALL_SEEDS=1000` tries more seeds.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use farcall::{Conditions, ConnectionState, Inbox, Reason, prelude::*, sim::Net};
use fastrand::Rng;

use crate::{game::*, rig::*};

const PLAYERS: usize = 4;
/// The player whose client is in the server's process.
const HOST: usize = 0;
const ROUNDS: usize = 3;
const FRAMES: u32 = 240;
const IDLE_TIMEOUT: Duration = Duration::from_millis(900);

struct Tester {
    client: Client,
    faults: Inbox<Fault>,
    /// The tags of the calls that it has made, for each of its sessions.
    made: BTreeMap<PeerId, Vec<u32>>,
    refusals: BTreeMap<PeerId, usize>,
    /// What it must show in this round, if it is left alone.
    expected: Option<Hero>,
    /// The changes by the server and the refusals in this round.
    disturbances: u64,
    corrections_before: u64,
    cheats: bool,
    handed_off_at: Option<Duration>,
    stick: i8,
    stalled_frames: u32,
}

impl Tester {
    fn new(mut client: Client) -> Self {
        client.insert_state(Journal::default());
        Self {
            faults: client.inbox(),
            client,
            made: BTreeMap::new(),
            refusals: BTreeMap::new(),
            expected: None,
            disturbances: 0,
            corrections_before: 0,
            cheats: false,
            handed_off_at: None,
            stick: 0,
            stalled_frames: 0,
        }
    }

    fn poll(&mut self) {
        let peer = self.client.peer_id();
        self.client.poll();
        // A client that has been in a zone does not wait long for a resume. It joins again, and gets a new hero.
        if self.client.peer_id() != peer && self.handed_off_at.is_some() {
            self.expected = None;
        }
        // The server's call on a channel may arrive after its target has been hidden.
        let is_own = |fault: &Heard<Fault>| !["Hero.sing", "Hero.hear_aside"].contains(&fault.event.error().method());
        for fault in self.faults.drain().filter(is_own) {
            assert!(self.expected.is_none(), "{}", fault.event);
            if let Reason::Disconnected(_) = fault.event.error().reason() {
                continue;
            }
            assert!(matches!(fault.event, Fault::Refused(_)), "{}", fault.event);
            let has_tag = fault.event.error().method() != "Hero.point";
            *self.refusals.entry(peer.unwrap()).or_default() += usize::from(has_tag);
            self.disturbances += 1;
        }
        self.check_frame();
    }

    /// Checks statement 2, and that no rocket is doubled.
    fn check_frame(&self) {
        let tags: BTreeSet<u32> = self.client.iter::<Rocket>().map(|(_, rocket)| rocket.tag).collect();
        assert_eq!(tags.len(), self.client.ids::<Rocket>().len());
        if let Some(expected) = &self.expected {
            let shown = self.client.get(self.client.mine::<Hero>().unwrap()).unwrap();
            assert_eq!((shown.x, shown.steps, shown.ammo), (expected.x, expected.steps, expected.ammo));
        }
    }

    fn act(&mut self, rng: &mut Rng, last_tag: &mut u32) {
        let Some((peer, hero)) = self.client.peer_id().zip(self.client.mine::<Hero>()) else { return };
        let mut tag = || {
            // `cheer` uses the next tag too.
            *last_tag += 2;
            self.made.entry(peer).or_default().push(*last_tag);
            *last_tag
        };
        let mut change = Hero::default();
        if rng.u8(..10) == 0 {
            self.stick = rng.i8(-1..=1);
        }
        let steps = self.client.steps_due(hero);
        for _ in 0..if self.cheats { 3 } else { steps } {
            self.client.at(hero).walk(self.stick, tag());
            (change.x, change.steps) = (change.x + f32::from(self.stick) * STRIDE, change.steps + 1);
        }
        // A player who cannot step makes no other calls either, so that fewer than 256 are unconfirmed.
        match if steps > 0 { rng.u8(..40) } else { u8::MAX } {
            0 | 1 => {
                drop(self.client.at(hero).fire(tag(), rng.u32(1..FUEL)));
                change.ammo = 1;
            }
            2 => self.client.at(hero).cheer(tag()),
            3 => {
                self.client.at(hero).dodge(tag(), rng.u32(..3), 3_000);
                change.x += 1.0;
            }
            4 => drop(self.client.at(hero).report(tag())),
            5 => self.client.at(hero).point(rng.u32(..)),
            6 if self.expected.is_some() => {
                let other = rng.choice(self.client.ids::<Hero>()).unwrap();
                self.client.at(hero).look(other);
            }
            _ => {}
        }
        if let Some(hero) = &mut self.expected {
            (hero.x, hero.steps, hero.ammo) = (hero.x + change.x, hero.steps + change.steps, hero.ammo - change.ammo);
        }
        self.check_frame();
    }
}

struct Play {
    testers: Vec<Tester>,
    server: Server,
    net: Net,
    rng: Rng,
    last_tag: u32,
    /// The rockets of players who were left alone.
    undisturbed_tags: BTreeSet<u32>,
}

impl Play {
    fn new(seed: u64) -> Self {
        let net = Net::new(seed);
        let mut limits = farcall::Limits::default();
        limits.idle_timeout = IDLE_TIMEOUT;
        let mut server = net.server_with(farcall::ServerOptions::new().limits(limits.clone())).unwrap();
        server.insert_state(Journal::default());
        server.on_any::<PeerEvent>(|world, heard| {
            if let PeerEvent::Joined { .. } = heard.event {
                world.spawn_for(heard.target, hero());
            }
        });
        let remote = || net.client_with(farcall::ClientOptions::new().limits(limits.clone())).unwrap();
        let clients = (0..PLAYERS).map(|index| if index == HOST { server.local_client() } else { remote() });
        let testers = clients.map(Tester::new).collect();
        Self { testers, server, net, rng: Rng::with_seed(seed), last_tag: 0, undisturbed_tags: BTreeSet::new() }
    }

    fn frame(&mut self, is_playing: bool) {
        self.net.advance(ms(self.rng.u64(8..26)));
        self.server.poll();
        if is_playing {
            self.interfere();
        }
        // The server flushes after only some of its polls.
        if self.rng.u8(..3) > 0 {
            self.server.flush();
        }
        for tester in &mut self.testers {
            tester.stalled_frames = tester.stalled_frames.saturating_sub(1);
            if tester.stalled_frames == 0 {
                tester.poll();
                let first_tag = self.last_tag + 1;
                if is_playing {
                    tester.act(&mut self.rng, &mut self.last_tag);
                }
                self.undisturbed_tags.extend((first_tag..=self.last_tag).filter(|_| tester.expected.is_some()));
                tester.client.flush();
            }
        }
    }

    /// Returns a player's peer and hero, as the server knows them.
    fn on_server(&self, player: usize) -> Option<(PeerId, Id<Hero>)> {
        let peer = self.testers[player].client.peer_id()?;
        Some((peer, self.server.owned_by::<Hero>(peer).next()?))
    }

    fn interfere(&mut self) {
        let [player, other] = [(); 2].map(|()| self.rng.usize(..PLAYERS));
        let Some(((peer, hero), (other_peer, other_hero))) = self.on_server(player).zip(self.on_server(other)) else {
            return;
        };
        let [may_disturb, may_disturb_other] = [player, other].map(|index| self.testers[index].expected.is_none());
        let tester = &mut self.testers[player];
        match self.rng.u8(..100) {
            // A client that is cut off before it has learnt where to go cannot follow a hand-off.
            0..4 if player != HOST && tester.handed_off_at.is_none_or(|time| self.net.now() > time + ms(1_000)) => {
                let loss = [0.0, 0.05, 0.3, 1.0][self.rng.usize(..4)];
                let link = Conditions::default().delay(ms(self.rng.u64(..120))).jitter(ms(self.rng.u64(..50)));
                self.net.set_conditions_for(&tester.client, link.loss(loss));
            }
            4 => tester.stalled_frames = self.rng.u32(..30),
            5 => _ = self.server.set_budget(peer, [1, 2_000, 1 << 20][self.rng.usize(..3)]),
            6 => _ = self.server.hide(peer, other_hero),
            7 => _ = self.server.reset_sight(peer, other_hero),
            8..12 if may_disturb => {
                self.server.get_mut(hero).unwrap().x += 0.5;
                tester.disturbances += 1;
            }
            12..16 if may_disturb => {
                for _ in 0..self.server.steps_due(hero) {
                    // The step changes the hero and each of its rockets.
                    tester.disturbances += 1 + self.server.owned_by::<Rocket>(peer).count() as u64;
                    self.server.at(hero).walk(0, 0);
                }
            }
            16 if may_disturb && may_disturb_other => {
                // Each keeps the old hero in sight, so that it is still sent the effects of its last calls.
                self.server.reset_sight(peer, hero);
                self.server.reset_sight(other_peer, other_hero);
                self.server.set_owner(hero, other_peer);
                self.server.set_owner(other_hero, peer);
                for index in [player, other] {
                    self.testers[index].disturbances += 2;
                }
            }
            17 if may_disturb && player != HOST && self.is_healthy(player) => {
                self.testers[player].handed_off_at = Some(self.net.now());
                hand_off(&mut self.server, peer);
            }
            _ => {}
        }
    }

    /// Heals a player's link, and returns whether the player is connected. A hand-off needs that.
    fn is_healthy(&mut self, player: usize) -> bool {
        let client = &self.testers[player].client;
        self.net.set_conditions_for(client, lag());
        client.connection() == ConnectionState::Connected && client.stats().round_trip > Duration::ZERO
    }

    fn begin_round(&mut self) {
        for tester in &mut self.testers {
            let hero = tester.client.get(tester.client.mine::<Hero>().unwrap()).unwrap();
            tester.expected = self.rng.bool().then(|| hero.clone());
            tester.cheats = tester.expected.is_none() && self.rng.u8(..4) == 0;
            (tester.disturbances, tester.corrections_before) = (0, tester.client.stats().corrections);
        }
    }

    /// Lets everything arrive, and checks statement 3.
    fn come_to_rest(&mut self) {
        for tester in self.testers.iter().skip(1) {
            self.net.set_conditions_for(&tester.client, lag());
        }
        for peer in self.server.peers() {
            self.server.set_budget(peer, 1 << 20);
        }
        for _ in 0..200 {
            self.frame(false);
        }
        for tester in &self.testers {
            let (client, peer) = (&tester.client, tester.client.peer_id().unwrap());
            assert_eq!(client.connection(), ConnectionState::Connected);
            let corrections = client.stats().corrections - tester.corrections_before;
            assert!(corrections <= tester.disturbances, "{peer}: {corrections} for {}", tester.disturbances);
            assert_eq!(client.predicted().count(), 0);
            for (id, hero) in self.server.iter::<Hero>().filter(|(id, _)| self.server.sees(peer, *id)) {
                let private = if self.server.owner(id) == Some(peer) { hero } else { &Hero::default() };
                assert_eq!(
                    client.get(id),
                    Some(&Hero { steps: private.steps, ammo: private.ammo, secret: 0, ..hero.clone() })
                );
                assert_eq!(client.interpolated(id, |hero| &hero.x), Some(hero.x));
            }
            assert_eq!(client.ids::<Rocket>().collect::<Vec<_>>(), self.server.ids().collect::<Vec<_>>());
            assert!(self.server.iter::<Rocket>().all(|(id, rocket)| client.get(id).unwrap().x == rocket.x));
        }
    }

    /// Checks statement 1.
    fn check_calls(&mut self) {
        let ran = &journal(&mut self.server).ran;
        for tester in &self.testers {
            for (peer, made) in &tester.made {
                let ran: Vec<u32> = ran.iter().filter(|(caller, _)| caller == peer).map(|&(_, tag)| tag).collect();
                assert!(ran.is_sorted_by(|one, next| one < next));
                assert!(ran.iter().all(|tag| made.binary_search(tag).is_ok()));
                if tester.client.peer_id() == Some(*peer) {
                    assert_eq!(ran.len() + tester.refusals.get(peer).unwrap_or(&0), made.len());
                }
            }
        }
    }

    /// Checks statement 4.
    fn check_effects(&mut self) {
        let emitted: BTreeSet<_> = journal(&mut self.server).effects.iter().copied().collect();
        for tester in &mut self.testers {
            let mut counts = BTreeMap::<_, u32>::new();
            for effect in &journal(&mut tester.client).effects {
                *counts.entry(*effect).or_default() += 1;
            }
            // A correction may move a burst to another step, which then plays it again.
            let is_exact = |&(name, tag): &(&str, u32)| name != "burst" || self.undisturbed_tags.contains(&tag);
            let made: BTreeSet<u32> = tester.made.values().flatten().copied().collect();
            let moves = |(name, tag): &(&str, u32)| *name == "burst" && made.contains(tag) && tester.disturbances > 0;
            for (effect, count) in counts.iter().filter(|(effect, _)| is_exact(effect) && !moves(effect)) {
                assert_eq!(*count, 1, "{effect:?}");
            }
            let own = tester.made.get(&tester.client.peer_id().unwrap()).cloned().unwrap_or_default();
            for effect in emitted.iter().filter(|(_, tag)| own.binary_search(&(tag & !1)).is_ok()) {
                assert!(counts.contains_key(effect), "{effect:?}");
            }
        }
        for tester in &mut self.testers {
            journal(&mut tester.client).effects.clear();
        }
        journal(&mut self.server).effects.clear();
        self.undisturbed_tags.clear();
    }

    /// Checks statement 5. The jitter buffer can bunch 100 ms of steps more.
    fn check_limits(&mut self) {
        let journal = journal(&mut self.server);
        let mut excess = BTreeMap::<_, (f64, Duration)>::new();
        for &(hero, caller, time) in journal.steps.iter().filter(|(_, caller, _)| *caller != PeerId::SERVER) {
            let (steps, last) = excess.entry((hero, caller)).or_default();
            *steps = (*steps - (time - std::mem::replace(last, time)).as_secs_f64() * 60.0).max(0.0) + 1.0;
            assert!(*steps <= 76.0 + 7.0, "{steps}");
        }
        assert!(journal.looks.iter().all(|look| look.now - look.view_time <= ms(500)));
    }
}

/// Statement 6 is checked by giving the host's client the same checks as the others.
#[test]
fn whatever_happens_the_six_statements_hold() {
    let number = |name, default| std::env::var(name).map_or(default, |number| number.parse().unwrap());
    let first = number("FARCALL_FIRST_SEED", 0);
    for seed in first..first + number("FARCALL_SEEDS", 8) {
        eprintln!("seed {seed}");
        let mut play = Play::new(seed);
        play.come_to_rest();
        for _ in 0..ROUNDS {
            play.begin_round();
            for _ in 0..FRAMES {
                play.frame(true);
            }
            play.come_to_rest();
            play.check_calls();
            play.check_effects();
        }
        play.check_limits();
        assert!(journal(&mut play.server).ran.len() > 1_000);
    }
}
