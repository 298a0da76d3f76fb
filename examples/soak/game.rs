//! The objects, calls and limits that both sides share.

use std::{collections::BTreeMap, time::Duration};

use farcall::{Limits, Objects, prelude::*};
use serde::{Deserialize, Serialize};

use crate::{
    tally::{MAIN, SIDE, Tally},
    verdict::fail,
};

pub(crate) const TICK: Duration = Duration::from_millis(100);
/// Each side calls on one tick in this many.
pub(crate) const TICKS_PER_TURN: u32 = 5;
pub(crate) const GRACE: Duration = Duration::from_secs(12);
pub(crate) const DIARY_ENTRIES: u32 = 64;
pub(crate) const ROOMS: usize = 8;
pub(crate) const MAP_SIDE: f32 = 100.0;
pub(crate) const RADIUS: f32 = 10.0;
pub(crate) const HYSTERESIS: f32 = 1.0;

/// Returns the server's limits. The rate limits are lowered along with the backlog limit, because they keep one
/// client's flood from filling another client's backlog.
pub(crate) fn server_limits() -> Limits {
    let mut limits = client_limits();
    limits.backlog_bytes = 256 << 10;
    limits.message_bytes = 8 << 10;
    limits.field_bytes = 8 << 10;
    limits.calls_per_second = 200;
    limits.bytes_per_second = 32 << 10;
    limits.relayed_bytes_per_second = 2 << 10;
    limits.connections_per_address = 1_024;
    limits
}

pub(crate) fn client_limits() -> Limits {
    let mut limits = Limits::default();
    limits.idle_timeout = Duration::from_secs(5);
    limits.connect_timeout = Duration::from_secs(20);
    limits
}

#[derive(Remote, Default)]
pub(crate) struct Player {
    pub(crate) number: u32,
    pub(crate) room: usize,
    pub(crate) shouts: u32,
    /// One entry changes at a time, so the changes travel as patches.
    pub(crate) diary: Vec<u32>,
    #[remote(skip)]
    pub(crate) tally: Tally,
    #[remote(skip)]
    pub(crate) is_downloading: bool,
}

#[farcall::methods]
impl Player {
    #[rpc(to = server)]
    pub(crate) fn tell_server(&mut self, number: u32) {
        self.tally.run(MAIN, number);
    }

    #[rpc(to = server)]
    pub(crate) fn ask_server(&mut self, number: u32) -> u32 {
        self.tally.run(MAIN, number)
    }

    #[rpc(to = server, channel = "side")]
    pub(crate) fn tell_server_aside(&mut self, number: u32) {
        self.tally.run(SIDE, number);
    }

    #[rpc(to = server, channel = "side")]
    pub(crate) fn ask_server_aside(&mut self, number: u32) -> u32 {
        self.tally.run(SIDE, number)
    }

    #[rpc(to = server, unreliable)]
    pub(crate) fn nudge_server(&mut self, number: u32) {
        self.tally.run_unreliable(number);
    }

    #[rpc(to = peer)]
    pub(crate) fn tell_client(&mut self, number: u32) {
        self.tally.run(MAIN, number);
    }

    #[rpc(to = peer)]
    pub(crate) fn ask_client(&mut self, number: u32) -> u32 {
        self.tally.run(MAIN, number)
    }

    #[rpc(to = peer, channel = "side")]
    pub(crate) fn tell_client_aside(&mut self, number: u32) {
        self.tally.run(SIDE, number);
    }

    #[rpc(to = peer, channel = "side")]
    pub(crate) fn ask_client_aside(&mut self, number: u32) -> u32 {
        self.tally.run(SIDE, number)
    }

    #[rpc(to = peer, unreliable)]
    pub(crate) fn nudge_client(&mut self, number: u32) {
        self.tally.run_unreliable(number);
    }

    /// The server relays this call to all who see the player, so a flood of it reaches healthy clients.
    #[rpc(to = all, from = owner)]
    pub(crate) fn shout(&mut self, _words: String) {
        self.shouts += 1;
    }

    #[rpc(to = server)]
    pub(crate) fn start_download(&mut self) {
        self.is_downloading = true;
    }

    #[rpc(to = peer, channel = "download")]
    pub(crate) fn take_chunk(&self, _chunk: String) {}
}

/// A part of each player.
#[derive(Remote, Default)]
pub(crate) struct Body {
    #[remote(latest, position, precision = 0.01)]
    pub(crate) at: [f32; 2],
    #[remote(skip)]
    step: u32,
}

#[farcall::methods]
impl Body {
    #[rpc(to = server, latest)]
    pub(crate) fn walk(&mut self, step: u32, at: [f32; 2]) {
        if step <= self.step {
            fail(format!("the server ran step {step} after {}", self.step));
        }
        *self = Self { at, step };
    }
}

impl Body {
    /// Returns the body with which a client starts.
    pub(crate) fn of_client(number: u32) -> Self {
        let mut rng = fastrand::Rng::with_seed(number.into());
        Self { at: [(); 2].map(|()| rng.f32() * MAP_SIDE), step: 0 }
    }
}

/// A part of each player, which its client predicts.
#[derive(Remote, Default)]
pub(crate) struct Odometer {
    #[remote(latest)]
    pub(crate) strides: u32,
}

#[farcall::methods]
impl Odometer {
    #[rpc(to = server, predict)]
    pub(crate) fn stride(&mut self) {
        self.strides += 1;
    }
}

/// Each room has one chest, which is often replaced.
#[derive(Remote, Default)]
pub(crate) struct Chest {
    pub(crate) room: usize,
    pub(crate) gold: u32,
}

/// A part that comes and goes on a chest.
#[derive(Remote, Default)]
pub(crate) struct Lock {
    pub(crate) code: u32,
}

#[derive(Remote, Default)]
#[remote(singleton)]
pub(crate) struct Bell {
    pub(crate) tolls: u32,
    /// This field is not replicated, so a lost broadcast leaves it wrong, and the check notices.
    #[remote(skip)]
    heard: Option<u32>,
}

#[farcall::methods]
impl Bell {
    #[rpc(to = all)]
    pub(crate) fn toll(&mut self, number: u32) {
        let last = self.heard.replace(number).unwrap_or(self.tolls);
        if number != last + 1 {
            fail(format!("broadcast {number} came after {last}"));
        }
        self.tolls = number;
    }
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Figure {
    pub(crate) at: Option<[f32; 2]>,
    pub(crate) room: usize,
    pub(crate) shouts: u32,
    pub(crate) diary: Vec<u32>,
    pub(crate) strides: Option<u32>,
}

/// All that one machine holds.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Picture {
    pub(crate) players: BTreeMap<u32, Figure>,
    /// The room, gold and lock of each chest.
    pub(crate) chests: Vec<(usize, u32, Option<u32>)>,
    /// The bell's tolls, counted once by its replicated field and once by the calls that arrived.
    pub(crate) bell: Option<[u32; 2]>,
}

impl Picture {
    pub(crate) fn of(world: &Objects) -> Self {
        let players = world.iter::<Player>().map(|(id, player)| {
            let at = world.get(id.cast::<Body>()).map(|body| body.at);
            let strides = world.get(id.cast::<Odometer>()).map(|odometer| odometer.strides);
            (
                player.number,
                Figure { at, room: player.room, shouts: player.shouts, diary: player.diary.clone(), strides },
            )
        });
        let lock = |id: Id<Chest>| world.get(id.cast::<Lock>()).map(|lock| lock.code);
        Self {
            players: players.collect(),
            chests: world.iter::<Chest>().map(|(id, chest)| (chest.room, chest.gold, lock(id))).collect(),
            bell: world.iter::<Bell>().next().map(|(_, bell)| [bell.tolls, bell.heard.unwrap_or(bell.tolls)]),
        }
    }

    /// Checks a client's `copy` against this picture of the server. The expected set comes from positions and rooms
    /// alone.
    pub(crate) fn check_copy(&self, number: u32, copy: &Self) -> Result<(), String> {
        const ROUNDING: f32 = 0.001;
        let me = self.players.get(&number).ok_or("the server does not have it")?;
        let distance = |other: &Figure| me.at.zip(other.at).map_or(0.0, |([x, y], [u, v])| (x - u).hypot(y - v));
        for (other, held) in &copy.players {
            let truth = self.players.get(other);
            if truth != Some(held) || distance(held) > RADIUS + HYSTERESIS + ROUNDING {
                return Err(format!("it holds {other} as {held:?}, {} away; the server has {truth:?}", distance(held)));
            }
        }
        let mut near = self.players.iter().filter(|(_, other)| distance(other) < RADIUS - ROUNDING);
        if let Some((other, _)) = near.find(|(other, _)| !copy.players.contains_key(other)) {
            return Err(format!("it lacks player {other}"));
        }
        let chests: Vec<_> = self.chests.iter().copied().filter(|(room, ..)| *room == me.room).collect();
        if (&chests, self.bell) != (&copy.chests, copy.bell) {
            return Err(format!("it holds {:?} and {:?}, not {chests:?} and {:?}", copy.chests, copy.bell, self.bell));
        }
        Ok(())
    }
}
