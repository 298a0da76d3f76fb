//! The secret by which a server knows a player whose game has restarted.

use std::{
    env,
    fs::{self, OpenOptions},
    hash::{BuildHasher, RandomState},
    io::{self, Write},
    path::PathBuf,
};

/// Returns the key of a player. The key includes the name, so that two players can share a machine.
pub(super) fn of(name: &str) -> String {
    let secret = kept_secret().unwrap_or_else(|error| {
        eprintln!("outpost: cannot keep a key, so a restart will lose your ship: {error}");
        new_secret()
    });
    format!("{secret} {}", name.to_lowercase())
}

fn kept_secret() -> io::Result<String> {
    let variable = |name| env::var_os(name).filter(|path| !path.is_empty()).map(PathBuf::from);
    let state = variable("XDG_STATE_HOME").or_else(|| variable("LOCALAPPDATA"));
    let state = state.or_else(|| Some(env::home_dir()?.join(".local/state"))).ok_or(io::ErrorKind::NotFound)?;
    let path = state.join("farcall-outpost.key");
    if let Some(secret) = fs::read_to_string(&path).ok().filter(|secret| !secret.trim().is_empty()) {
        return Ok(secret.trim().into());
    }
    fs::create_dir_all(state)?;
    let mut options = OpenOptions::new();
    let secret = new_secret();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create(true).truncate(true).open(path)?.write_all(secret.as_bytes())?;
    Ok(secret)
}

/// Makes a random secret. The standard hasher's keys come from the system's random numbers.
fn new_secret() -> String {
    let random = RandomState::new();
    format!("{:016x}{:016x}", random.hash_one(0), random.hash_one(1))
}
