//! `internet`: how old a client's values are behind a link with delay, loss, jitter or a bottleneck.
//!
//! The scenarios mostly sleep, so they run at the same time, each with its own relay. Where the processor cannot keep
//! up with that, `FARCALL_SCENARIOS=loss2,jitter` chooses some.

mod bulk;
mod games;
pub mod relay;

use std::{env, ops::Range, thread, time::Duration};

use anyhow::{Context, Result};
use farcall::Reply;
use farcall_bench::job::{Figures, Job, percentile};

use self::{
    games::{Delivery, FarcallGame, Game, RenetGame},
    relay::{CAP_BYTES_PER_SECOND, Link, Relay},
};
use crate::clock::{self, Ticker, millis};

const FRAME: Duration = Duration::from_millis(5);
const TICK: Duration = Duration::from_millis(50);
/// The time for connecting and for finding the link's rate, which is not measured.
const WARM_UP: Duration = Duration::from_secs(5);
/// The time between two calls. It is no multiple of the tick, so calls land all over it.
const CALL_INTERVAL: Duration = Duration::from_millis(73);
const BLACKOUT: Duration = Duration::from_secs(3);
/// After a blackout, the values count as fresh once none is older than this again.
const FRESH: Duration = Duration::from_millis(250);

#[derive(Clone, Copy, PartialEq)]
enum Scenario {
    Loss(u8),
    Jitter,
    Capped,
    BesideCubic,
    BesideFarcall,
    Blackout,
}

impl Scenario {
    fn name(self) -> String {
        match self {
            Self::Loss(percent) => format!("loss{percent}"),
            Self::Jitter => "jitter".into(),
            Self::Capped => "capped".into(),
            Self::BesideCubic => "cubic".into(),
            Self::BesideFarcall => "twin".into(),
            Self::Blackout => "blackout".into(),
        }
    }

    fn link(self, measured: &Range<Duration>) -> Link {
        match self {
            Self::Loss(percent) => Link { loss: f64::from(percent) / 100.0, ..Link::default() },
            Self::Jitter => Link { jitter: Duration::from_millis(20), ..Link::default() },
            Self::Capped | Self::BesideCubic | Self::BesideFarcall => Link { is_capped: true, ..Link::default() },
            Self::Blackout => Link { blackout: measured.start..measured.start + BLACKOUT, ..Link::default() },
        }
    }
}

pub fn measure(job: &Job) -> Result<Figures> {
    let is_farcall = job.contestant == "farcall";
    let mut runs = vec![(Scenario::Capped, Delivery::Latest)];
    let mut scenarios = vec![Scenario::Loss(2), Scenario::Loss(5), Scenario::Jitter];
    if is_farcall {
        runs.push((Scenario::Capped, Delivery::Reliable));
        scenarios.extend([Scenario::BesideCubic, Scenario::BesideFarcall, Scenario::Blackout]);
    }
    runs.extend(scenarios.into_iter().flat_map(|it| [(it, Delivery::Latest), (it, Delivery::Reliable)]));
    if let Ok(chosen) = env::var("FARCALL_SCENARIOS") {
        runs.retain(|&(scenario, delivery)| {
            chosen.split(',').any(|start| run_name(scenario, delivery).starts_with(start))
        });
    }
    let play = if is_farcall { play_farcall } else { play_renet };
    let start = clock::now() + WARM_UP;
    let measured = &(start..start + job.lasts(40_000));
    thread::scope(|scope| {
        let threads: Vec<_> =
            runs.iter().map(|&(scenario, delivery)| scope.spawn(move || play(scenario, delivery, measured))).collect();
        let mut figures = Figures::new();
        for (thread, (scenario, delivery)) in threads.into_iter().zip(&runs) {
            let run = run_name(*scenario, *delivery);
            let named = join(thread).with_context(|| run.clone())?;
            figures.extend(named.into_iter().map(|(metric, value)| (format!("{metric}_{run}"), value)));
        }
        Ok(figures)
    })
}

fn run_name(scenario: Scenario, delivery: Delivery) -> String {
    format!("{}_{}", scenario.name(), if delivery == Delivery::Latest { "latest" } else { "reliable" })
}

fn join<T>(thread: thread::ScopedJoinHandle<'_, Result<T>>) -> Result<T> {
    thread.join().ok().context("a thread panicked")?
}

/// The ages of a client's values, sampled in every frame.
struct Ages {
    millis: Vec<f64>,
    /// The last time at which any value was older than [`FRESH`].
    last_stale: Duration,
}

impl Ages {
    fn p99(mut self) -> f64 {
        percentile(&mut self.millis, 0.99)
    }
}

/// Runs a game until the measured time has ended. `on_frame` runs after each frame of that time.
fn run<G: Game>(
    game: &mut G,
    measured: &Range<Duration>,
    mut on_frame: impl FnMut(&mut G) -> Result<()>,
) -> Result<Ages> {
    let mut ages = Ages { millis: Vec::new(), last_stale: Duration::ZERO };
    let mut ticker = Ticker::new(FRAME);
    let mut next_tick = clock::now() + TICK.mul_f64(fastrand::f64());
    while clock::now() < measured.end {
        let is_tick = clock::now() >= next_tick;
        if is_tick {
            next_tick += TICK;
        }
        game.frame(is_tick)?;
        let now = clock::now();
        if measured.contains(&now) {
            for written in game.written() {
                ages.millis.push(millis(now - written));
                if now - written > FRESH {
                    ages.last_stale = now;
                }
            }
            on_frame(game)?;
        }
        ticker.sleep();
    }
    Ok(ages)
}

type Named = Vec<(&'static str, f64)>;

fn play_renet(scenario: Scenario, delivery: Delivery, measured: &Range<Duration>) -> Result<Named> {
    let (mut game, route) = RenetGame::new(delivery)?;
    let relay = Relay::start(scenario.link(measured), vec![route], measured.clone());
    let ages = run(&mut game, measured, |_| Ok(()))?;
    Ok(vec![("age_ms", ages.p99()), ("kb_per_s", relay.finish()?[0] / 1e3)])
}

fn play_farcall(scenario: Scenario, delivery: Delivery, measured: &Range<Duration>) -> Result<Named> {
    let (mut game, route) = FarcallGame::new(delivery)?;
    let link = scenario.link(measured);
    let mut routes = vec![route];
    let mut calls = Calls::default();
    let (ages, rates) = thread::scope(|scope| -> Result<_> {
        let rival = match scenario {
            Scenario::BesideCubic => {
                let (route, download) = bulk::prepare()?;
                routes.push(route);
                Some(scope.spawn(|| download(measured.end)))
            }
            Scenario::BesideFarcall => {
                let (mut twin, route) = FarcallGame::new(delivery)?;
                routes.push(route);
                Some(scope.spawn(move || {
                    // The second server starts late, so that it meets a link that is already full.
                    thread::sleep(WARM_UP / 2);
                    run(&mut twin, measured, |_| Ok(())).map(drop)
                }))
            }
            _ => None,
        };
        let relay = Relay::start(link.clone(), routes, measured.clone());
        let ages =
            run(&mut game, measured, |game| if scenario == Scenario::Capped { calls.poll(game) } else { Ok(()) });
        drop(game);
        rival.map(join).transpose()?;
        Ok((ages?, relay.finish()?))
    })?;
    Ok(match scenario {
        Scenario::Loss(_) | Scenario::Jitter => vec![("age_ms", ages.p99()), ("kb_per_s", rates[0] / 1e3)],
        Scenario::Capped => vec![("age_ms", ages.p99()), ("kb_per_s", rates[0] / 1e3), ("call_ms", calls.p99())],
        Scenario::BesideCubic | Scenario::BesideFarcall => vec![
            ("age_ms", ages.p99()),
            ("share_own", rates[0] / CAP_BYTES_PER_SECOND),
            ("share_other", rates[1] / CAP_BYTES_PER_SECOND),
        ],
        Scenario::Blackout => vec![("recovery_ms", millis(ages.last_stale.saturating_sub(link.blackout.end)))],
    })
}

/// Makes calls at a steady rate, and times their answers.
#[derive(Default)]
struct Calls {
    next: Duration,
    waiting: Vec<(Duration, Reply<bool>)>,
    millis: Vec<f64>,
    last_poll: Duration,
}

impl Calls {
    fn poll(&mut self, game: &mut FarcallGame) -> Result<()> {
        let now = clock::now();
        self.last_poll = now;
        for (sent, reply) in std::mem::take(&mut self.waiting) {
            match reply.try_take().transpose()? {
                Some(_) => self.millis.push(millis(now - sent)),
                None => self.waiting.push((sent, reply)),
            }
        }
        if now >= self.next {
            self.next = now + CALL_INTERVAL;
            self.waiting.push((now, game.call()));
        }
        Ok(())
    }

    /// A call that is still unanswered counts with the time that it has waited.
    fn p99(mut self) -> f64 {
        self.millis.extend(self.waiting.iter().map(|(sent, _)| millis(self.last_poll - *sent)));
        percentile(&mut self.millis, 0.99)
    }
}
