//! The clients as a whole: who joins, who misbehaves, and what came of it.

use std::{
    collections::BTreeMap,
    net::SocketAddr,
    thread,
    time::{Duration, Instant},
};

use fastrand::Rng;

use crate::{
    Outcome,
    bot::Bot,
    fate::Fate,
    game::{Picture, TICK},
    process::{Order, Report, ServerProcess},
    relay::Relay,
    tally::Tally,
    verdict::fail,
};

pub(crate) const CLIENTS: usize = 200;
/// This many of the first clients never misbehave, so that some connections last the whole run.
const STEADY: u32 = 100;
const JOINS_PER_TICK: usize = 10;
const TICKS_PER_FATE: u32 = 7;

pub(crate) struct Crowd {
    pub(crate) server: ServerProcess,
    pub(crate) bots: BTreeMap<u32, Bot>,
    relay: Relay,
    server_address: SocketAddr,
    invite: String,
    rng: Rng,
    tick: u32,
    joined: u32,
    fates_dealt: usize,
    /// For each fate, how many clients ended in the right way.
    outcomes: BTreeMap<Fate, u32>,
    /// Reliable and unreliable calls that ran, on the server and on clients.
    ran: [[u64; 2]; 2],
    failed_replies: u64,
    world: Option<(Picture, BTreeMap<u32, Tally>)>,
    is_closing: bool,
}

impl Crowd {
    pub(crate) fn start(seed: u64) -> Outcome<Self> {
        let server = ServerProcess::start(seed)?;
        let Ok(Report::Listening { address, invite }) = server.reports.recv_timeout(Duration::from_secs(10)) else {
            return Err("the server did not start".into());
        };
        Ok(Self {
            server,
            bots: BTreeMap::new(),
            relay: Relay::start(address)?,
            server_address: address,
            invite,
            rng: Rng::with_seed(seed),
            tick: 0,
            joined: 0,
            fates_dealt: 0,
            outcomes: BTreeMap::new(),
            ran: [[0; 2]; 2],
            failed_replies: 0,
            world: None,
            is_closing: false,
        })
    }

    pub(crate) fn frame(&mut self, is_playing: bool) -> Outcome {
        let began = Instant::now();
        self.tick += 1;
        self.read_reports()?;
        if is_playing {
            self.top_up()?;
            self.deal_fate();
        }
        for bot in self.bots.values_mut() {
            if let Some(fate) = bot.frame(self.tick, is_playing) {
                *self.outcomes.entry(fate).or_default() += 1;
            }
        }
        self.retire();
        thread::sleep(TICK.saturating_sub(began.elapsed()));
        Ok(())
    }

    fn read_reports(&mut self) -> Outcome {
        if let Some(status) = self.server.child.try_wait()? {
            return Err(format!("the server ended early: {status}").into());
        }
        for report in self.server.reports.try_iter() {
            let stranger = "the server told of a client that had gone";
            match report {
                Report::Resumed(number) => self.bots.get_mut(&number).ok_or(stranger)?.server_saw_resume = true,
                Report::Left(number, reason, tally) => {
                    self.bots.get_mut(&number).ok_or(stranger)?.server_saw_end = Some((reason, tally));
                }
                Report::World(picture, tallies) => self.world = Some((picture, tallies)),
                Report::Listening { .. } => return Err("the server started twice".into()),
            }
        }
        Ok(())
    }

    fn top_up(&mut self) -> Outcome {
        for _ in 0..(CLIENTS - self.bots.len()).min(JOINS_PER_TICK) {
            let line = self.relay.open(self.rng.fork())?;
            let invite = self.invite.replace(&self.server_address.to_string(), &line.address.to_string());
            self.bots.insert(self.joined, Bot::join(self.joined, &invite, line, self.rng.fork())?);
            self.joined += 1;
        }
        Ok(())
    }

    /// Gives a client the next fate. The fates take turns, so that even a short run has all of them.
    fn deal_fate(&mut self) {
        if !self.tick.is_multiple_of(TICKS_PER_FATE) {
            return;
        }
        let bots = self.bots.range_mut(STEADY..).map(|(_, bot)| bot);
        let healthy: Vec<_> = bots.filter(|bot| bot.fate.is_none() && bot.is_in()).collect();
        if let Some(bot) = self.rng.choice(healthy) {
            bot.meet(Fate::ALL[self.fates_dealt % Fate::ALL.len()]);
            self.fates_dealt += 1;
        }
    }

    fn retire(&mut self) {
        let ended: Vec<_> = self.bots.values().filter_map(|bot| Some((bot.number, bot.check_end()?))).collect();
        for (number, verdict) in ended {
            let Some(bot) = self.bots.remove(&number) else { continue };
            match verdict {
                Ok(fate) => *self.outcomes.entry(fate).or_default() += u32::from(!self.is_closing),
                Err(problem) => fail(format!("client {number} ({:?}): {problem}", bot.fate)),
            }
            let tallies = [bot.server_saw_end.as_ref().map(|(_, tally)| tally), bot.tally()];
            for ([reliable, unreliable], tally) in self.ran.iter_mut().zip(tallies) {
                *reliable += tally.map_or(0, Tally::reliable_ran);
                *unreliable += tally.map_or(0, |tally| u64::from(tally.unreliable_ran));
                self.failed_replies += tally.map_or(0, |tally| u64::from(tally.failed_replies));
            }
            // Dropping a client may block while it disconnects, which must not stall the other clients.
            thread::spawn(move || drop(bot));
        }
    }

    /// Runs without new calls until no client is `busy`, and fails for those that still are at the deadline.
    pub(crate) fn wait_for(&mut self, deadline: Instant, busy: fn(&Bot) -> bool) -> Outcome {
        while self.bots.values().any(busy) && Instant::now() < deadline {
            self.frame(false)?;
        }
        for bot in self.bots.values().filter(|bot| busy(bot)) {
            fail(format!("time ran out: {}", bot.state()));
        }
        Ok(())
    }

    /// Compares each client's world with the server's. Updates may still be in flight, so it retries until the
    /// deadline.
    pub(crate) fn compare_worlds(&mut self, deadline: Instant) -> Outcome {
        loop {
            self.server.order(Order::Describe)?;
            let (world, tallies) = loop {
                self.frame(false)?;
                if let Some(world) = self.world.take() {
                    break world;
                }
            };
            let check = |bot: &Bot| Some((bot.number, bot.check_world(&world, tallies.get(&bot.number)).err()?));
            let wrong: Vec<_> = self.bots.values().filter_map(check).collect();
            if wrong.is_empty() || Instant::now() > deadline {
                println!("{} of {} worlds ended equal", self.bots.len() - wrong.len(), self.bots.len());
                for (number, problem) in &wrong {
                    fail(format!("client {number} ended wrong: {problem}"));
                }
                return Ok(());
            }
        }
    }

    pub(crate) fn send_home(&mut self, deadline: Instant) -> Outcome {
        self.is_closing = true;
        for bot in self.bots.values_mut() {
            bot.meet(Fate::Leave);
        }
        self.wait_for(deadline, |_| true)
    }

    /// Prints the totals. It fails for anything that never happened, because the run then proves nothing about it.
    pub(crate) fn summarise(&self) {
        println!("relay: {}", self.relay.counts);
        if !self.relay.counts.did_everything() {
            fail("the relay did not lose, duplicate and reorder");
        }
        let [[reliable_up, unreliable_up], [reliable_down, unreliable_down]] = self.ran;
        let traffic = [
            (u64::from(self.joined).saturating_sub(CLIENTS as u64), "joined in place of another"),
            (reliable_up, "numbered reliable calls ran on the server"),
            (reliable_down, "numbered reliable calls ran on clients"),
            (unreliable_up, "unreliable calls ran on the server"),
            (unreliable_down, "unreliable calls ran on clients"),
            (self.failed_replies, "replies failed because their client had gone"),
        ];
        let fates = Fate::ALL.map(|fate| (self.outcomes.get(&fate).copied().unwrap_or(0).into(), fate.outcome()));
        for (count, what) in fates.into_iter().chain(traffic) {
            println!("{count:9} {what}");
            if count == 0 {
                fail(format!("0 {what}"));
            }
        }
    }
}
