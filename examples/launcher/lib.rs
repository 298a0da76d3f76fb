//! Turns `cargo run --example NAME` into `cargo run --package NAME`.
//!
//! The larger examples are packages, so that each one builds only the crates that it uses. `--example` searches only the
//! workspace's default members, and cargo merges the features of all of those. If the examples were default members,
//! `hello` would build LAN discovery because `lobby` uses it. This package stands in for them, and has no dependencies.

use std::{env, io, process::Command};

/// Builds `package` and runs it with this program's arguments. It returns only if cargo cannot be started.
pub fn run(package: &str) -> io::Result<()> {
    run_binary(package, package)
}

/// Works like [`run`], for a package that has several programs.
pub fn run_binary(package: &str, binary: &str) -> io::Result<()> {
    let manifest = concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml");
    let profile = if cfg!(debug_assertions) { "dev" } else { "release" };
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["run", "--manifest-path", manifest, "--package", package, "--bin", binary, "--profile", profile, "--"]);
    cargo.args(env::args_os().skip(1));
    // The outer `cargo run` sets these variables. ring's build script watches them, so ring would be built again.
    for (variable, _) in env::vars_os() {
        if variable.to_str().is_some_and(|name| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_")) {
            cargo.env_remove(variable);
        }
    }
    Err(replace_this_process(&mut cargo))
}

/// The example keeps this process's id, so that a signal reaches it.
#[cfg(unix)]
fn replace_this_process(command: &mut Command) -> io::Error {
    std::os::unix::process::CommandExt::exec(command)
}

#[cfg(not(unix))]
fn replace_this_process(command: &mut Command) -> io::Error {
    match command.status() {
        Ok(status) => std::process::exit(status.code().unwrap_or(1)),
        Err(error) => error,
    }
}
