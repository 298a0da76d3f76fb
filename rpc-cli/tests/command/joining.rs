//! Tests of the options that all live commands share, and of the help.

use std::net::UdpSocket;

use farcall::ServerOptions;

use crate::rig::{Running, TestServer, run};

#[test]
fn secrets_come_from_options_or_the_environment() {
    let mut server = ServerOptions::new().game("museum", "2").password("sesame").bind("127.0.0.1:0").unwrap();
    server.approve_with(|_, request| match request.credentials::<(String, u32)>() {
        Ok((_, 7)) => request.accept(),
        _ => request.refuse(crate::game::UNSAFE_TEXT),
    });
    let server = TestServer::serve(server);
    let secrets = ["--password", "sesame", "--credentials", r#"["ada", 7]"#];
    server.run("list", &[]).exits(3).says("wrong password");
    server.run("list", &secrets[..2]).exits(3).says(r"refused: \u{1b}[2J");
    server.run("list", &secrets).exits(0);
    server
        .run("list", &[&secrets[..], &["--game", "museum", "--game-version", "1"]].concat())
        .exits(3)
        .says("museum 2");
    assert!(!server.run("list", &["--credentials", "{hunter2"]).exits(2).says("not JSON").err.contains("hunter2"));

    let environment = [("FARCALL_PASSWORD", secrets[1]), ("FARCALL_CREDENTIALS", secrets[3])];
    Running::start(server.command("list", &[]).envs(environment)).finish().exits(0).prints("Museum");
    let help =
        Running::start(server.command("list", &["--help"]).envs(environment)).finish().prints("FARCALL_PASSWORD");
    assert!(!help.out.contains("sesame"));
}

#[test]
fn a_player_key_replaces_the_client_that_has_it() {
    let server = TestServer::start();
    let mut first = Running::start(server.command("watch", &["--type", "Rock"]).env("FARCALL_PLAYER_KEY", "mine"));
    first.await_note("watching");
    server.run("list", &["--player-key", "mine"]).exits(0);
    first.finish().exits(3).says("the same player connected again");
}

#[test]
fn a_silent_or_misspelled_address_fails_and_leaves_no_recording() {
    let silent = UdpSocket::bind("127.0.0.1:0").unwrap();
    let folder = tempfile::tempdir().unwrap();
    let address = silent.local_addr().unwrap().to_string();
    let file = folder.path().join("match");
    run(&["watch", &address, "--timeout", "0.3", "--record", file.to_str().unwrap()]).exits(3).says("cannot join");
    assert!(!file.exists());
    run(&["list", &format!("farcall://{address}/abc")]).exits(2).says("copy the whole invite");
}

#[test]
fn each_help_has_examples_and_exit_codes() {
    let verbs =
        "status,list,objects,watch,call,console,discover,replay,profile,schema,schema dump,schema diff,matchmaker";
    for verb in verbs.split(',') {
        let args: Vec<_> = verb.split(' ').chain(["--help"]).collect();
        run(&args)
            .exits(0)
            .prints(&format!("farcall {verb} "))
            .prints("Examples:")
            .prints("Exit codes:")
            .prints("--json");
    }
}
