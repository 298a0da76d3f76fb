//! The file in which a client remembers each server's key.

use std::{io, path::Path, sync::Mutex};

use farcall_core::{Error, ErrorKind, Result, internal::link::lock};

use super::pem::unusable;
use crate::{
    address::{Address, normalize},
    files::{IfExists, read_text, write_atomically},
    fingerprint::Fingerprint,
};

const HEADER: &str = "farcall known-servers 1\n# One server a line: its address, then the fingerprint of its key.\n";

pub(crate) fn look_up(path: &Path, server: &Address) -> Result<Option<Fingerprint>> {
    let mut found = None;
    for (index, line) in read(path)?.lines().enumerate() {
        let entry = parse(line).map_err(|why| unusable(path, format_args!("line {} {why}", index + 1)))?;
        found = found.or(entry.filter(|(address, _)| address == server).map(|(_, key)| key));
    }
    Ok(found)
}

/// Adds or replaces the line for one server. All other lines are kept, including comments.
pub(crate) fn remember(path: &Path, server: &Address, key: Fingerprint) -> Result<()> {
    // The lock stops two clients in one process from overwriting each other's additions.
    static WRITING: Mutex<()> = Mutex::new(());
    let _writing = lock(&WRITING);
    let old = read(path)?;
    let is_other = |line: &&str| !matches!(parse(line), Ok(Some((address, _))) if address == *server);
    let others: String = old.lines().filter(is_other).flat_map(|line| [line, "\n"]).collect();
    write_atomically(path, format!("{others}{server} {key}\n").as_bytes(), IfExists::Replace)
        .map_err(|error| Error::new(ErrorKind::Io, format!("cannot write {}: {error}", path.display())))
}

fn read(path: &Path) -> Result<String> {
    match read_text(path) {
        Ok(text) if !text.trim().is_empty() => Ok(text),
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(unusable(path, error)),
        _ => Ok(HEADER.to_owned()),
    }
}

fn parse(line: &str) -> Result<Option<(Address, Fingerprint)>, &'static str> {
    const MALFORMED: &str = "is not `host:port fingerprint`; mend or delete it";
    let content = line.split('#').next().unwrap_or_default();
    let words: Vec<String> = content.split_whitespace().map(normalize).collect();
    match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [] | ["farcall", "known-servers", "1"] => Ok(None),
        ["farcall", "known-servers", _] => Err("says that it is from a newer version of farcall"),
        [address, key] => Address::parse(address, None).ok().zip(Fingerprint::parse(key)).map(Some).ok_or(MALFORMED),
        _ => Err(MALFORMED),
    }
}
