//! The `zones` example as separate processes on PostgreSQL and NATS, while everything is killed, paused, deployed and
//! edited.
//!
//! The seed, `FARCALL_CHAOS_SEED`, fixes the order of the faults and the bots' choices; their timing is the machine's.
//! `FARCALL_CHAOS_HAND_OFFS` makes the test run for longer.

mod confirmations;
pub(crate) mod process;

use std::{
    io::{BufRead, BufReader},
    process::{Command, Stdio},
    sync::{
        Arc, Mutex,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
    thread,
    time::{Duration, Instant},
};

use self::{
    confirmations::Confirmations,
    process::{Process, program},
};
use crate::servers::{Nats, Postgres};

const SERVERS: [&str; 4] = ["north", "south", "chat", "dungeon"];
const CHAT: usize = 2;
const DUNGEON: usize = 3;
/// The two builds differ in a struct that they save.
const BUILDS: [&str; 2] = ["zones", "zones-next"];
const BOTS: u32 = 12;
/// The example's lease.
const LEASE: Duration = Duration::from_secs(1);
const TRADES: usize = 0;
const CROSSINGS: usize = 1;

#[derive(Clone, Copy, Debug)]
enum Blow {
    KillZone,
    PauseZone,
    KillChat,
    KillClients,
    LogInTwice,
    RestartPostgres,
    RestartNats,
    StallPostgres,
    ChangeBuild,
    Drain,
    CloseInstance,
    EditAccounts,
}

struct Chaos {
    /// The servers, each with its invite.
    servers: Vec<(Process, String)>,
    /// Which of [`BUILDS`] each server runs.
    builds: [usize; 4],
    bots: Vec<Process>,
    postgres: Postgres,
    ledger: String,
    nats: Nats,
    chance: fastrand::Rng,
    /// What all bots have seen confirmed, by [`TRADES`] and [`CROSSINGS`].
    done: Arc<[AtomicU32; 2]>,
    confirmations: Arc<Mutex<Confirmations>>,
    last_gift: u32,
}

impl Chaos {
    fn command(&self, build: usize, args: &[&str]) -> Command {
        let mut command = Command::new(program(BUILDS[build]));
        command.args(args).args(["--ledger", &self.ledger, "--bus", &self.nats.url()]);
        command
    }

    fn spawn(&self, build: usize, args: &[&str]) -> Process {
        let mut command = self.command(build, args);
        Process(command.arg("--leashed").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap())
    }

    fn spawn_standby(&self, server: usize) -> Process {
        self.spawn(self.builds[server], &[SERVERS[server], "--standby"])
    }

    fn start_server(&self, server: usize) -> (Process, String) {
        await_invite(self.spawn(self.builds[server], &[SERVERS[server]]))
    }

    fn start_bots(&mut self) {
        let seed = self.chance.u64(..).to_string();
        let mut process = self.spawn(0, &["bots", &self.servers[0].1, &self.servers[1].1, "--seed", &seed]);
        let lines = BufReader::new(process.0.stdout.take().unwrap()).lines();
        let done = self.done.clone();
        let confirmations = self.confirmations.clone();
        thread::spawn(move || {
            let mut before = [0; 2];
            for line in lines.map_while(Result::ok).filter(|line| !confirmations.lock().unwrap().record(line)) {
                let numbers = line.split(' ').filter_map(|word| word.parse::<u32>().ok());
                for ((total, before), now) in done.iter().zip(&mut before).zip(numbers) {
                    total.fetch_add(now - std::mem::replace(before, now), Relaxed);
                }
            }
        });
        self.bots.push(process);
    }

    fn crossings(&self) -> u32 {
        self.done[CROSSINGS].load(Relaxed)
    }

    /// Waits for `more` further trades or crossings.
    fn await_play(&self, which: usize, more: u32) {
        let goal = self.done[which].load(Relaxed) + more;
        let deadline = Instant::now() + Duration::from_secs(60);
        while self.done[which].load(Relaxed) < goal {
            assert!(Instant::now() < deadline, "play has stopped");
            thread::sleep(Duration::from_millis(20));
        }
    }

    fn linger(&mut self) {
        thread::sleep(Duration::from_millis(self.chance.u64(100..700)));
    }

    /// Tries to give a bot a new item through the ledger.
    fn give(&mut self) {
        self.last_gift += 1;
        let account = format!("bot-{}", self.chance.u32(..BOTS));
        let build = self.chance.usize(..BUILDS.len());
        let output = self.command(build, &["give", &account, &self.last_gift.to_string()]).output().unwrap();
        let error = String::from_utf8_lossy(&output.stderr);
        let mut confirmations = self.confirmations.lock().unwrap();
        if output.status.success() {
            confirmations.gifts.insert(self.last_gift);
        } else if error.contains("before you repeat") {
            confirmations.possible_gifts.insert(self.last_gift);
        } else {
            confirmations.refused_gifts += 1;
        }
    }

    fn strike(&mut self, blow: Blow) {
        let zone = self.chance.usize(..2);
        match blow {
            Blow::KillZone => {
                let zone = [zone, DUNGEON][usize::from(self.chance.u8(..4) == 0)];
                self.servers[zone].0.signal("KILL");
                self.linger();
                self.give();
                self.servers[zone] = self.start_server(zone);
            }
            Blow::PauseZone => {
                self.servers[zone].0.signal("STOP");
                let successor = await_invite(self.spawn_standby(zone));
                let (mut old, _) = std::mem::replace(&mut self.servers[zone], successor);
                self.await_play(CROSSINGS, 30);
                old.signal("CONT");
                assert!(!old.await_end().success(), "a zone that has been replaced must fail");
            }
            Blow::KillChat => {
                self.servers[CHAT].0.signal("KILL");
                self.await_play(CROSSINGS, 10);
                self.servers[CHAT] = self.start_server(CHAT);
            }
            Blow::KillClients => {
                self.bots.clear();
                self.start_bots();
            }
            Blow::LogInTwice => {
                self.start_bots();
                self.await_play(CROSSINGS, 20);
                self.bots.remove(0);
            }
            Blow::RestartPostgres => {
                self.postgres.control("stop");
                self.linger();
                self.postgres.control("start");
            }
            Blow::RestartNats => {
                self.nats.kill();
                self.await_play(TRADES, 10);
                self.nats.resume(&[]);
            }
            Blow::StallPostgres => {
                let _standby = self.spawn_standby(zone);
                self.await_play(CROSSINGS, 20);
                let mut operator = postgres::Client::connect(&self.ledger, postgres::NoTls).unwrap();
                operator.batch_execute("BEGIN; LOCK farcall_zones IN EXCLUSIVE MODE").unwrap();
                thread::sleep(3 * LEASE);
                operator.batch_execute("COMMIT").unwrap();
                self.await_play(CROSSINGS, 40);
                assert!(self.servers[zone].0.0.try_wait().unwrap().is_none(), "a healthy zone was replaced");
            }
            Blow::ChangeBuild => {
                self.builds[zone] = 1 - self.builds[zone];
                assert!(self.command(self.builds[zone], &["check"]).output().unwrap().status.success());
                let standby = self.spawn_standby(zone);
                self.servers[zone].0.stop();
                self.servers[zone] = await_invite(standby);
            }
            Blow::Drain => {
                // The bots keep coming back, so the zone may never be seen empty.
                let args = ["ledger", "drain", SERVERS[zone], SERVERS[1 - zone], "--timeout", "2s"];
                let output = Command::new(program("farcall")).args(args).env("FARCALL_LEDGER", &self.ledger).output();
                let error = String::from_utf8(output.unwrap().stderr).unwrap();
                assert!(error.is_empty() || error.contains("players are still in"), "{error}");
            }
            Blow::CloseInstance => {
                self.servers[DUNGEON].0.stop();
                self.await_play(CROSSINGS, 20);
                self.servers[DUNGEON] = self.start_server(DUNGEON);
            }
            Blow::EditAccounts => {
                // The edits meet accounts that play, that leave, that are offline, and that log in.
                let given = self.confirmations.lock().unwrap().gifts.len();
                (0..8).for_each(|_| self.give());
                self.bots.clear();
                let deadline = Instant::now() + Duration::from_secs(60);
                while self.confirmations.lock().unwrap().gifts.len() < given + 4 {
                    assert!(Instant::now() < deadline, "no account can be edited");
                    self.give();
                }
                self.start_bots();
                (0..8).for_each(|_| self.give());
            }
        }
        self.await_play(CROSSINGS, 40);
    }
}

fn await_invite(mut process: Process) -> (Process, String) {
    let mut invite = String::new();
    BufReader::new(process.0.stdout.take().unwrap()).read_line(&mut invite).unwrap();
    assert!(!invite.is_empty(), "a server did not start");
    (process, invite.trim().into())
}

#[test]
#[ignore = "needs PostgreSQL and NATS installed"]
fn each_item_exists_exactly_once_after_chaos() {
    let number = |name, default| std::env::var(name).map_or(default, |number| number.parse::<u32>().unwrap());
    let postgres = Postgres::start(None);
    let mut chaos = Chaos {
        servers: vec![],
        builds: [0, 1, 0, 0],
        bots: vec![],
        ledger: postgres.new_database(),
        postgres,
        nats: Nats::start(&[]),
        chance: fastrand::Rng::with_seed(number("FARCALL_CHAOS_SEED", 1).into()),
        done: Arc::default(),
        confirmations: Arc::default(),
        last_gift: 1_000,
    };
    chaos.servers = (0..SERVERS.len()).map(|server| chaos.start_server(server)).collect();
    chaos.start_bots();
    chaos.await_play(CROSSINGS, 20);

    use Blow::*;
    let mut blows = vec![KillChat, KillClients, LogInTwice, RestartPostgres, RestartNats, StallPostgres, Drain];
    blows.extend([KillZone, KillZone, PauseZone, ChangeBuild, ChangeBuild, CloseInstance, EditAccounts]);
    while chaos.crossings() < number("FARCALL_CHAOS_HAND_OFFS", 1_000) {
        chaos.chance.shuffle(&mut blows);
        for &blow in &blows {
            println!("{blow:?} after {} hand-offs", chaos.crossings());
            chaos.strike(blow);
        }
    }

    // Only what is in the ledger counts. Only the next build can show all of it.
    chaos.servers.clear();
    chaos.bots.clear();
    chaos.builds = [1; 4];
    chaos.servers = (0..SERVERS.len()).map(|server| chaos.start_server(server)).collect();
    let audit = chaos.command(1, &["audit", &chaos.servers[0].1, &chaos.servers[1].1]).output().unwrap();
    assert!(audit.status.success(), "{}", String::from_utf8_lossy(&audit.stderr));
    let confirmations = chaos.confirmations.lock().unwrap();
    confirmations.check(&String::from_utf8(audit.stdout).unwrap());
    assert!(confirmations.count("medals") > 0);
    assert!(confirmations.refused_gifts > 0);
    println!(
        "{} hand-offs, {} confirmed trades, {} of them on the next build, {} edits stored and {} refused",
        chaos.crossings(),
        confirmations.count("trades"),
        confirmations.count("medals"),
        confirmations.gifts.len(),
        confirmations.refused_gifts
    );
}
