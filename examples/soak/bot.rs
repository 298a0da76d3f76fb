//! One client: how it plays, how it misbehaves, and whether it ended as it should.

use std::time::{Duration, Instant};

use farcall::{ClientOptions, ConnectionState, Inbox, LeaveReason, Reason, prelude::*};
use fastrand::Rng;

use crate::{
    Outcome,
    fate::Fate,
    game::{self, Body, MAP_SIDE, Odometer, Picture, Player, TICKS_PER_TURN},
    relay::Line,
    tally::{MAIN, SIDE, Tally, is_from_leaving},
    verdict::fail,
};

const NAP: Duration = Duration::from_secs(3);
/// This is ten times the server's rate limit.
const FLOOD_PER_TICK: usize = 200;

/// One client in four speaks the wire of the first release, which has no prediction and no patches.
fn speaks_version_1(number: u32) -> bool {
    number % 4 == 3
}

pub(crate) struct Bot {
    pub(crate) number: u32,
    // The client is declared before the line, so it is dropped first. It needs the line to disconnect cleanly.
    client: Client,
    line: Line,
    faults: Inbox<Fault>,
    rng: Rng,
    at: [f32; 2],
    steps: u32,
    shouts: u32,
    /// The trouble that the bot is in, or `None` while it is healthy.
    pub(crate) fate: Option<Fate>,
    since: Instant,
    has_begun: bool,
    pub(crate) server_saw_resume: bool,
    pub(crate) server_saw_end: Option<(LeaveReason, Tally)>,
}

impl Bot {
    pub(crate) fn join(number: u32, invite: &str, line: Line, rng: Rng) -> Outcome<Self> {
        let options = ClientOptions::new().name(number.to_string()).limits(game::client_limits());
        let mut client = if speaks_version_1(number) { options.wire_version_1() } else { options }.connect(invite)?;
        client.on_any::<Lifecycle<Player>>(move |world, heard| {
            if let Some(player) = world.get_mut(heard.target).filter(|player| player.tally.who.is_empty()) {
                player.tally.who = format!("client {number}");
            }
        });
        Ok(Self {
            number,
            faults: client.inbox(),
            client,
            line,
            rng,
            at: Body::of_client(number).at,
            steps: 0,
            shouts: 0,
            fate: None,
            since: Instant::now(),
            has_begun: false,
            server_saw_resume: false,
            server_saw_end: None,
        })
    }

    pub(crate) fn is_in(&self) -> bool {
        matches!(self.client.connection(), ConnectionState::Connected) && self.tally().is_some()
    }

    pub(crate) fn tally(&self) -> Option<&Tally> {
        Some(&self.client.get(self.client.mine::<Player>()?)?.tally)
    }

    pub(crate) fn meet(&mut self, fate: Fate) {
        (self.fate, self.since, self.has_begun, self.server_saw_resume) = (Some(fate), Instant::now(), false, false);
        self.line.set_cut(matches!(fate, Fate::Vanish | Fate::Resume));
    }

    /// Runs one frame. If the bot has just survived a fate, it returns that fate.
    pub(crate) fn frame(&mut self, tick: u32, is_playing: bool) -> Option<Fate> {
        match self.fate {
            Some(Fate::Nap) if self.since.elapsed() < NAP => return None,
            Some(Fate::Sleep) if self.has_begun && self.server_saw_end.is_none() => return None,
            _ => {}
        }
        self.client.poll();
        self.check_faults();
        let id = self.client.mine::<Player>().filter(|_| self.end().is_none());
        let survived = id.and_then(|id| {
            let is_quiet = matches!(self.fate, Some(Fate::Flood | Fate::Leave));
            if is_playing && !is_quiet && (self.number + tick).is_multiple_of(TICKS_PER_TURN) {
                self.play(id);
            }
            self.follow_fate(id)
        });
        self.client.flush();
        survived
    }

    fn check_faults(&self) {
        for heard in self.faults.drain() {
            match (self.fate, &heard.event) {
                (Some(Fate::Flood), Fault::Refused(error)) if matches!(error.reason(), Reason::OverLimit(_)) => {}
                (Some(Fate::Vanish | Fate::Sleep | Fate::Flood), Fault::Dropped(error)) if is_from_leaving(error) => {}
                (fate, fault) => fail(format!("client {} ({fate:?}) had {fault:?}", self.number)),
            }
        }
    }

    fn play(&mut self, id: Id<Player>) {
        let client = &mut self.client;
        let Some(Player { tally, .. }) = client.get_mut(id) else { return };
        tally.unreliable_sent += 1;
        let main = tally.next_pair(MAIN);
        let side = tally.next_pair(SIDE);
        let nudge = tally.unreliable_sent;
        client.at(id).nudge_server(nudge);
        client.at(id).tell_server(main);
        client.at(id).tell_server_aside(side);
        let asked =
            [(MAIN, main, client.at(id).ask_server(main + 1)), (SIDE, side, client.at(id).ask_server_aside(side + 1))];
        for (lane, number, reply) in asked {
            client.on_reply(reply, move |world, reply| match world.get_mut(id) {
                Some(player) => player.tally.handle_reply(lane, number + 1, &reply),
                None => fail("a client lost its own player"),
            });
        }
        self.steps += 1;
        self.at = self.at.map(|axis| (axis + self.rng.f32() * 4.0 - 2.0).rem_euclid(MAP_SIDE));
        client.at(id.cast::<Body>()).walk(self.steps, self.at);
        client.at(id.cast::<Odometer>()).stride();
        let shown = client.get(id.cast::<Odometer>()).map(|odometer| odometer.strides);
        if !speaks_version_1(self.number) && shown != Some(self.steps) {
            fail(format!("client {} predicted {shown:?} strides after {}", self.number, self.steps));
        }
        if self.rng.u8(..10) == 0 {
            self.shouts += 1;
            client.at(id).shout("hello".into());
        }
    }

    fn follow_fate(&mut self, id: Id<Player>) -> Option<Fate> {
        let is_all_answered = self.tally()?.is_all_answered();
        match self.fate? {
            Fate::Sleep if !self.has_begun => self.client.at(id).start_download(),
            // The flood starts only when all numbered calls are answered, so that none of those is refused.
            Fate::Flood if is_all_answered => {
                for _ in 0..FLOOD_PER_TICK {
                    self.client.at(id).shout("listen to me, all of you".into());
                }
            }
            Fate::Leave if is_all_answered => self.client.disconnect(),
            Fate::Resume if matches!(self.client.connection(), ConnectionState::Resuming) => self.line.set_cut(false),
            Fate::Resume if self.has_begun && self.server_saw_resume && is_all_answered => return self.fate.take(),
            Fate::Nap if is_all_answered => return self.fate.take(),
            _ => return None,
        }
        self.has_begun = true;
        None
    }

    fn end(&self) -> Option<LeaveReason> {
        match self.client.connection() {
            ConnectionState::Closed(reason) => Some(reason),
            _ => None,
        }
    }

    /// Returns whether the connection ended in the right way, or `None` until both sides have seen it end.
    pub(crate) fn check_end(&self) -> Option<Result<Fate, String>> {
        let reason = self.end()?;
        let Some(mine) = self.tally() else { return Some(Err(format!("it never got in: {reason:?}"))) };
        let (server_reason, theirs) = self.server_saw_end.as_ref()?;
        let fate = self.fate.filter(|fate| fate.may_end_with(server_reason) && reason == *server_reason);
        Some(match fate {
            None => Err(format!("it ended with {reason:?}, and for the server with {server_reason:?}")),
            Some(_) if mine.open_replies > 0 || !mine.agrees_with(theirs) || !theirs.agrees_with(mine) => {
                Err(format!("its calls do not add up: {mine:?} against {theirs:?}"))
            }
            Some(fate) => Ok(fate),
        })
    }

    /// Checks the bot after play has stopped. Every call must have run, and every copy must equal the server's.
    pub(crate) fn check_world(&self, world: &Picture, theirs: Option<&Tally>) -> Result<(), String> {
        let (Some(mine), Some(theirs), true) = (self.tally(), theirs, self.is_in()) else {
            return Err(format!("it is {:?}", self.client.connection()));
        };
        if !(mine.is_all_answered() && theirs.is_all_answered() && mine.agrees_with(theirs) && theirs.agrees_with(mine))
        {
            return Err(format!("its calls do not add up: {mine:?} against {theirs:?}"));
        }
        let me = world.players.get(&self.number);
        if me.is_none_or(|me| me.at != Some(self.at) || me.shouts != self.shouts || me.strides != Some(self.steps)) {
            return Err(format!(
                "it went to {:?} and shouted {} times, but the server has {me:?}",
                self.at, self.shouts
            ));
        }
        world.check_copy(self.number, &Picture::of(&self.client))
    }

    pub(crate) fn state(&self) -> String {
        let server = self.server_saw_end.as_ref().map(|(reason, _)| reason);
        format!(
            "client {} ({:?}) is {:?}; the server saw it end with {server:?}",
            self.number,
            self.fate,
            self.client.connection()
        )
    }
}
