//! The command line, which is the same for both builds.

use std::{
    env,
    error::Error,
    io,
    net::SocketAddr,
    process::{self, ExitCode},
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
    time::{Duration, Instant},
};

use metrics_exporter_prometheus::PrometheusBuilder;

use crate::{
    admin, audit,
    bots::{self, Tally},
    game::{CHAT, DUNGEON, ZONES},
    server,
};

pub(crate) type Outcome<T = ()> = Result<T, Box<dyn Error>>;

const ENOUGH: u32 = 100;
const TIMEOUT: Duration = Duration::from_secs(22);
const USAGE: &str = "\
usage: zones [OPTIONS]                   all of it in one process; exits 0 if every item exists exactly once
       zones north|south|chat [OPTIONS]  one server; prints its invite, and saves and ends on Ctrl-C or SIGTERM
       zones dungeon [OPTIONS]           an instance; when it ends, its players go to north
       zones bots INVITE.. [--seed N]    play until stopped
       zones audit NORTH SOUTH           count the items, given the two zones' invites
       zones check [OPTIONS]             exits 0 if this build can read every save
       zones give ACCOUNT ITEM [OPTIONS] put an item, which is a number, into an offline player's bag
       zones leaders [OPTIONS]           print a leaderboard

options: --ledger URL    a SQLite file, or postgres://..  (farcall-world.db)
         --bus URL       nats://..                        (within the process)
         --address ADDR  where to listen                  (127.0.0.1:0)
         --metrics ADDR  serve Prometheus metrics there
         --standby       wait until the running server of that name is silent
         --leashed       end when the standard input closes";

pub(crate) struct Settings {
    pub(crate) ledger: String,
    pub(crate) bus: String,
    pub(crate) address: String,
    pub(crate) is_standby: bool,
    metrics: Option<SocketAddr>,
    seed: u64,
    words: Vec<String>,
}

fn read_settings() -> Option<Settings> {
    let ledger = "farcall-world.db".into();
    let address = "127.0.0.1:0".into();
    let mut settings = Settings {
        ledger,
        bus: String::new(),
        address,
        is_standby: false,
        metrics: None,
        seed: fastrand::u64(..),
        words: vec![],
    };
    let mut args = env::args_os().skip(1).map(|arg| arg.to_string_lossy().into_owned());
    while let Some(arg) = args.next() {
        match arg.as_str() {
            "--ledger" => settings.ledger = args.next()?,
            "--bus" => settings.bus = args.next()?,
            "--address" => settings.address = args.next()?,
            "--metrics" => settings.metrics = Some(args.next()?.parse().ok()?),
            "--seed" => settings.seed = args.next()?.parse().ok()?,
            "--standby" => settings.is_standby = true,
            "--leashed" => drop(thread::spawn(|| process::exit(io::read_to_string(io::stdin()).is_err().into()))),
            _ if arg.starts_with('-') => return None,
            _ => settings.words.push(arg),
        }
    }
    Some(settings)
}

pub(crate) fn main() -> ExitCode {
    let outcome = read_settings().and_then(|settings| match settings.words.split_first() {
        None => Some(all_in_one(&settings)),
        Some((name, [])) if [CHAT, DUNGEON].iter().chain(&ZONES).any(|it| it == name) => Some(serve(name, &settings)),
        Some((verb, invites @ [_, ..])) if verb == "bots" => Some(play(invites, settings.seed)),
        Some((verb, invites @ [_, ..])) if verb == "audit" => Some(audit::run(invites)),
        Some((verb, [])) if verb == "check" => Some(admin::check(&settings.ledger)),
        Some((verb, [account, item])) if verb == "give" => {
            Some(admin::give(&settings.ledger, account, item.parse().ok()?))
        }
        Some((verb, [])) if verb == "leaders" => Some(admin::leaders(&settings.ledger)),
        Some(_) => None,
    });
    match outcome {
        Some(Ok(())) => ExitCode::SUCCESS,
        Some(Err(error)) => {
            eprintln!("zones: {error}");
            ExitCode::FAILURE
        }
        None => {
            eprintln!("{USAGE}");
            ExitCode::from(2)
        }
    }
}

fn serve(name: &str, settings: &Settings) -> Outcome {
    static SHOULD_STOP: AtomicBool = AtomicBool::new(false);

    tracing_subscriber::fmt().with_writer(io::stderr).with_target(false).init();
    if let Some(address) = settings.metrics {
        PrometheusBuilder::new().with_http_listener(address).install()?;
    }
    let zone = server::start(name, settings)?;
    // The handler comes after `start`, so that a signal ends a waiting standby at once.
    ctrlc::set_handler(|| SHOULD_STOP.store(true, Relaxed))?;
    println!("{}", zone.invite());
    Ok(server::run(zone, || SHOULD_STOP.load(Relaxed))?)
}

fn play(invites: &[String], seed: u64) -> Outcome {
    let mut printed = Instant::now();
    bots::play(
        invites,
        seed,
        |line| println!("{line}"),
        |tally| {
            if printed.elapsed() >= Duration::from_millis(250) {
                printed = Instant::now();
                println!("{tally}");
            }
            false
        },
    )?;
    Ok(())
}

fn all_in_one(settings: &Settings) -> Outcome {
    let deadline = Instant::now() + TIMEOUT;
    let is_enough = |tally: Tally| tally.trades.min(tally.crossings) >= ENOUGH && tally.cries > 0;
    with_servers(settings, true, |invites| {
        let tally = bots::play(invites, settings.seed, |_| {}, |tally| is_enough(tally) || Instant::now() >= deadline)?;
        println!("{tally}");
        if is_enough(tally) { Ok(()) } else { Err("the bots did too little in time".into()) }
    })?;
    // The audit uses new servers, so that it counts what was saved.
    with_servers(settings, false, audit::run)
}

/// Runs the three servers, each on a thread, around `body`.
fn with_servers(settings: &Settings, is_announced: bool, body: impl FnOnce(&[String]) -> Outcome) -> Outcome {
    let zones =
        ZONES.into_iter().chain([CHAT]).map(|name| server::start(name, settings)).collect::<Result<Vec<_>, _>>()?;
    if is_announced {
        println!("{}", if zones[0].is_new() { "a new world" } else { "carrying on from the saved world" });
    }
    let invites: Vec<String> = zones[..ZONES.len()].iter().map(|zone| zone.invite()).collect();
    let is_over = &AtomicBool::new(false);
    thread::scope(|scope| {
        let running: Vec<_> =
            zones.into_iter().map(|zone| scope.spawn(|| server::run(zone, || is_over.load(Relaxed)))).collect();
        let outcome = body(&invites);
        is_over.store(true, Relaxed);
        for server in running {
            server.join().map_err(|_| "a server panicked")??;
        }
        outcome
    })
}
