//! Builds and runs the fixture programs.

use std::{
    env::consts::EXE_SUFFIX,
    fs,
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::{Once, OnceLock},
};

/// A program of `versions`, `clashes` or `tutorial`.
pub(crate) fn dev(program: &str) -> PathBuf {
    static BUILT: OnceLock<PathBuf> = OnceLock::new();
    let target = BUILT.get_or_init(|| build(&["-p", "versions", "-p", "clashes", "-p", "tutorial"]));
    target.join(format!("debug/{program}{EXE_SUFFIX}"))
}

/// `server` or `client`, optimised across crates.
pub(crate) fn release(program: &str) -> PathBuf {
    static BUILT: OnceLock<PathBuf> = OnceLock::new();
    let target = BUILT.get_or_init(|| build(&["--release", "-p", "server", "-p", "client"]));
    target.join(format!("release/{program}{EXE_SUFFIX}"))
}

fn build(args: &[&str]) -> PathBuf {
    static LOCKED: Once = Once::new();
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let fixtures = root.join("tests/builds/fixtures");
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("builds");
    // With the workspace's own versions, there is nothing to download.
    LOCKED.call_once(|| {
        fs::copy(root.join("Cargo.lock"), fixtures.join("Cargo.lock")).unwrap();
    });
    let mut cargo = Command::new(env!("CARGO"));
    output(cargo.current_dir(fixtures).args(["build", "--offline", "--target-dir"]).arg(&target).args(args));
    target
}

/// What a command prints. It must succeed.
pub(crate) fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?} failed:\n{printed}{errors}");
    printed.into_owned()
}

/// Starts a server, runs a client with its invite, and gives what the client and then the server printed.
pub(crate) fn play(server: &Path, client: &Path) -> String {
    play_on(&mut Command::new(server), client)
}

pub(crate) fn play_on(server: &mut Command, client: &Path) -> String {
    // The server ends when its input closes, so a failed test leaves none behind.
    let mut server = server.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut invite = String::new();
    BufReader::new(server.stdout.as_mut().unwrap()).read_line(&mut invite).unwrap();
    let printed = output(Command::new(client).arg(invite.trim()));
    let server = server.wait_with_output().unwrap();
    assert!(server.status.success());
    printed + &String::from_utf8_lossy(&server.stdout)
}
