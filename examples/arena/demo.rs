//! Four bots play on real QUIC through a bad network. One of them loses its link for a while, and one cheats.

use std::{
    collections::HashMap,
    thread,
    time::{Duration, Instant},
};

use arena_rules::{Fighter, STEPS_PER_SECOND};
use farcall::{BadNetwork, ClientOptions, Conditions, Limits, ServerSide, World, prelude::*};

use crate::{
    Outcome,
    bot::Bot,
    observer::{Finding, Report},
    server::{self, Host},
};

const PLAY: Duration = Duration::from_secs(30);
const OUTAGE: Duration = Duration::from_secs(2);
const CHEAT: &str = "Cheat";
const UNLUCKY: &str = "Unlucky";

fn bad_link() -> Conditions {
    Conditions::default().delay(Duration::from_millis(50)).loss(0.05)
}

/// What the server notes about the players.
#[derive(Default)]
struct Referee {
    /// When each fighter was spawned.
    spawned: HashMap<Id<Fighter>, Duration>,
    /// The steps that the server has made for honest players, other than for the outage. A slow join causes some.
    server_steps: u64,
    /// The most steps by which the cheat has been ahead of the pace.
    gain: f64,
    scoreboard: String,
}

impl Referee {
    fn watch(&mut self, server: &World<ServerSide>) {
        for (id, fighter) in server.iter::<Fighter>() {
            let age = server.server_time() - *self.spawned.entry(id).or_insert(server.server_time());
            if fighter.name == CHEAT {
                self.gain = self.gain.max(f64::from(fighter.steps) - age.as_secs_f64() * f64::from(STEPS_PER_SECOND));
            } else if fighter.name != UNLUCKY || !(PLAY / 2..PLAY / 2 + 3 * OUTAGE).contains(&age) {
                self.server_steps += u64::from(server.steps_due(id));
            }
        }
        if server.peers().len() == 4 {
            self.scoreboard = server::scoreboard(server);
        }
    }
}

/// Lets bots play through a bad network, and checks what prediction promises.
pub fn run() -> Outcome {
    let mut host = Host::bind(farcall::ServerOptions::new(), "127.0.0.1:0")?;
    println!("four bots play for {PLAY:?}, at a round trip of 100 ms with 5% loss");
    let bots = [("Ada", play_fair as fn(_, _) -> _), ("Bo", play_fair), (UNLUCKY, lose_the_link), (CHEAT, cheat)];
    let bots = bots.map(|(name, play)| {
        let (invite, link) = (host.server.invite(), BadNetwork::new(bad_link()));
        thread::spawn(move || {
            play(Bot::join(ClientOptions::new().name(name).bad_network(link.clone()), &invite)?, link)
        })
    });
    let mut referee = Referee::default();
    while !bots.iter().all(|bot| bot.is_finished()) {
        host.frame(|world| {
            referee.watch(world);
            arena_rules::tick(world);
        });
    }
    let results = bots.into_iter().map(|bot| bot.join().map_err(|_| "a bot panicked")?).collect::<Outcome<Vec<_>>>()?;
    println!("{}", referee.scoreboard);

    let refusals = results.iter().map(|result| result.refusals).sum();
    let recovery = results.iter().find_map(|result| result.recovery);
    let mut findings = Report::total(results.into_iter().map(|result| result.report)).findings(referee.server_steps);
    findings.extend([judge_cheat(referee.gain, refusals), judge_recovery(recovery)]);
    for Finding { text, holds } in &findings {
        println!("{}: {text}", if *holds { "ok" } else { "FAILED" });
    }
    if findings.iter().all(|finding| finding.holds) { Ok(()) } else { Err("a figure does not hold".into()) }
}

#[derive(Default)]
struct BotResult {
    report: Report,
    /// How long after its outage play was normal again.
    recovery: Option<Duration>,
    /// How often a cheat was refused.
    refusals: usize,
}

fn play_fair(mut bot: Bot, _: BadNetwork) -> Outcome<BotResult> {
    bot.play_for(PLAY)?;
    Ok(BotResult { report: bot.finish()?, ..BotResult::default() })
}

/// The bot holds its fire from the start of the outage until a second after it, because it draws a frozen world.
fn lose_the_link(mut bot: Bot, link: BadNetwork) -> Outcome<BotResult> {
    bot.play_for(PLAY / 2)?;
    bot.finish()?;
    link.set(bad_link().loss(1.0));
    bot.play_for(OUTAGE)?;
    link.set(bad_link());
    let ended = Instant::now();
    bot.observer.await_recovery();
    bot.play_for(Duration::from_secs(1))?;
    bot.holds_fire = false;
    bot.play_for(PLAY / 2 - OUTAGE - Duration::from_secs(2))?;
    let report = bot.finish()?;
    Ok(BotResult { report, recovery: bot.observer.recovered_at().map(|time| time - ended), refusals: 0 })
}

fn cheat(mut bot: Bot, _: BadNetwork) -> Outcome<BotResult> {
    (bot.haste, bot.holds_fire) = (3, true);
    bot.play_for(PLAY)?;
    bot.finish()?;
    Ok(BotResult { refusals: bot.observer.refusals, ..BotResult::default() })
}

/// A cheat who joins slowly gains nothing, so it is the refusals that show that it has tried.
fn judge_cheat(gain: f64, refusals: usize) -> Finding {
    let allowance = (Limits::default().prediction.as_secs_f64() + 0.25) * f64::from(STEPS_PER_SECOND) + 1.0;
    let text = format!("a bot that steps three times too fast gained {gain:.0} steps; its allowance is {allowance}");
    Finding { text, holds: refusals > 0 && gain.floor() <= allowance }
}

fn judge_recovery(recovery: Option<Duration>) -> Finding {
    let when = recovery.map_or("never".into(), |time| format!("{} ms", time.as_millis()));
    let holds = recovery.is_some_and(|time| time <= Duration::from_secs(1));
    Finding { text: format!("play was normal again {when} after an outage of {OUTAGE:?}"), holds }
}
