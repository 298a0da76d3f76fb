//! Runs the real `farcall matchmaker` on loopback.

use std::{
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};

use farcall::ServerOptions;
use farcall_lobby::matchmaker::{ListerEvent, ListerOptions, MatchmakerError};

fn command(args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_farcall"));
    command.args(["matchmaker", "--listen", "127.0.0.1:0"]).args(args);
    command
}

/// A running matchmaker. Dropping it ends the process, even if the test fails.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn start(args: &[&str]) -> (Running, String) {
    let mut running = Running(command(args).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap());
    let invite = BufReader::new(running.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    (running, invite)
}

fn game_server(invite: &str, options: ListerOptions) -> impl FnMut() -> ListerEvent + use<> {
    let mut server = ServerOptions::new().game("outpost", "1").bind("127.0.0.1:0").unwrap();
    let mut lister = options.connect(invite).unwrap();
    move || {
        let started = Instant::now();
        loop {
            server.poll();
            if let Some(event) = lister.update(&mut server).pop() {
                return event;
            }
            assert!(started.elapsed() < Duration::from_secs(20), "nothing happened");
            server.wait(Duration::from_millis(5));
        }
    }
}

#[test]
fn it_lists_servers_that_give_the_secret_in_its_file() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("secret");
    std::fs::write(&file, "\u{feff}sesame\r\n").unwrap();
    let (_running, invite) = start(&["--listing-secret-file", file.to_str().unwrap()]);
    assert_eq!(game_server(&invite, ListerOptions::new())(), ListerEvent::Refused(MatchmakerError::WrongSecret));
    assert_eq!(game_server(&invite, ListerOptions::new().secret("sesame"))(), ListerEvent::Listed);
}

#[cfg(unix)]
#[test]
fn a_signal_ends_it_cleanly_and_its_key_outlasts_it() {
    let folder = tempfile::tempdir().unwrap();
    let fingerprints = ["TERM", "INT"].map(|signal| {
        let (mut running, invite) = start(&["--identity", folder.path().join("key").to_str().unwrap()]);
        let mut next_event = game_server(&invite, ListerOptions::new());
        assert_eq!(next_event(), ListerEvent::Listed);
        let kill = format!("kill -{signal} {}", running.0.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        assert_eq!(next_event(), ListerEvent::Disconnected(farcall::LeaveReason::ServerClosed));
        assert_eq!(running.0.wait().unwrap().code(), Some(0));
        invite.rsplit('/').next().unwrap().to_owned()
    });
    assert_eq!(fingerprints[0], fingerprints[1]);
}

#[test]
fn wrong_usage_exits_with_2_and_a_failure_with_1() {
    assert_eq!(command(&["--key", "alone.pem"]).output().unwrap().status.code(), Some(2));
    let failed = command(&["--certificate", "missing.pem", "--key", "missing.pem"]).output().unwrap();
    assert_eq!(failed.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&failed.stderr).contains("missing.pem"));
    assert!(failed.stdout.is_empty());
}

#[test]
fn a_relays_configuration_is_not_taken_for_its_secret() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("secret");
    for text in ["static-auth-secret=abc\n", "# the relay\r\nabc\r\n"] {
        std::fs::write(&file, text).unwrap();
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_farcall"));
        command.args(["matchmaker", "--turn-server", "turn:127.0.0.1", "--turn-secret-file"]).arg(&file);
        let output = command.args(["--listen", "127.0.0.1:0"]).output().unwrap();
        assert!(String::from_utf8(output.stderr).unwrap().contains("only the secret itself"));
    }
}
