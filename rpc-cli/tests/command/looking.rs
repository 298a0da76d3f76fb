//! Tests of `list`, `objects` and `watch`.

use serde_json::json;

use crate::{
    game::UNSAFE_TEXT,
    rig::{Running, TestServer},
};

#[test]
fn list_shows_members_rules_and_docs() {
    let server = TestServer::start();
    (server.run("list", &[]).exits(0))
        .prints("/// Odd values.\n/// Rude: \\u{1b}[31m\\u{9b}\nMuseum  [singleton]\n")
        .prints("  /// Where it is.\n  center: [f32; 2]\n  ore: u32  [owner_only]\n")
        .prints("  fn flash(beats: u32, words: String)  [to = all, from = server, event = Flashed]")
        .prints("[to = server, from = anyone, rate = 500]");
    let museum = farcall::schema().find_type("Museum").unwrap();
    assert_eq!(server.run("list", &["Museum", "--json"]).json(), json!([museum]));
    server.run("list", &["Musuem"]).exits(2).says("did you mean `Museum`?");
}

#[test]
fn every_value_prints() {
    let server = TestServer::start();
    (server.run("objects", &["Museum"]).exits(0))
        .prints(r#"cells={"[-1,2]":true}"#)
        .prints(&format!(r#"bytes=[0,200] wide=[{},{}] floats=[0.1,"NaN","-inf",1e"#, u128::MAX, i128::MIN))
        .prints("maybe=null\n");
    let museum = &server.run("objects", &["Museum", "--json"]).json()[0]["parts"]["Museum"];
    assert_eq!(museum["names"], json!({UNSAFE_TEXT: UNSAFE_TEXT}));
    assert_eq!(museum["floats"][3], json!(1e300));
    assert_eq!(museum.get("secret"), None);
}

#[test]
fn objects_shows_parts_and_owners() {
    let server = TestServer::start();
    let mine = server.run("objects", &["--mine", "--json"]).json();
    assert_eq!(mine.as_array().unwrap().len(), 1);
    assert_eq!(mine[0]["parts"], json!({"Ship": {"center": [0.0, 0.0], "ore": 50}}));
    server.run("objects", &[]).exits(0).prints("(me)").prints("mass=20\n  + Health");
}

#[test]
fn watch_filters_and_counts() {
    let server = TestServer::start();
    let calls = server.run("watch", &["--method", "Flashed", "--count", "3", "--json"]).json_lines();
    let beats: Vec<_> = calls.iter().map(|call| call["args"]["beats"].as_u64().unwrap()).collect();
    assert_eq!(beats, [beats[0], beats[0] + 1, beats[0] + 2]);
    assert!(calls[0]["args"]["words"].as_str().unwrap().starts_with(UNSAFE_TEXT));

    for field in ["beats", "phase"] {
        let filter = ["--object", "Beacon", "--field", field, "--count", "2", "--json"];
        let changes = server.run("watch", &filter).json_lines();
        assert_eq!(changes.len(), 2);
        assert_eq!(changes[1]["fields"].as_object().unwrap().keys().collect::<Vec<_>>(), [field]);
    }
    server.run("watch", &["--method", "Beacon.flash", "--count", "1"]).exits(0).prints("called flash(beats=");
    assert_eq!(server.run("watch", &["--type", "Rock", "--for", "200ms"]).exits(0).out, "");
}

#[test]
fn watch_refuses_a_filter_that_could_match_nothing() {
    let server = TestServer::start();
    server.run("watch", &["--method", "flsh"]).exits(2).says("did you mean `flash`?");
    server.run("watch", &["--field", "Ship.centre"]).exits(2).says("did you mean `Ship.center`?");
    server.run("watch", &["--object", "999"]).exits(2).says("no object");
    server.run("watch", &["--for", "soon"]).exits(2).says("such as 500ms");
}

#[test]
fn watch_sees_what_another_client_does() {
    let server = TestServer::start();
    let mut watch = Running::start(&mut server.command("watch", &["--type", "Health,Museum", "--count", "3"]));
    watch.await_note("watching");
    let dug = server.run("call", &["Ship", "dig", "1", "--json"]).json();
    server.run("call", &[dug["Ok"].as_str().unwrap(), "smash"]).exits(0);
    server.run("call", &["Museum", "wave", "0.1"]).exits(0);
    watch.finish().exits(0).prints("appeared points=3").prints("despawned").prints("wave(height=0.1) by peer#");
}

#[test]
fn a_closed_pipe_ends_a_watch_quietly_and_a_closed_server_does_not() {
    let server = TestServer::start();
    let [mut piped, mut left] =
        ["Beacon", "Rock"].map(|type_name| Running::start(&mut server.command("watch", &["--type", type_name])));
    assert!(piped.next_line().contains("Beacon#"));
    piped.0.stdout = None;
    assert_eq!(piped.finish().exits(0).err.lines().count(), 1);
    left.await_note("watching");
    drop(server);
    left.finish().exits(3).says("the server closed");
}
