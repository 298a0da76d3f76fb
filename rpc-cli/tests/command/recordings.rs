//! Tests of `watch --record`, `replay` and `profile`.

use std::{
    fs,
    time::{Duration, Instant},
};

use farcall::ClientOptions;
use serde_json::Value;
use tempfile::TempDir;

use crate::rig::{TestServer, run};

fn scratch() -> (TempDir, String) {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("match.farcall").to_str().unwrap().into();
    (folder, file)
}

/// Returns a recording that was made by a client of the game's own build.
fn recorded_by_the_game() -> Vec<u8> {
    let server = TestServer::start();
    let (_folder, file) = scratch();
    let mut client = ClientOptions::new().record(&file).connect(server.invite.as_str()).unwrap();
    let flashes = client.inbox::<crate::game::Flashed>();
    let started = Instant::now();
    let mut seen = 0;
    while seen < 20 {
        assert!(started.elapsed() < Duration::from_secs(30), "the beacon does not flash");
        client.wait(Duration::from_millis(5));
        client.poll();
        client.flush();
        seen += flashes.drain().count();
    }
    fs::read(file).unwrap()
}

#[test]
fn a_replay_prints_what_the_watch_did() {
    let server = TestServer::start();
    let (_folder, file) = scratch();
    server.run("watch", &["--type", "Nothing", "--record", &file]).exits(2);
    let live = server.run("watch", &["--count", "40", "--record", &file]).exits(0).out;
    assert_eq!(run(&["replay", &file]).exits(0).prints("appeared mass=20").prints(&live).err, "");
    assert_eq!(run(&["replay", &file, "--method", "flash", "--count", "2", "--json"]).json_lines().len(), 2);
    run(&["replay", &file, "--method", "flsh"]).exits(2).says("did you mean `flash`?");
    server.run("watch", &["--record", &file]).exits(4).says("never overwritten");

    let last = run(&["replay", &file, "--method", "flash", "--json"]).json_lines().pop().unwrap();
    let world = run(&["replay", &file, "--objects", "--object", "Beacon", "--json"]).json();
    assert_eq!(world.as_array().unwrap().len(), 1);
    assert_eq!(world[0]["parts"]["Beacon"]["beats"], last["args"]["beats"]);
}

#[test]
fn a_cut_file_plays_up_to_the_cut() {
    let bytes = recorded_by_the_game();
    let (_folder, file) = scratch();
    fs::write(&file, &bytes).unwrap();
    let whole = run(&["replay", &file]).exits(0).out;
    fs::write(&file, &bytes[..bytes.len() - 1]).unwrap();
    assert!(whole.starts_with(&run(&["replay", &file]).exits(0).says("cut short").prints("flash(").out));
    run(&["profile", &file]).exits(0).says("cut short").prints("Beacon.flash");
}

#[test]
fn each_world_of_a_recording_has_its_own_table() {
    const HEADER: usize = b"farcall recording\0\x01".len();
    let first = recorded_by_the_game();
    let mut second = recorded_by_the_game();
    let (_folder, file) = scratch();
    let name = second.windows(6).position(|bytes| bytes == b"Beacon").unwrap();
    second[name..name + 6].copy_from_slice(b"Buoy\x1b\x07");
    fs::write(&file, [&first, &second[HEADER..]].concat()).unwrap();
    run(&["replay", &file]).exits(0).says("world 2 begins").prints("Beacon#").prints(r"Buoy\u{1b}\u{7}#");
    assert!(!run(&["replay", &file, "--objects"]).exits(0).prints("Buoy").out.contains("Beacon"));
    assert!(!run(&["replay", &file, "--type", "Beacon"]).exits(0).prints("Beacon").out.contains("Buoy"));
    run(&["profile", &file, "--json"]).exits(0).prints("Beacon.flash").prints(r"Buoy\u001b\u0007.flash");
}

#[test]
fn a_profile_accounts_for_every_frame_and_puts_the_costliest_first() {
    let (_folder, file) = scratch();
    fs::write(&file, recorded_by_the_game()).unwrap();
    let sum = |items: &[Value]| items.iter().map(|item| item["bytes"].as_u64().unwrap()).sum::<u64>();
    let profile = run(&["profile", &file, "--json"]).json();
    let costs = &profile["costs"];
    let calls = run(&["replay", &file, "--method", "flash", "--json"]).json_lines();
    assert_eq!(costs[0]["name"], "Beacon.flash");
    assert_eq!(costs[0]["count"], calls.len());
    assert_eq!(costs[0]["bytes"], sum(&calls));
    assert_eq!(profile["bytes"], sum(costs.as_array().unwrap()));
    run(&["profile", &file]).exits(0).prints("Beacon.phase");

    let live = TestServer::start().run("profile", &["--for", "500ms", "--top", "1", "--json"]).json();
    assert_eq!(live["costs"].as_array().unwrap().len(), 1);
    assert_eq!(live["costs"][0]["name"], costs[0]["name"]);
}

#[test]
fn a_missing_foreign_or_damaged_file_exits_with_4() {
    let (_folder, file) = scratch();
    let mut damaged = recorded_by_the_game();
    // Append a record on the main log. Its time is after all the others, and its one frame has an unknown kind.
    damaged.extend([0, 0xff, 0xff, 0xff, 0xff, 0xff, 0x7f, 0, 2, 0, 0x7f]);
    for verb in ["replay", "profile"] {
        run(&[verb, &file]).exits(4).says("match.farcall");
        fs::write(&file, "hello").unwrap();
        run(&[verb, &file]).exits(4).says("not a farcall recording");
        fs::write(&file, &damaged).unwrap();
        run(&[verb, &file]).exits(4).says("damaged").prints("flash");
        fs::remove_file(&file).unwrap();
    }
}
