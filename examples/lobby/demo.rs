//! A matchmaker, two game servers and four players on loopback, from queue to start.

use std::time::{Duration, Instant};

use farcall::{ClientOptions, ConnectionState, Escaped, prelude::*};
use farcall_lobby::matchmaker::{Assignment, Finder, FinderEvent, MatchmakerOptions};

use crate::{
    FRAME, GAME, Outcome, VERSION,
    match_server::{MATCH_SIZE, MODE, MatchServer},
    verdict,
};

/// This deadline leaves time to disconnect, so that the demo ends within 20 s.
const DEADLINE: Duration = Duration::from_secs(12);
/// How long every check must keep passing. The wait gives an object that must never arrive the time to arrive.
const STEADY: Duration = Duration::from_millis(500);

pub(crate) struct Player {
    pub(crate) name: &'static str,
    pub(crate) matched: Option<(Assignment, Client)>,
    finder: Finder,
}

impl Player {
    fn queue(name: &'static str, matchmaker: &str) -> Outcome<Self> {
        let mut finder = Finder::connect(matchmaker, GAME, VERSION)?;
        finder.queue(MODE, MATCH_SIZE.into());
        Ok(Self { name, matched: None, finder })
    }

    fn update(&mut self) -> Outcome {
        let name = self.name;
        for event in self.finder.update() {
            match event {
                FinderEvent::Queued => println!("{name} is in the queue"),
                FinderEvent::Matched(_) if self.matched.is_some() => return Err(format!("{name} got two seats").into()),
                FinderEvent::Matched(seat) => {
                    println!("{name} has a seat on {}", Escaped(&seat.server().status.name));
                    let client = ClientOptions::new().name(name).game(GAME, VERSION).connect(seat.invite())?;
                    self.matched = Some((*seat, client));
                }
                FinderEvent::Refused(refusal) => return Err(format!("{name} cannot queue: {refusal}").into()),
                _ => {}
            }
        }
        if let Some((_, client)) = &mut self.matched {
            client.poll();
            client.flush();
            if let ConnectionState::Closed(reason) = client.connection() {
                return Err(format!("{name} is out: {reason}").into());
            }
        }
        Ok(())
    }
}

pub(crate) fn run() -> Outcome {
    let began = Instant::now();
    let mut hub = farcall::bind("127.0.0.1:0")?;
    let mut matchmaker = MatchmakerOptions::new().install(&mut hub)?;
    let invite = hub.invite();
    let mut servers = [MatchServer::start("North", &invite)?, MatchServer::start("South", &invite)?];
    let players = ["Ada", "Bo", "Cy", "Di"].map(|name| Player::queue(name, &invite));
    let mut players = players.into_iter().collect::<Outcome<Vec<_>>>()?;

    let mut last_wrong = began;
    loop {
        hub.poll();
        matchmaker.update(&mut hub);
        hub.flush();
        servers.iter_mut().try_for_each(MatchServer::update)?;
        players.iter_mut().try_for_each(Player::update)?;
        match verdict::check(&players, &servers) {
            Ok(lines) if last_wrong.elapsed() >= STEADY => {
                println!("{}\nall are in the right match, after {:.1?}", lines.join("\n"), began.elapsed());
                return Ok(());
            }
            Ok(_) => {}
            Err(flaw) if began.elapsed() >= DEADLINE => return Err(format!("after {DEADLINE:?}, {flaw}").into()),
            Err(_) => last_wrong = Instant::now(),
        }
        hub.wait(FRAME);
    }
}
