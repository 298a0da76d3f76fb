//! The `zones` example as separate processes on PostgreSQL and NATS, while everything is killed, paused and restarted.
//!
//! The seed, `FARCALL_CHAOS_SEED`, fixes the order of the faults and the bots' choices; their timing is the machine's.

use std::{
    io::{BufRead, BufReader},
    path::PathBuf,
    process::{Child, Command, Stdio},
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
    thread,
    time::{Duration, Instant},
};

use crate::servers::{Nats, Postgres};

const SERVERS: [&str; 3] = ["north", "south", "chat"];
const HAND_OFFS: u32 = 1_000;
const MIN_ROUNDS: usize = 2;

#[derive(Clone, Copy, Debug)]
enum Blow {
    KillZone,
    PauseZone,
    KillChat,
    KillClients,
    LogInTwice,
    RestartPostgres,
    RestartNats,
}

struct Process(Child);

impl Process {
    fn signal(&self, signal: &str) {
        assert!(
            Command::new("sh")
                .args(["-c", "kill -$0 $1", signal, &self.0.id().to_string()])
                .status()
                .unwrap()
                .success()
        );
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

struct Chaos {
    /// The servers, each with its invite.
    servers: Vec<(Process, String)>,
    bots: Vec<Process>,
    program: PathBuf,
    postgres: Postgres,
    ledger: String,
    nats: Nats,
    chance: fastrand::Rng,
    /// What all bots have seen confirmed: trades, and crossings.
    done: Arc<[AtomicU32; 2]>,
}

impl Chaos {
    fn spawn(&self, args: &[&str]) -> Process {
        let mut command = Command::new(&self.program);
        command.args(args).args(["--leashed", "--ledger", &self.ledger, "--bus", &self.nats.url()]);
        Process(command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap())
    }

    fn start_server(&self, args: &[&str]) -> (Process, String) {
        let mut process = self.spawn(args);
        let mut invite = String::new();
        BufReader::new(process.0.stdout.take().unwrap()).read_line(&mut invite).unwrap();
        assert!(!invite.is_empty(), "{args:?} did not start");
        (process, invite.trim().into())
    }

    fn start_bots(&mut self) {
        let seed = self.chance.u64(..).to_string();
        let mut process = self.spawn(&["bots", &self.servers[0].1, &self.servers[1].1, "--seed", &seed]);
        let lines = BufReader::new(process.0.stdout.take().unwrap()).lines();
        let done = self.done.clone();
        thread::spawn(move || {
            let mut before = [0; 2];
            for line in lines.map_while(Result::ok) {
                let numbers = line.split(' ').filter_map(|word| word.parse::<u32>().ok());
                for ((total, before), now) in done.iter().zip(&mut before).zip(numbers) {
                    total.fetch_add(now - std::mem::replace(before, now), Relaxed);
                }
            }
        });
        self.bots.push(process);
    }

    fn crossings(&self) -> u32 {
        self.done[1].load(Relaxed)
    }

    /// Waits for `more` further trades (`which` is 0) or crossings (`which` is 1).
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

    fn strike(&mut self, blow: Blow) {
        let zone = self.chance.usize(..2);
        match blow {
            Blow::KillZone => {
                self.servers[zone].0.signal("KILL");
                self.linger();
                self.servers[zone] = self.start_server(&[SERVERS[zone]]);
            }
            Blow::PauseZone => {
                self.servers[zone].0.signal("STOP");
                let successor = self.start_server(&[SERVERS[zone], "--standby"]);
                let (mut old, _) = std::mem::replace(&mut self.servers[zone], successor);
                self.await_play(1, 30);
                old.signal("CONT");
                let has_ended = (0..100).any(|_| {
                    thread::sleep(Duration::from_millis(50));
                    old.0.try_wait().unwrap().is_some()
                });
                assert!(has_ended, "a zone that has been replaced goes on");
            }
            Blow::KillChat => {
                self.servers[2].0.signal("KILL");
                self.await_play(1, 10);
                self.servers[2] = self.start_server(&[SERVERS[2]]);
            }
            Blow::KillClients => {
                self.bots.clear();
                self.start_bots();
            }
            Blow::LogInTwice => {
                self.start_bots();
                self.await_play(1, 20);
                self.bots.remove(0);
            }
            Blow::RestartPostgres => {
                self.postgres.control("stop");
                self.linger();
                self.postgres.control("start");
            }
            Blow::RestartNats => {
                self.nats.kill();
                self.await_play(0, 10);
                self.nats.resume(&[]);
            }
        }
        self.await_play(1, 40);
    }
}

#[test]
#[ignore = "needs PostgreSQL and NATS installed"]
fn each_item_exists_exactly_once_after_chaos() {
    let program = std::env::current_exe().unwrap().parent().unwrap().with_file_name("zones");
    assert!(program.exists(), "first run `cargo build -p zones`");
    let seed = std::env::var("FARCALL_CHAOS_SEED").map_or(1, |seed| seed.parse().unwrap());
    let postgres = Postgres::start(None);
    let nats = Nats::start(&[]);
    let chance = fastrand::Rng::with_seed(seed);
    let ledger = postgres.new_database();
    let mut chaos =
        Chaos { servers: vec![], bots: vec![], program, postgres, ledger, nats, chance, done: Arc::default() };
    chaos.servers = SERVERS.iter().map(|name| chaos.start_server(&[name])).collect();
    chaos.start_bots();
    chaos.await_play(1, 20);

    use Blow::*;
    let mut blows =
        [KillZone, KillZone, PauseZone, PauseZone, KillChat, KillClients, LogInTwice, RestartPostgres, RestartNats];
    let mut rounds = 0;
    while chaos.crossings() < HAND_OFFS || rounds < MIN_ROUNDS {
        chaos.chance.shuffle(&mut blows);
        for blow in blows {
            println!("{blow:?} after {} hand-offs", chaos.crossings());
            chaos.strike(blow);
        }
        rounds += 1;
    }

    // Only what is in the ledger counts.
    chaos.servers.clear();
    chaos.bots.clear();
    chaos.servers = SERVERS.iter().map(|name| chaos.start_server(&[name])).collect();
    let audit =
        Command::new(&chaos.program).args(["audit", &chaos.servers[0].1, &chaos.servers[1].1]).output().unwrap();
    println!("{} hand-offs: {}", chaos.crossings(), String::from_utf8_lossy(&audit.stdout));
    assert!(audit.status.success(), "{}", String::from_utf8_lossy(&audit.stderr));
}
