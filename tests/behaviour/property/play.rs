//! Draws the steps, and keeps its own record of who should see and run what.

use std::{
    collections::{HashMap, HashSet},
    time::Duration,
};

use farcall::{
    ClientOptions, Conditions, ConnectionState, Inbox, Room, ServerOptions, Side, Spawn, Usage, View, World,
    prelude::*, sim::Net,
};
use fastrand::Rng;

use super::{
    secrets::{self, Card},
    structure::{centre_of, find_orphan, view},
    trouble::{self, Depot, Troublemaker},
    types::*,
    waiting::{self, Oracle, Question, Recital},
};
use crate::{raw, rig::*};

/// How long a player's link stays cut. One cut is far shorter than a reply's time-out.
pub(super) const CUT: Duration = Duration::from_secs(12);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Eye {
    At([f32; 2]),
    On(Id<Spot>),
}

/// What the test knows of one client.
pub(super) struct Player {
    pub(super) faults: Inbox<Fault>,
    /// The numbers of its reliable calls that await no reply.
    pub(super) told: Vec<u32>,
    /// The number, the time and the reply of each of its other calls.
    pub(super) asked: Vec<(u32, Duration, Reply<u32>)>,
    /// The times at which its own link was cut.
    pub(super) cuts: Vec<Duration>,
    /// The numbers of the server's reliable calls that were sent to it.
    pub(super) due: Vec<u32>,
    pub(super) rooms: HashSet<Room>,
    pub(super) overrides: HashMap<AnyId, bool>,
    /// The eye, the radius and the hysteresis.
    pub(super) view: Option<(Eye, f32, f32)>,
    pub(super) added_views: Vec<(Eye, f32, f32)>,
    pub(super) recitals: Vec<Recital>,
    pub(super) questions: Vec<Question>,
    /// Whether it speaks wire version 1.
    pub(super) is_old: bool,
}

pub(super) struct Play {
    pub(super) rig: Rig,
    pub(super) players: Vec<Player>,
    pub(super) room_of: HashMap<AnyId, Room>,
    pub(super) server_faults: Inbox<Fault>,
    pub(super) at_start: Usage,
    pub(super) troublemakers: Vec<Troublemaker>,
    /// The cards that still hold their secrets.
    cards: Vec<Id<Card>>,
    pub(super) rng: Rng,
    pub(super) rooms: [Room; 2],
    numbers: u32,
}

/// Runs `body`, during which game code is allowed to run.
pub(super) fn allowed<R>(body: impl FnOnce() -> R) -> R {
    MAY_RUN.set(true);
    let result = body();
    MAY_RUN.set(false);
    result
}

/// Makes a machine check that a pawn's events come only after the pawn has appeared and before it has gone.
fn watch<S: Side>(world: &mut World<S>) {
    world.insert_state(Journal::default());
    world.on_any::<Lifecycle<Pawn>>(|world, heard| {
        let present = &mut world.state::<Journal>().present;
        let fits = match heard.event {
            Lifecycle::Appeared => present.insert(heard.target),
            Lifecycle::Gone { .. } => present.remove(&heard.target),
            _ => present.contains(&heard.target),
        };
        check(world, fits && MAY_RUN.get(), || format!("{heard:?} is out of place"));
        let drift = world.get(heard.target).map(|pawn| pawn.drift);
        check(world, drift.is_none_or(is_close_to_a_drift), || format!("the server never had {drift:?}"));
        let orphan = find_orphan(world);
        check(world, orphan.is_none(), || format!("{orphan:?} is here without its parent at {heard:?}"));
    });
    world.on_any::<PawnEvent>(|world, heard| {
        let is_here = world.state::<Journal>().present.contains(&heard.target);
        check(world, is_here, || format!("{heard:?} on a pawn that is not here"));
    });
}

/// Runs one frame of the server. Neither what it allocates nor any backlog may exceed `backlog_bytes` for each peer.
fn poll_within_the_memory_bound(server: &mut Server) {
    let max_bytes = trouble::server_limits().backlog_bytes;
    let peers = server.peers().len();
    let heap = allocation_counter::measure(|| {
        server.poll();
        server.flush();
    });
    assert!(heap.bytes_max as usize <= (peers + 1) * max_bytes, "one frame took {} bytes", heap.bytes_max);
    assert!(server.peers().all(|peer| server.stats(peer).unwrap().backlog_bytes <= max_bytes + (64 << 10)));
}

impl Play {
    pub(super) fn new(seed: u64, loss: f64, first_is_local: bool) -> Self {
        let net = Net::new(seed);
        net.set_conditions(lag(20).jitter(ms(80)).loss(loss));
        let mut play = Self::on(net, seed, first_is_local);
        for _ in 0..2 {
            play.join(false);
        }
        play
    }

    /// Starts a play with one client, on a perfect network.
    pub(super) fn alone(seed: u64, is_local: bool) -> Self {
        let mut play = Self::on(Net::new(seed), seed, is_local);
        play.run(200);
        play
    }

    fn on(net: Net, seed: u64, first_is_local: bool) -> Self {
        let mut server = net.server_with(ServerOptions::new().limits(trouble::server_limits())).unwrap();
        watch(&mut server);
        let rooms = [(); 2].map(|()| server.new_room());
        let server_faults = server.inbox();
        let at_start = server.usage();
        server.spawn_singleton(Depot::default());
        server.spawn_singleton(Oracle::default());
        let rig = Rig { clients: vec![], server, net };
        let mut play = Self {
            rig,
            players: vec![],
            room_of: HashMap::new(),
            server_faults,
            at_start,
            troublemakers: vec![],
            cards: vec![],
            rng: Rng::with_seed(seed),
            rooms,
            numbers: 0,
        };
        play.join(first_is_local);
        play
    }

    fn join(&mut self, is_local: bool) {
        let is_old = !is_local && self.players.len() % 3 == 2;
        let mut client = if is_local {
            self.rig.server.local_client()
        } else if is_old {
            self.rig.net.client_with(ClientOptions::new().wire_version_1()).unwrap()
        } else {
            self.rig.net.client_with(ClientOptions::new()).unwrap()
        };
        watch(&mut client);
        secrets::watch_cards(&mut client);
        let (told, asked, cuts, due, rooms, overrides, view, added_views, recitals, questions) = Default::default();
        let faults = client.inbox();
        let player =
            Player { faults, told, asked, cuts, due, rooms, overrides, view, added_views, recitals, questions, is_old };
        self.players.push(player);
        self.rig.clients.push(client);
    }

    pub(super) fn run(&mut self, millis: u64) {
        self.replace_lost_eyes();
        let Rig { clients, server, net } = &mut self.rig;
        let mut clients: Vec<_> =
            clients.iter_mut().chain(self.troublemakers.iter_mut().filter_map(Troublemaker::polling_client)).collect();
        allowed(|| {
            for client in &mut clients {
                client.flush();
            }
            server.flush();
            for _ in 0..millis / 10 {
                net.advance(ms(10));
                waiting::recite(server);
                poll_within_the_memory_bound(server);
                for client in &mut clients {
                    client.poll();
                    client.flush();
                }
            }
        });
    }

    /// When the object that a view follows has gone, the view stays at a position that the test does not know. This
    /// moves such views to known positions.
    fn replace_lost_eyes(&mut self) {
        for (player, client) in self.players.iter_mut().zip(&self.rig.clients) {
            let server = &mut self.rig.server;
            for (eye, ..) in
                player.added_views.extract_if(.., |(eye, ..)| centre_of(server, *eye).is_none()).collect::<Vec<_>>()
            {
                server.remove_view(client.peer_id().unwrap(), view(eye, 0.0, 0.0));
            }
            if let Some((eye, radius, margin)) = player.view
                && centre_of(server, eye).is_none()
            {
                player.view = Some((Eye::At([0.0; 2]), radius, margin));
                server.set_view(client.peer_id().unwrap(), View::at([0.0; 2], radius).hysteresis(margin));
            }
        }
    }

    pub(super) fn tag(&mut self, instance: u32) -> Tag {
        self.numbers += 1;
        Tag { number: self.numbers, instance }
    }

    pub(super) fn point(&mut self) -> [f32; 2] {
        [(); 2].map(|()| self.rng.i8(-60..60).into())
    }

    pub(super) fn step(&mut self, has_crowd: bool) {
        let player = self.rng.usize(..self.players.len());
        match self.rng.u32(..105) {
            0..20 => {
                let millis = 10 * self.rng.u64(1..6);
                let number = self.tag(0).number;
                for (_, pawn) in self.rig.server.iter_mut::<Pawn>().filter(|(_, pawn)| pawn.instance % 4 == 0) {
                    pawn.drift = drift(number);
                }
                self.run(millis);
            }
            20..28 => self.spawn(player),
            28..45 => self.change_an_object(player),
            45..58 => self.change_sight(player),
            58..72 => self.call_from_the_server(player),
            72..98 => self.call_from_a_client(player),
            98 if has_crowd && self.players.len() < 6 => self.join(false),
            99 if has_crowd => self.disturb(player),
            100 if has_crowd => self.make_trouble(),
            101 if self.rng.u8(..8) == 0 => self.move_a_crowd(),
            102.. => self.play_a_card(player),
            _ => {}
        }
    }

    /// Makes a step, and sometimes one more with children, views, groups, streams or cancellations.
    pub(super) fn step_with_structure(&mut self, has_crowd: bool) {
        self.step(has_crowd);
        let player = self.rng.usize(..self.players.len());
        match self.rng.u8(..10) {
            0 | 1 => self.change_structure(player),
            2 => self.wait_or_cancel(player),
            _ => {}
        }
    }

    fn make_trouble(&mut self) {
        match self.troublemakers.get_mut(self.rng.usize(..2)) {
            Some(troublemaker) => troublemaker.misbehave(&self.rig.net, self.rng.u8(..8)),
            None => {
                let mut client = self.rig.net.client();
                watch(&mut client);
                self.troublemakers.push(Troublemaker::new(client));
            }
        }
    }

    fn move_a_crowd(&mut self) {
        if self.rig.server.ids::<Pawn>().len() < 60 {
            for _ in 0..60 {
                self.spawn(0);
            }
        }
        let cargo = self.tag(0).number.to_string().repeat(self.rng.usize(..100));
        if self.rig.server.get(Board::ID).is_some() {
            allowed(|| self.rig.server.at(Board::ID).order(cargo));
        }
    }

    fn play_a_card(&mut self, player: usize) {
        let to = self.rig.clients[self.rng.usize(..self.players.len())].peer_id();
        let Rig { clients, server, .. } = &mut self.rig;
        let client = &mut clients[player];
        let (Some(owner), Some(to)) = (client.peer_id(), to) else { return };
        match self.cards.iter().position(|&card| client.get(card).is_some()) {
            Some(card) => allowed(|| secrets::play(server, client, self.cards.remove(card), to, self.rng.u8(..8))),
            None => self.cards.push(secrets::deal(server, owner)),
        }
    }

    fn spawn(&mut self, player: usize) {
        let instance = self.tag(0).number;
        if self.rng.u8(..8) == 0 {
            // The new board has the same id, but a `reveal` or `hide` of the old board does not apply to it.
            for player in &mut self.players {
                player.overrides.remove(&Board::ID.any());
            }
            self.rig.server.spawn_singleton(Board { instance, posts: vec![] });
            return;
        }
        let mut spawn = Spawn::new(Pawn { instance, ammo: 5, secret: self.rng.u32(..5), charge: 7, ..Pawn::default() });
        if let Some(owner) = self.rig.clients[player].peer_id().filter(|_| self.rng.bool()) {
            spawn = spawn.owner(owner);
        }
        if self.rng.bool() {
            spawn = spawn.part(Spot { at: self.point() });
        }
        let room = self.rooms.get(self.rng.usize(..5)).copied();
        let id = self.rig.server.spawn_with(room.into_iter().fold(spawn, Spawn::room));
        self.room_of.extend(room.map(|room| (id.any(), room)));
    }

    fn change_an_object(&mut self, player: usize) {
        let Some(id) = self.rng.choice(self.rig.server.ids::<Pawn>()) else { return };
        let number = self.tag(0).number;
        let at = self.point();
        let server = &mut self.rig.server;
        let pawn = server.get_mut(id).unwrap();
        match self.rng.u8(..20) {
            0 => pawn.wear += 1,
            1 => (pawn.ammo, pawn.secret) = (number, number % 3),
            2 | 3 => pawn.heading = number,
            4 => pawn.charge = number,
            5..8 => {
                if let Some(spot) = server.get_mut(id.cast::<Spot>()) {
                    spot.at = at;
                }
            }
            8 => _ = server.attach(id, Shield { instance: number, strength: 0 }),
            9 if number.is_multiple_of(2) => _ = server.detach(id.cast::<Shield>()),
            9 => _ = server.detach(id.cast::<Spot>()),
            10 => _ = server.attach(id, Spot { at }),
            11 => {
                _ = server.set_owner(
                    id,
                    self.rig.clients[player].peer_id().filter(|_| !number.is_multiple_of(4)).unwrap_or_default(),
                )
            }
            12 => pawn.cargo = number.to_string().repeat(self.rng.usize(..1_000)),
            13 => pawn.trail = number.to_string().repeat(self.rng.usize(..1_000)),
            14 | 15 => {
                let start = self.rng.usize(..=pawn.log.len());
                let end = self.rng.usize(start..=pawn.log.len());
                pawn.log.splice(start..end, (0..self.rng.u32(..20)).map(|instance| Tag { number, instance }));
            }
            16 => pawn.diary.extend([Tag { number, instance: 0 }; 5]),
            17 => pawn.cargo.insert(pawn.cargo.len() / 2, '+'),
            _ => _ = server.despawn(id),
        }
    }

    fn change_sight(&mut self, player: usize) {
        let (Some(peer), Some(id)) =
            (self.rig.clients[player].peer_id(), self.rng.choice(self.rig.server.ids::<Pawn>()))
        else {
            return;
        };
        let room = self.rooms[self.rng.usize(..2)];
        let at = self.point();
        let server = &mut self.rig.server;
        let player = &mut self.players[player];
        let radius = self.rng.u8(5..70).into();
        let margin = if self.rng.bool() { 0.0 } else { 8.0 };
        match self.rng.u8(..10) {
            0 | 1 => _ = (server.enter_room(peer, room), player.rooms.insert(room)),
            2 => _ = (server.leave_room(peer, room), player.rooms.remove(&room)),
            3 => _ = (server.set_room(id, room), self.room_of.insert(id.any(), room)),
            4 => _ = (server.set_room(id, None), self.room_of.remove(&id.any())),
            5 => _ = (server.reveal(peer, id), player.overrides.insert(id.any(), true)),
            6 => _ = (server.hide(peer, id), player.overrides.insert(id.any(), false)),
            7 => _ = (server.reset_sight(peer, id), player.overrides.remove(&id.any())),
            _ if server.get(id.cast::<Spot>()).is_some() => {
                server.set_view(peer, View::following(id, radius).hysteresis(margin));
                player.view = Some((Eye::On(id.cast()), radius, margin));
            }
            _ => {
                server.set_view(peer, View::at(at, radius).hysteresis(margin));
                player.view = Some((Eye::At(at), radius, margin));
            }
        }
    }

    fn call_from_the_server(&mut self, player: usize) {
        let Some(id) = self.rng.choice(self.rig.server.ids::<Pawn>()) else { return };
        let Pawn { instance, wear, .. } = *self.rig.server.get(id).unwrap();
        let tag = self.tag(instance);
        let server = &mut self.rig.server;
        let only = self.rig.clients[player].peer_id().filter(|&peer| server.sees(peer, id) && self.rng.u8(..3) == 0);
        let kind = self.rng.u8(..4);
        allowed(|| match (kind, only) {
            (0, Some(peer)) => server.to(peer).at(id).notice(tag, wear),
            (_, Some(peer)) => server.to(peer).at(id).wear_down(tag),
            (0, None) => server.at(id).wear_down(tag),
            (1, None) => server.at(id).turn(tag, tag.number, wear),
            (2, None) => server.at(id).stream(tag, wear),
            (_, None) => server.at(id).flash(tag),
        });
        for (player, client) in self.players.iter_mut().zip(&self.rig.clients) {
            let gets_it =
                client.peer_id().is_some_and(|peer| server.sees(peer, id) && only.is_none_or(|only| only == peer));
            player.due.extend((gets_it && (kind < 3 || only.is_some())).then_some(tag.number));
        }
    }

    fn call_from_a_client(&mut self, index: usize) {
        let Some(id) = self.rng.choice(self.rig.clients[index].ids::<Pawn>()) else { return };
        let tag = self.tag(self.rig.clients[index].get(id).unwrap().instance);
        let client = &mut self.rig.clients[index];
        let player = &mut self.players[index];
        let shield = client.get(id.cast::<Shield>()).map(|shield| Tag { instance: shield.instance, ..tag });
        let board = client.get(Board::ID).map(|board| Tag { instance: board.instance, ..tag });
        match (self.rng.u8(..20), shield, board) {
            (0..3, ..) => return player.asked.push((tag.number, client.local_time(), client.at(id).reload(tag))),
            (3..5, ..) => return client.at(id).flash(tag),
            (5..8, ..) => return client.at(id).drive(tag),
            (8, ..) => {
                return *client.get_mut(id).unwrap() = Pawn {
                    instance: tag.instance,
                    wear: 9,
                    ammo: 9,
                    secret: 9,
                    heading: 9,
                    charge: 9,
                    ..Pawn::default()
                };
            }
            (9, ..) => client.at(id).respawn(tag),
            (10..14, Some(tag), _) => client.at(id.cast::<Shield>()).boost(tag),
            (14..16, _, Some(tag)) => client.at(Board::ID).post(tag),
            (16..18, ..) => client.at(id).upload(tag),
            _ => client.at(id).wear_down(tag),
        }
        player.told.push(tag.number);
    }

    /// A client leaves, is cut off for a while, or a stranger sends noise.
    fn disturb(&mut self, player: usize) {
        match self.rng.u8(..4) {
            0 if self.players.len() > 2 => drop((self.players.remove(player), self.rig.clients.remove(player))),
            // Cuts without a pause between them would outlast the grace period.
            1 if player > 0 && self.rig.clients[player].connection() == ConnectionState::Connected => {
                self.rig.net.set_conditions_for(&self.rig.clients[player], Conditions::default().loss(1.0));
                self.players[player].cuts.push(self.rig.clients[player].local_time());
                for _ in 0..40 {
                    self.step(false);
                }
                self.run(CUT.as_millis() as u64);
                self.rig.net.set_conditions_for(&self.rig.clients[player], lag(20).jitter(ms(80)).loss(0.3));
            }
            _ => {
                let mut stranger = allowed(|| raw::Raw::join(&mut self.rig));
                let noise: Vec<u8> = (0..self.rng.usize(1..60)).map(|_| self.rng.u8(..)).collect();
                stranger.send_datagram(&noise);
                stranger.send(&raw::batch(&noise));
                stranger.send_on(self.rng.u8(1..16), &noise);
                self.run(300);
            }
        }
    }

    pub(super) fn come_to_rest(&mut self) {
        self.run(15_000);
        // A flooder's calls may be held back for minutes, and a player whose goodbye was lost has yet to time out.
        let Rig { clients, server, .. } = &mut self.rig;
        for peer in server.peers().filter(|&peer| clients.iter().all(|client| client.peer_id() != Some(peer))) {
            server.kick(peer, "the play is over");
        }
        self.troublemakers.clear();
        self.run(5_000);
        self.run(10_000);
    }
}
