//! Tests of `status`.

use std::net::UdpSocket;

use farcall::ServerOptions;

use crate::{
    game::UNSAFE_TEXT,
    rig::{Running, TestServer, run},
};

fn address_of(invite: &str) -> &str {
    invite.split('/').nth(2).unwrap()
}

#[test]
fn it_needs_no_secret_and_no_seat() {
    let options = ServerOptions::new().name(UNSAFE_TEXT).game("museum", "2").password("sesame").max_players(1);
    let mut server = options.bind("127.0.0.1:0").unwrap();
    server.approve_with(|_, request| match request.credentials::<u32>() {
        Ok(7) => request.accept(),
        _ => request.refuse("unknown"),
    });
    let server = TestServer::serve(server);
    let secrets = ["--password", "sesame", "--credentials", "7", "--type", "Rock"];
    let mut player = Running::start(&mut server.command("watch", &secrets));
    player.await_note("watching");

    (server.run("status", &[]).exits(0))
        .prints("name        \\u{1b}[2J")
        .prints("game        museum\nversion     2\nplayers     1/1\n")
        .prints(" ms\n");
    let status = run(&["status", address_of(&server.invite), "--json"]).json();
    assert_eq!(status["name"], UNSAFE_TEXT);
    assert_eq!(status["players"], 1);
    assert_eq!(status["held_seats"], 0);
    assert_eq!(status["invite"], *server.invite);
    assert!(status["time_ms"].as_f64().unwrap() > 0.0);
}

#[test]
fn it_fails_if_the_server_is_down() {
    let silent = UdpSocket::bind("127.0.0.1:0").unwrap();
    let address = silent.local_addr().unwrap().to_string();
    let result = run(&["status", &address, "--timeout", "200ms", "--json"]).exits(3).says("nothing answered");
    assert_eq!(result.out, "");
    run(&["status", &address, "--timeout", "0"]).exits(2).says("--timeout must be above 0");
}

#[test]
fn it_fails_if_the_game_thread_hangs() {
    let never_polled = farcall::bind("127.0.0.1:0").unwrap();
    run(&["status", &never_polled.invite(), "--timeout", "2s"]).exits(3).says("its game thread gave no answer");
}

#[test]
fn it_fails_if_the_invite_names_another_key() {
    let server = TestServer::start();
    let other = farcall::bind("127.0.0.1:0").unwrap().invite();
    let stale = other.replace(address_of(&other), address_of(&server.invite));
    run(&["status", &stale]).exits(3).says("its key is not the one in the invite");
}
