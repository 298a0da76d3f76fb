//! Walks 200 bots through a large world over QUIC on loopback, measures the cost, and checks every view.
//!
//! Run it with `--release`. The bots stay in the same square at every scale. So they always see the same number of
//! other bots, and never the border.

mod bot;
mod host;
mod world;

use std::{
    env,
    error::Error,
    process::ExitCode,
    thread,
    time::{Duration, Instant},
};

use bot::Bot;
use host::{Host, Tick};
use world::{Body, OBJECTS};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

const USAGE: &str = "usage: open_world [--scale N]    N, from 1 to 100, multiplies the map's area and its objects";
const BOTS: u64 = 200;
/// The time between two ticks of the server, and between two sends of each bot.
const TICK: Duration = Duration::from_millis(100);
/// The bots take turns over this many frames, since real players do not send in step.
const FRAMES_PER_TICK: u32 = 4;
const JOINING: Duration = Duration::from_secs(10);
const WARM_UP: Duration = Duration::from_secs(2);
const MEASURING: Duration = Duration::from_secs(8);
const SETTLING: Duration = Duration::from_secs(2);
const TIME_ALLOWED: Duration = Duration::from_secs(30);

fn main() -> ExitCode {
    let args: Vec<_> = env::args_os().skip(1).collect();
    let scale = match &args[..] {
        [] => Some(1),
        [flag, scale] if flag == "--scale" => scale.to_str().and_then(|scale| scale.parse().ok()),
        _ => None,
    };
    let Some(scale @ 1..=100) = scale else {
        eprintln!("{USAGE}");
        return ExitCode::from(2);
    };
    let started = Instant::now();
    match run(scale) {
        Ok(()) if started.elapsed() <= TIME_ALLOWED => {
            println!("all {BOTS} views ended right, after {:.1?}", started.elapsed());
            return ExitCode::SUCCESS;
        }
        Ok(()) => eprintln!("open_world: it took {:.1?}, more than {TIME_ALLOWED:?}", started.elapsed()),
        Err(error) => eprintln!("open_world: {error}"),
    }
    ExitCode::FAILURE
}

fn run(scale: usize) -> Outcome {
    let mut host = Host::start(scale)?;
    println!("{BOTS} bots among {} objects, {} of them moving, at 10 Hz", OBJECTS * scale, host.movers.len());
    let invite = host.server.invite();
    let mut bots = (0..BOTS).map(|number| Bot::join(number, &invite)).collect::<Result<Vec<_>, _>>()?;

    let mut ticks = Vec::new();
    let sample = thread::scope(|scope| {
        let walking = scope.spawn(|| walk(&mut bots));
        let mut pace = Pace::every(TICK);
        while !walking.is_finished() {
            ticks.push(host.tick());
            pace.wait();
        }
        walking.join().map_err(|_| "the bots panicked")
    })??;
    ticks.retain(|tick| (sample.began..sample.ended).contains(&tick.began));
    report(&sample, &ticks)?;

    // Nothing moves any more, so every client's copy must soon equal the server's.
    let stopped = Instant::now();
    let mut pace = Pace::every(TICK / FRAMES_PER_TICK);
    while stopped.elapsed() < SETTLING {
        host.server.poll();
        host.server.flush();
        for bot in bots.iter_mut() {
            bot.frame(None);
        }
        pace.wait();
    }
    let wrong: Vec<_> =
        bots.iter().enumerate().filter_map(|(n, bot)| Some((n, bot.check(&host.server).err()?))).collect();
    match wrong.first() {
        Some((number, problem)) => Err(format!("{} views ended wrong; bot {number}: {problem}", wrong.len()).into()),
        None => Ok(()),
    }
}

/// The steady state, summed over all bots.
struct Sample {
    began: Instant,
    ended: Instant,
    received: u64,
    sent: u64,
    calls: usize,
    mean_in_sight: f64,
}

fn walk(bots: &mut [Bot]) -> Result<Sample, String> {
    let started = Instant::now();
    let mut pace = Pace::every(TICK / FRAMES_PER_TICK);
    let mut round = |bots: &mut [Bot]| {
        for frame in 0..FRAMES_PER_TICK {
            for (number, bot) in (0..).zip(bots.iter_mut()) {
                bot.frame((number % FRAMES_PER_TICK == frame).then(|| started.elapsed().as_secs_f32()));
            }
            pace.wait();
        }
    };
    while let absent @ 1.. = bots.iter().filter(|bot| !bot.is_walking()).count() {
        if started.elapsed() > JOINING {
            return Err(format!("{absent} bots were not in after {JOINING:?}"));
        }
        round(bots);
    }
    let joined = Instant::now();
    while joined.elapsed() < WARM_UP {
        round(bots);
    }

    let bytes = |bots: &[Bot]| {
        let stats = bots.iter().map(|bot| bot.client.stats());
        stats.fold([0, 0], |[received, sent], stats| [received + stats.bytes_received, sent + stats.bytes_sent])
    };
    let began = Instant::now();
    let before = bytes(bots);
    let mut calls = 0;
    let mut in_sight = 0;
    while began.elapsed() < MEASURING {
        round(bots);
        calls += bots.len();
        in_sight += bots.iter().map(|bot| bot.client.iter::<Body>().count()).sum::<usize>();
    }
    let ended = Instant::now();
    let after = bytes(bots);
    let [received, sent] = [0, 1].map(|way| after[way].saturating_sub(before[way]));
    Ok(Sample { began, ended, received, sent, calls, mean_in_sight: in_sight as f64 / calls as f64 })
}

fn report(sample: &Sample, ticks: &[Tick]) -> Outcome {
    let seconds = (sample.ended - sample.began).as_secs_f64();
    let [down, up, calls] =
        [sample.received, sample.sent, sample.calls as u64].map(|total| total as f64 / BOTS as f64 / seconds);
    println!("bytes per client per second: {down:.0} down, {up:.0} up, with QUIC's overhead");
    println!("objects in sight: {:.1} on average", sample.mean_in_sight);
    // The rates are printed because a machine that cannot keep up sends less, which makes the byte counts look too
    // good.
    println!("rates reached: {calls:.1} calls per bot and {:.1} ticks a second", ticks.len() as f64 / seconds);

    let mut totals: Vec<Duration> = ticks.iter().map(|tick| tick.stages.iter().sum()).collect();
    totals.sort();
    let median = totals.get(totals.len() / 2).ok_or("the server never ticked")?;
    let [poll, game, flush] =
        [0, 1, 2].map(|stage| ticks.iter().map(|tick| tick.stages[stage]).sum::<Duration>() / ticks.len() as u32);
    println!(
        "server time per tick: median {median:.2?}, mean {:.2?} (poll {poll:.2?}, game {game:.2?}, flush {flush:.2?})",
        poll + game + flush
    );
    Ok(())
}

/// Keeps a loop to a rate, without drift.
struct Pace {
    period: Duration,
    next: Instant,
}

impl Pace {
    fn every(period: Duration) -> Self {
        Self { period, next: Instant::now() }
    }

    fn wait(&mut self) {
        self.next += self.period;
        thread::sleep(self.next.saturating_duration_since(Instant::now()));
    }
}
