//! Runs 200 clients over QUIC through a bad network while some vanish, stall and flood, and checks
//! that the rest come to no harm and that the server is left as it began.
//!
//! Run it with `--release`. The server has a process of its own, so that its memory can be measured.

mod bot;
mod crowd;
mod fate;
mod game;
mod host;
mod memory;
mod process;
mod relay;
mod tally;
mod verdict;

use std::{
    env,
    error::Error,
    process::ExitCode,
    thread,
    time::{Duration, Instant},
};

use crowd::{CLIENTS, Crowd};
use memory::Memory;
use process::{Order, SERVER_ROLE};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

const USAGE: &str = "usage: soak [--seconds N] [--seed N]
  --seconds N   how long to play, from 15 to 1000000 (default 30); the checks take up to 45 s more
  --seed N      seeds the relay's and the players' choices, but not their timing (default 1)";

// Each stage's deadline, counted from the end of play.
const FATES_ENDED: Duration = Duration::from_secs(24);
const WORLDS_EQUAL: Duration = Duration::from_secs(28);
const ALL_GONE: Duration = Duration::from_secs(35);
const GIVE_UP: Duration = Duration::from_secs(45);

fn main() -> ExitCode {
    let args: Vec<_> = env::args_os().skip(1).map(|arg| arg.to_string_lossy().into_owned()).collect();
    let outcome = if let [role, seed] = &args[..]
        && role == SERVER_ROLE
        && let Ok(seed) = seed.parse()
    {
        host::run(seed)
    } else if let Some((playing, seed)) = parse(&args) {
        run(playing, seed)
    } else {
        eprintln!("{USAGE}");
        return ExitCode::from(2);
    };
    match (outcome, verdict::failures()) {
        (Ok(()), 0) => return ExitCode::SUCCESS,
        (Ok(()), failures) => eprintln!("soak: {failures} checks failed"),
        (Err(error), _) => eprintln!("soak: {error}"),
    }
    ExitCode::FAILURE
}

fn parse(args: &[String]) -> Option<(Duration, u64)> {
    let mut seconds = 30;
    let mut seed = 1;
    for pair in args.chunks(2) {
        match pair {
            [flag, value] if flag == "--seconds" => seconds = value.parse().ok()?,
            [flag, value] if flag == "--seed" => seed = value.parse().ok()?,
            _ => return None,
        }
    }
    (15..=1_000_000).contains(&seconds).then(|| (Duration::from_secs(seconds), seed))
}

fn run(playing: Duration, seed: u64) -> Outcome {
    // This watchdog catches a hang inside the library, which no other deadline would notice.
    thread::spawn(move || {
        thread::sleep(playing + GIVE_UP);
        eprintln!("soak: it had not ended {GIVE_UP:?} after play did");
        std::process::exit(1);
    });
    println!("{CLIENTS} clients for {playing:?}, seed {seed}");
    let started = Instant::now();
    let mut crowd = Crowd::start(seed)?;
    let mut memory = Memory::of(crowd.server.child.id());
    let ended = started + playing;
    while Instant::now() < ended {
        crowd.frame(true)?;
        memory.sample_if_due(started.elapsed(), crowd.bots.values().filter(|bot| bot.is_in()).count());
    }
    memory.summarise();

    crowd.server.order(Order::Rest)?;
    crowd.wait_for(ended + FATES_ENDED, |bot| bot.fate.is_some())?;
    crowd.compare_worlds(ended + WORLDS_EQUAL)?;
    crowd.send_home(ended + ALL_GONE)?;
    crowd.summarise();
    if !crowd.bots.is_empty() {
        return Err("some clients never left, so the server's tables cannot be checked".into());
    }

    crowd.server.order(Order::Finish)?;
    if !crowd.server.child.wait()?.success() {
        return Err("the server's checks failed".into());
    }
    println!("the server's tables are as they began, after {:.1?}", started.elapsed());
    Ok(())
}
