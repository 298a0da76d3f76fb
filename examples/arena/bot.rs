//! A player that runs about, and fires at the fighters that it draws.

use std::{
    collections::HashMap,
    thread,
    time::{Duration, Instant},
};

use arena_rules::{Fighter, GAME, Point, VERSION, distance, first_in_line, touches_wall};
use farcall::{ClientOptions, ConnectionState, prelude::*};

use crate::{
    Outcome,
    observer::{Observer, Report},
    server::FRAME,
};

pub(crate) struct Bot {
    pub(crate) client: Client,
    pub(crate) observer: Observer,
    /// An honest player makes one step for each that is due.
    pub(crate) haste: u32,
    pub(crate) holds_fire: bool,
    /// When the bot learnt that each fighter is alive. Until the render time gets there, it is drawn where it died.
    alive_since: HashMap<Id<Fighter>, Duration>,
    stick: [i8; 2],
    facing: u8,
    next_frame: Instant,
}

/// Plays for half a minute, and prints what happened.
pub fn run_alone(invite: &str) -> Outcome {
    let mut bot = Bot::join(ClientOptions::new(), invite)?;
    bot.play_for(Duration::from_secs(30))?;
    println!("{}", crate::server::scoreboard(&bot.client));
    for line in Report::total([bot.finish()?]).findings(0) {
        println!("{}", line.text);
    }
    Ok(())
}

/// Plays against people until the server stops. A bot never misses, so it fires only now and then.
pub(crate) fn spar(name: String, invite: &str) -> Outcome {
    let mut bot = Bot::join(ClientOptions::new().name(name), invite)?;
    loop {
        bot.holds_fire = fastrand::u8(..6) != 0;
        bot.play_for(Duration::from_millis(200))?;
    }
}

impl Bot {
    pub(crate) fn join(options: ClientOptions, invite: &str) -> Outcome<Self> {
        let mut client = options.game(GAME, VERSION).connect(invite)?;
        client.block_until_connected()?;
        let observer = Observer::new(&mut client);
        Ok(Self {
            client,
            observer,
            haste: 1,
            holds_fire: false,
            alive_since: HashMap::new(),
            stick: [1, 0],
            facing: 0,
            next_frame: Instant::now(),
        })
    }

    pub(crate) fn play_for(&mut self, time: Duration) -> Outcome {
        let end = Instant::now() + time;
        while Instant::now() < end {
            thread::sleep(self.next_frame.saturating_duration_since(Instant::now()));
            self.next_frame = (self.next_frame + FRAME).max(Instant::now());
            self.client.poll();
            if let ConnectionState::Closed(reason) = self.client.connection() {
                return Err(reason.into());
            }
            if let Some(me) = self.client.mine() {
                self.observer.after_poll(&self.client, me);
                self.note_who_lives();
                self.run(me);
                self.fire(me);
            }
            self.client.flush();
        }
        Ok(())
    }

    /// Waits for the answers to the last shots, and returns what the bot has seen.
    pub(crate) fn finish(&mut self) -> Outcome<Report> {
        self.holds_fire = true;
        self.play_for(Duration::from_secs(1))?;
        Ok(self.observer.report())
    }

    fn note_who_lives(&mut self) {
        let alive = self.client.iter::<Fighter>().filter(|(_, fighter)| fighter.is_alive());
        let since = |id| self.alive_since.get(&id).copied().unwrap_or(self.client.server_time());
        self.alive_since = alive.map(|(id, _)| (id, since(id))).collect();
    }

    fn run(&mut self, me: Id<Fighter>) -> Option<()> {
        let position = self.client.get(me)?.position;
        if fastrand::u8(..30) == 0 || (touches_wall(position, 2.0 * Fighter::RADIUS) && fastrand::u8(..5) == 0) {
            self.stick = [[1, 0], [1, 1], [0, 1], [-1, 1], [-1, 0], [-1, -1], [0, -1], [1, -1]][fastrand::usize(..8)];
        }
        for _ in 0..self.haste * self.client.steps_due(me) {
            let before = self.client.get(me)?.clone();
            self.facing = self.facing.wrapping_add(1);
            self.client.at(me).step(self.stick, Some(self.facing));
            self.observer.after_step(&before, self.client.get(me)?);
        }
        Some(())
    }

    /// Aims at exactly the place where the nearest fighter in sight is drawn.
    fn fire(&mut self, me: Id<Fighter>) -> Option<()> {
        let from = self.client.get(me).filter(|fighter| fighter.can_fire() && !self.holds_fire)?.position;
        let drawn = drawn_enemies(&self.client, me);
        let is_drawn_alive = |id| self.alive_since.get(id).is_some_and(|&time| time <= self.client.render_time());
        let alive = drawn.iter().filter(|(id, _)| is_drawn_alive(id));
        let in_sight = alive.filter(|&&(id, at)| first_in_line(from, at, drawn.iter().copied()).0 == Some(id));
        let &(target, aim) = in_sight.min_by(|one, other| distance(from, one.1).total_cmp(&distance(from, other.1)))?;
        if fastrand::u8(..8) == 0 {
            let rockets = self.client.all_mine::<arena_rules::Rocket>().count();
            self.client.at(me).launch(aim);
            self.observer.after_launch(&self.client, aim, rockets);
        } else {
            let reply = self.client.at(me).shoot(aim);
            self.observer.after_shot(self.client.get(me)?, aim, target, reply);
        }
        Some(())
    }
}

/// The other fighters, where a screen would show them.
pub(crate) fn drawn_enemies(client: &Client, me: Id<Fighter>) -> Vec<(Id<Fighter>, Point)> {
    let enemies = client.ids::<Fighter>().filter(|&id| id != me);
    enemies.filter_map(|id| Some((id, client.interpolated(id, |fighter| &fighter.position)?))).collect()
}
