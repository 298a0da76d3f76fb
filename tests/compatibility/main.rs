//! Plays two builds of one small game against each other: one on the released farcall, and one on this checkout.
//!
//! `.ci/compatibility` makes the released build, and runs the ignored tests.

#[expect(dead_code, reason = "the zone tests use the rest")]
#[path = "../zones/servers.rs"]
mod servers;

use std::{
    env,
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
};

const CURRENT: &str = env!("CARGO_BIN_EXE_compatibility-game");

fn released() -> String {
    env::var("FARCALL_RELEASED_GAME").expect("run this test through .ci/compatibility")
}

/// A server or a zone. It is killed when it is dropped, and it ends by itself if this process dies.
struct Host {
    process: Child,
    invite: String,
}

impl Host {
    fn start(game: &str, args: &[&str]) -> Self {
        let process = Command::new(game).args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut host = Self { process, invite: String::new() };
        let first_line = BufReader::new(host.process.stdout.as_mut().unwrap()).lines().next();
        host.invite = first_line.expect("the host printed no invite").unwrap();
        host
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

/// Runs a client. The client makes the assertions, and prints the one that fails.
fn run(game: &str, args: &[&str]) {
    let status = Command::new(game).args(args).status().unwrap();
    assert!(status.success(), "`{game} {}` failed", args[0]);
}

fn play(server: &str, client: &str) {
    let server = Host::start(server, &["server"]);
    run(client, &["client", &server.invite]);
}

/// The player uses the build of the north zone.
fn share_a_world(north_build: &str, south_build: &str) {
    let (postgres, nats) = servers::shared();
    let ledger = postgres.new_database();
    let start = |build, name| Host::start(build, &["zone", name, &ledger, &nats.url()]);

    let north = start(north_build, "north");
    let south = start(south_build, "south");
    run(north_build, &["travel", &north.invite]);
    drop((north, south));

    // The builds change places, so each one loads what the other saved.
    let north = start(south_build, "north");
    let south = start(north_build, "south");
    run(north_build, &["audit", &north.invite, &south.invite]);
}

/// A released world is taken over by standbys of this build, one zone at a time, and then rolled back.
#[test]
#[ignore = "needs the released build, PostgreSQL and NATS"]
fn a_released_world_gets_a_rolling_deploy_and_a_rollback() {
    let (postgres, nats) = servers::shared();
    let ledger = postgres.new_database();
    let released = &released();
    let start = |build, role, name| Host::start(build, &[role, name, &ledger, &nats.url()]);
    let mut zones = vec![start(released, "zone", "north"), start(released, "zone", "south")];
    run(released, &["travel", &zones[0].invite]);
    for (index, name, build) in [(0, "north", CURRENT), (1, "south", CURRENT), (0, "north", released)] {
        drop(zones.remove(index));
        zones.insert(index, start(build, "standby", name));
        run(released, &["travel", &zones[0].invite]);
    }
    run(released, &["audit", &zones[0].invite, &zones[1].invite]);
}

/// If this test fails too, the fault is not one of compatibility.
#[test]
fn a_current_client_plays_on_a_current_server() {
    play(CURRENT, CURRENT);
}

#[test]
#[ignore = "needs the released build"]
fn a_released_client_plays_on_a_current_server() {
    play(CURRENT, &released());
}

#[test]
#[ignore = "needs the released build"]
fn a_released_client_loses_only_the_calls_and_types_that_use_newer_features() {
    let server = Host::start(env!("CARGO_BIN_EXE_compatibility-newer"), &[]);
    run(&released(), &["older", &server.invite]);
}

#[test]
#[ignore = "needs the released build"]
fn a_current_client_plays_on_a_released_server() {
    play(&released(), CURRENT);
}

#[test]
#[ignore = "needs the released build, PostgreSQL and NATS"]
fn a_current_zone_joins_a_released_world() {
    share_a_world(&released(), CURRENT);
}

#[test]
#[ignore = "needs the released build, PostgreSQL and NATS"]
fn a_released_zone_joins_a_current_world() {
    share_a_world(CURRENT, &released());
}
