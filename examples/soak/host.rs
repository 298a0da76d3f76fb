//! The server. Its data about a client is in that client's `Player`, and is removed with it.

use std::{
    sync::atomic::{AtomicI64, Ordering::Relaxed},
    thread,
    time::{Duration, Instant},
};

use farcall::{Reason, Room, ServerOptions, Spawn, View, prelude::*};
use fastrand::Rng;

use crate::{
    Outcome,
    game::{
        self, Bell, Body, Chest, DIARY_ENTRIES, GRACE, HYSTERESIS, Lock, Odometer, Picture, Player, RADIUS, ROOMS,
        TICK, TICKS_PER_TURN,
    },
    process::{self, Order, Report, report},
    tally::{MAIN, SIDE, Tally, is_from_leaving},
    verdict::fail,
};

/// A download's bytes per tick. They fill the backlog of a client that does not poll in about 8 s.
const CHUNK: usize = 3 << 10;
/// The time that the server gets to empty its tables. It may remember a client that left for the grace period.
const EMPTYING: Duration = GRACE.saturating_add(Duration::from_secs(3));

/// Counts the replies that have not ended. A reply must end even when its player has gone.
static OPEN_REPLIES: AtomicI64 = AtomicI64::new(0);

struct Host {
    server: Server,
    rooms: [Room; ROOMS],
    bell: Id<Bell>,
    rng: Rng,
}

pub(crate) fn run(seed: u64) -> Outcome {
    let orders = process::orders();
    let mut host = Host::start(seed)?;
    host.server.poll();
    host.server.flush();
    let at_start = host.server.usage();
    report(&Report::Listening { address: host.server.local_addr(), invite: host.server.invite() });

    let mut is_resting = false;
    let mut finishing = None;
    for tick in 0.. {
        let began = Instant::now();
        host.server.poll();
        for order in orders.try_iter() {
            match order {
                Order::Rest => is_resting = true,
                Order::Describe => host.describe(),
                Order::Finish => finishing = Some(began),
            }
        }
        host.feed_downloads();
        if !is_resting {
            host.play(tick);
        }
        host.server.flush();
        if finishing.is_some_and(|since| host.server.usage() == at_start || since.elapsed() > EMPTYING) {
            break;
        }
        thread::sleep(TICK.saturating_sub(began.elapsed()));
    }
    match (host.server.usage(), OPEN_REPLIES.load(Relaxed)) {
        (at_end, 0) if at_end == at_start => Ok(()),
        (at_end, open) => {
            Err(format!("the server went from {at_start:?} to {at_end:?}, with {open} replies open").into())
        }
    }
}

impl Host {
    fn start(seed: u64) -> farcall::Result<Self> {
        let mut server = ServerOptions::new().limits(game::server_limits()).resume_grace(GRACE).bind("127.0.0.1:0")?;
        let rooms = [(); ROOMS].map(|()| server.new_room());
        for (index, room) in rooms.into_iter().enumerate() {
            server.spawn_with(Spawn::new(Chest { room: index, gold: 0 }).room(room));
        }
        let bell = server.spawn_singleton(Bell::default());
        server.on_any::<PeerEvent>(move |world, heard| {
            let peer = heard.target;
            let player = world.owned_by::<Player>(peer).next().and_then(|id| world.get(id));
            match (heard.event, player) {
                (PeerEvent::Joined { name, .. }, None) => {
                    let number: u32 = name.parse().expect("clients are named by their numbers");
                    let diary = (0..DIARY_ENTRIES).map(|entry| entry << 20).collect();
                    let mut player = Player { number, room: number as usize % ROOMS, diary, ..Player::default() };
                    player.tally.who = format!("the server, for client {number},");
                    world.enter_room(peer, rooms[player.room]);
                    let body = Body::of_client(number);
                    let id = world.spawn_with(Spawn::new(player).owner(peer).part(body).part(Odometer::default()));
                    world.set_view(peer, View::following(id.cast::<Body>(), RADIUS).hysteresis(HYSTERESIS));
                }
                (PeerEvent::Interrupted, Some(_)) => {}
                (PeerEvent::Resumed, Some(player)) => report(&Report::Resumed(player.number)),
                (PeerEvent::Left { reason, .. }, Some(player)) => {
                    report(&Report::Left(player.number, reason, player.tally.clone()));
                }
                (event, _) => fail(format!("the server heard {event:?} out of turn")),
            }
        });
        server.on_any::<Fault>(|_, heard| match &heard.event {
            // The caller gets this refusal too, and reports a failure unless it is flooding.
            Fault::Refused(error) if matches!(error.reason(), Reason::OverLimit(_)) => {}
            Fault::Dropped(error) if is_from_leaving(error) => {}
            fault => fail(format!("the server had {fault:?}")),
        });
        Ok(Self { server, rooms, bell, rng: Rng::with_seed(seed) })
    }

    fn play(&mut self, tick: u32) {
        for id in self.server.ids::<Player>() {
            if self.server.get(id).is_some_and(|player| (player.number + tick).is_multiple_of(TICKS_PER_TURN)) {
                self.call(id);
                if self.rng.u8(..20) == 0 {
                    self.change_room(id);
                }
            }
        }
        if tick.is_multiple_of(TICKS_PER_TURN) {
            self.change_chest();
            self.server.at(self.bell).toll(tick / TICKS_PER_TURN + 1);
        }
    }

    fn call(&mut self, id: Id<Player>) {
        let Some(Player { tally, diary, .. }) = self.server.get_mut(id) else { return };
        diary[self.rng.u32(..DIARY_ENTRIES) as usize] = self.rng.u32(..);
        tally.unreliable_sent += 1;
        let main = tally.next_pair(MAIN);
        let side = tally.next_pair(SIDE);
        let nudge = tally.unreliable_sent;
        let server = &mut self.server;
        server.at(id).nudge_client(nudge);
        server.at(id).tell_client(main);
        server.at(id).tell_client_aside(side);
        let asked =
            [(MAIN, main, server.at(id).ask_client(main + 1)), (SIDE, side, server.at(id).ask_client_aside(side + 1))];
        for (lane, number, reply) in asked {
            OPEN_REPLIES.fetch_add(1, Relaxed);
            server.on_reply(reply, move |world, reply| {
                OPEN_REPLIES.fetch_sub(1, Relaxed);
                match (world.get_mut(id), &reply) {
                    (Some(player), _) => player.tally.handle_reply(lane, number + 1, &reply),
                    (None, Err(error)) if is_from_leaving(error) => {}
                    (None, _) => fail(format!("the server got {reply:?} from a client that had gone")),
                }
            });
        }
    }

    fn change_room(&mut self, id: Id<Player>) {
        let (Some(peer), Some(player)) = (self.server.owner(id), self.server.get_mut(id)) else { return };
        let new = self.rng.usize(..ROOMS);
        let old = std::mem::replace(&mut player.room, new);
        self.server.leave_room(peer, self.rooms[old]);
        self.server.enter_room(peer, self.rooms[new]);
    }

    fn change_chest(&mut self) {
        let Some(id) = self.rng.choice(self.server.ids::<Chest>()) else { return };
        let Some(chest) = self.server.get_mut(id) else { return };
        let room = chest.room;
        let number = self.rng.u32(..);
        chest.gold = number;
        if number.is_multiple_of(4) {
            self.server.despawn(id);
            self.server.spawn_with(Spawn::new(Chest { room, gold: number }).room(self.rooms[room]));
        } else if !self.server.detach(id.cast::<Lock>()) {
            self.server.attach(id, Lock { code: number });
        }
    }

    fn feed_downloads(&mut self) {
        for id in self.server.ids::<Player>() {
            if self.server.get(id).is_some_and(|player| player.is_downloading) {
                self.server.at(id).take_chunk("x".repeat(CHUNK));
            }
        }
    }

    fn describe(&self) {
        let tallies = self.server.iter::<Player>().map(|(_, player)| (player.number, Tally::clone(&player.tally)));
        report(&Report::World(Picture::of(&self.server), tallies.collect()));
    }
}
