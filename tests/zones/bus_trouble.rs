//! A zone plays on whatever NATS does, and logs each trouble and each recovery once.

use std::{
    io::{BufRead, BufReader},
    net::TcpStream,
    process::Command,
};

use farcall::ErrorKind;
use farcall_cluster::{HandOffError, InZone};

use crate::{
    game::*,
    logs,
    relay::Relay,
    rig::*,
    servers::{Certificates, Nats, free_port, from_manual},
};

fn rig_on(bus: String) -> Rig {
    logs::record();
    let mut rig = Rig::embedded();
    rig.bus = bus;
    rig
}

/// Waits until `count` lines have been logged about the bus on `port`, and checks the last one.
#[track_caller]
fn until_logged(rig: &mut Rig, port: u16, count: usize, words: &str) {
    let lines = rig.until(|_| Some(logs::lines_with(&format!("127.0.0.1:{port} "))).filter(|it| it.len() >= count));
    assert_eq!(lines.len(), count, "{lines:#?}");
    assert!(lines[count - 1].contains(words), "{lines:#?}");
}

/// Calls the zone `north` over the bus, until a call arrives.
fn until_a_call_arrives(rig: &mut Rig, from: &str) {
    rig.zone("north").get_mut(Board::ID).unwrap().notes.clear();
    rig.until(|rig| {
        rig.zone(from).to_zone("north").at(Board::ID).pin(1);
        rig.zone("north").get(Board::ID).unwrap().notes.first().copied()
    });
}

#[test]
#[ignore = "needs PostgreSQL and NATS installed"]
fn a_zone_starts_and_plays_while_nats_is_down_and_joins_it_later() {
    let mut nats = Nats::start(&[]);
    nats.kill();
    let mut rig = rig_on(nats.url());
    rig.start("north");
    rig.start("south");
    rig.meet();
    let (ada, hero) = rig.join("ada", "north");
    let travel = |rig: &mut Rig| {
        let reply = rig.clients[ada].at(hero).travel("south".into());
        rig.outcome(reply).unwrap()
    };
    assert_eq!(travel(&mut rig), Err(HandOffError::Down));
    until_logged(&mut rig, nats.port, 2, "refused");
    nats.resume(&[]);
    until_logged(&mut rig, nats.port, 4, "works again");
    rig.until(|rig| travel(rig).ok());
    rig.until_in(ada, "south");
}

#[test]
#[ignore = "needs PostgreSQL and NATS installed"]
fn a_password_that_is_refused_later_is_logged_once_and_never_shown() {
    let right = ["--user", "game", "--pass", "hunter2,x"];
    let mut nats = Nats::start(&right);
    let relay = Relay::to(nats.port);
    let mut rig = rig_on(format!("nats://game:hunter2,x@127.0.0.1:{}", relay.port));
    rig.start("north").spawn_singleton(Board::default());
    nats.kill();
    until_logged(&mut rig, relay.port, 1, "the connection is lost");
    nats.resume(&["--user", "game", "--pass", "changed"]);
    until_logged(&mut rig, relay.port, 2, "authorization violation");
    let tries = relay.connections();
    rig.until(|_| (relay.connections() >= tries + 3).then_some(()));
    until_logged(&mut rig, relay.port, 2, "authorization violation");
    nats.kill();
    until_logged(&mut rig, relay.port, 3, "fails");
    nats.resume(&right);
    until_logged(&mut rig, relay.port, 4, "works again");
    until_a_call_arrives(&mut rig, "north");
    assert_eq!(logs::lines_with("hunter2"), [""; 0]);
    assert_eq!(logs::lines_with("ERROR async_nats"), [""; 0]);
}

#[test]
#[ignore = "needs PostgreSQL and NATS installed"]
fn the_permissions_in_the_manual_are_enough_and_a_missing_one_is_logged() {
    let files = Certificates::new();
    let tls = format!(
        "tls {{ cert_file: {:?}, key_file: {:?}, ca_file: {:?}, verify: true }}",
        files.path("server.pem"),
        files.path("server.key"),
        files.path("ca.pem"),
    );
    let allowed = format!("{}\n{tls}\n", from_manual("text"));
    let without = |verb: &str| allowed.replace(&format!("{verb}: \"farcall1.>\""), &format!("{verb}: \"other\""));
    let nats = Nats::start(&["-c", &files.write("nats.conf", &without("subscribe")), "-P", &files.path("pid")]);
    let reload = |configuration: &str| {
        files.write("nats.conf", configuration);
        assert!(Command::new("sh").args(["-c", "kill -HUP $0", &files.read("pid")]).status().unwrap().success());
    };
    let [ca, cert, key] = ["ca.pem", "client.pem", "client.key"].map(|name| files.path(name));
    let mut rig = rig_on(format!("tls://zones:PASSWORD@127.0.0.1:{}?ca={ca}&cert={cert}&key={key}", nats.port));

    rig.start("north").spawn_singleton(Board::default());
    until_logged(&mut rig, nats.port, 1, "Permissions Violation for Subscription");
    reload(&without("publish"));
    until_logged(&mut rig, nats.port, 2, "works again");
    for note in 0..3 {
        rig.zone("north").to_zone("north").at(Board::ID).pin(note);
    }
    until_logged(&mut rig, nats.port, 3, "Permissions Violation for Publish");
    reload(&allowed);
    until_logged(&mut rig, nats.port, 4, "works again");

    rig.start("south");
    let (ada, hero) = rig.join("ada", "north");
    drop(rig.clients[ada].at(hero).travel("south".into()));
    rig.until_in(ada, "south");
    until_logged(&mut rig, nats.port, 4, "works again");
}

#[test]
#[ignore = "needs PostgreSQL and NATS installed"]
fn a_zone_that_does_not_poll_is_logged_as_a_slow_consumer() {
    let nats = Nats::start(&[]);
    let mut rig = rig_on(nats.url());
    rig.start("north").spawn_singleton(Board::default());
    rig.start("south");
    rig.meet();
    rig.stalled.push("north");
    rig.until(|rig| {
        for note in 0..200 {
            rig.zone("south").to_zone("north").at(Board::ID).pin(note);
        }
        logs::lines_with(&format!("127.0.0.1:{} ", nats.port)).pop()
    });
    until_logged(&mut rig, nats.port, 1, "slow consumer");
    rig.stalled.clear();
    until_logged(&mut rig, nats.port, 2, "works again");
}

#[test]
#[ignore = "needs PostgreSQL and NATS installed"]
fn a_zone_uses_the_server_of_its_list_that_works() {
    let mut first = Nats::start(&["--user", "game", "--pass", "p@ss"]);
    let second = Nats::start(&["--user", "game", "--pass", "p@ss"]);
    let third = Nats::start(&["--auth", "token"]);
    let silent = Relay::to(first.port);
    silent.go_silent_after(0);
    let [a, b, c, d] = [silent.port, first.port, second.port, third.port].map(|port| format!("127.0.0.1:{port}"));
    let mut rig = rig_on(format!("nats://game:p%40ss@{a},{b}, nats://{c} ,nats://token@{d},"));
    rig.start("north").spawn_singleton(Board::default());
    until_a_call_arrives(&mut rig, "north");
    first.kill();
    until_logged(&mut rig, third.port, 2, "works again");
    until_a_call_arrives(&mut rig, "north");
    drop(second);
    until_logged(&mut rig, third.port, 4, "works again");
    until_a_call_arrives(&mut rig, "north");
}

#[test]
#[ignore = "needs PostgreSQL and NATS installed"]
fn a_server_that_goes_silent_is_noticed() {
    let nats = Nats::start(&[]);
    let relay = Relay::to(nats.port);
    let mut rig = rig_on(format!("nats://127.0.0.1:{}", relay.port));
    rig.start("north").spawn_singleton(Board::default());
    relay.go_silent_after(0);
    rig.until(|_| relay.is_silent().then_some(()));
    relay.resume();
    until_logged(&mut rig, relay.port, 2, "works again");
    until_a_call_arrives(&mut rig, "north");
}

#[test]
#[ignore = "needs PostgreSQL and NATS installed"]
fn a_zone_learns_the_rest_of_a_cluster_from_one_server() {
    let [route, other_route] = [free_port(), free_port()].map(|port| format!("nats://127.0.0.1:{port}"));
    let mut first = Nats::start(&["--cluster_name", "test", "--cluster", &route]);
    let second = Nats::start(&["--cluster_name", "test", "--cluster", &other_route, "--routes", &route]);
    let mut rig = rig_on(first.url());
    rig.until(|_| {
        let greeting = BufReader::new(TcpStream::connect(("127.0.0.1", first.port)).unwrap()).lines().next();
        greeting.unwrap().unwrap().contains(&format!("127.0.0.1:{}", second.port)).then_some(())
    });
    rig.start("north").spawn_singleton(Board::default());
    first.kill();
    until_logged(&mut rig, first.port, 2, "works again");
    until_a_call_arrives(&mut rig, "north");
}

#[test]
#[ignore = "needs PostgreSQL and NATS installed"]
fn a_credentials_file_is_read_as_an_editor_or_a_secret_store_saves_it() {
    let files = Certificates::new();
    let nats = Nats::start(&[]);
    // The key is all zeros. The lines are indented, and the last has no line break.
    let text = "\u{feff}-----BEGIN NATS USER JWT-----\r
        a.b.c \r
        ------END NATS USER JWT------\r
        -----BEGIN USER NKEY SEED-----\r
        SUAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEQ\r
        ------END USER NKEY SEED------";
    let mut rig = rig_on(format!("{}?creds={}", nats.url(), files.write("user.creds", text)));
    rig.start("north").spawn_singleton(Board::default());
    until_a_call_arrives(&mut rig, "north");
}

#[test]
fn a_malformed_url_or_an_unreadable_file_fails_the_start() {
    let rig = Rig::embedded();
    // Each of these fails before it connects.
    for (url, words) in [
        ("127.0.0.1:4222", "nats://"),
        ("nats://", "nats://"),
        ("nats://me:hunter2@127.0.0.1:port", "port"),
        ("nats://me:hunter2@127.0.0.1,ws://127.0.0.1", "nats://"),
        ("nats://me:hunter2@127.0.0.1,,127.0.0.1", "nats://"),
        ("nats://me:1/hunter2@127.0.0.1", "%2F"),
        ("nats://me:1?hunter2@127.0.0.1", "%3F"),
        ("nats://hunter2#a@127.0.0.1", "%23"),
        ("nats://me:hunter2@127.0.0.1?colour=red", "`colour`"),
        ("tls://me:hunter2@127.0.0.1?ca=missing.pem", "missing.pem"),
        ("nats://me:hunter2@127.0.0.1?creds=missing.creds", "missing.creds"),
    ] {
        let error = rig.options("north").bus(url).start("127.0.0.1:0").expect_err(url);
        assert_eq!(error.kind(), ErrorKind::Cluster);
        assert!(error.to_string().contains(words), "{error}");
        assert!(!error.to_string().contains("hunter2"), "{error}");
    }
}
