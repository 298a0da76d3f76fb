//! Checks what a peer sends against fixed limits.

use std::collections::BTreeMap;

use farcall::{Escaped, is_blank};

use super::{Listing, MatchmakerError};

pub(super) const MAX_MATCH_SIZE: usize = 64;
pub(super) const MAX_PAGE_SIZE: usize = 50;
const MAX_TEXT_BYTES: usize = 128;
const MAX_INVITE_BYTES: usize = 400;
const MAX_TAGS: usize = 16;
const MAX_MODES: usize = 16;

pub(super) fn at_most(what: &str, count: usize, max: usize) -> Result<(), MatchmakerError> {
    let over = || MatchmakerError::OverLimit { what: what.into(), most: max.try_into().unwrap_or(u32::MAX) };
    if count > max { Err(over()) } else { Ok(()) }
}

pub(super) fn text(what: &str, text: &str) -> Result<(), MatchmakerError> {
    at_most(what, text.len(), MAX_TEXT_BYTES)?;
    // A control character is any character that `Escaped` would escape.
    if Escaped(text).to_string() == text { Ok(()) } else { Err(MatchmakerError::ControlCharacter(what.into())) }
}

pub(super) fn game(name: &str, version: &str) -> Result<(), MatchmakerError> {
    if name.is_empty() {
        return Err(MatchmakerError::Missing("game".into()));
    }
    text("game", name).and_then(|()| text("version", version))
}

pub(super) fn tags(tags: &BTreeMap<String, String>) -> Result<(), MatchmakerError> {
    at_most("tags", tags.len(), MAX_TAGS)?;
    for (key, value) in tags {
        text("tag", key)?;
        text("tag", value)?;
    }
    Ok(())
}

pub(super) fn listing(Listing { status, tags: listed_tags, modes }: &Listing) -> Result<(), MatchmakerError> {
    text("name", &status.name)?;
    // A server may have no name, and a game can show that case in its own way. It could not do so for an invisible one.
    if !status.name.is_empty() && is_blank(&status.name) {
        return Err(MatchmakerError::Missing("name".into()));
    }
    game(&status.game, &status.version)?;
    tags(listed_tags)?;
    at_most("modes", modes.len(), MAX_MODES)?;
    for mode in modes {
        text("mode", mode)?;
    }
    if !modes.is_empty() && status.max_players.is_none() {
        return Err(MatchmakerError::Missing("max_players".into()));
    }
    // A listed invite has only an address and a fingerprint. A third part would be the secret of a seat.
    invite_address(&status.invite, 1).map(drop).ok_or(MatchmakerError::BadInvite)
}

/// Returns whether `seat` looks like an invite, and has the same address as the `listed` invite.
pub(super) fn is_seat_at(seat: &str, listed: &str) -> bool {
    invite_address(seat, 2).is_some_and(|address| Some(address) == invite_address(listed, 1))
}

/// Returns the `host:port` of a text that looks like an invite, and has at most `max_parts` parts after the address.
fn invite_address(invite: &str, max_parts: usize) -> Option<&str> {
    let mut parts = invite.strip_prefix("farcall://").unwrap_or(invite).split('/');
    let address = parts.next().filter(|_| invite.len() <= MAX_INVITE_BYTES)?;
    let (host, port) = address.rsplit_once(':')?;
    let is_name = !host.is_empty() && host.bytes().all(|b| b.is_ascii_alphanumeric() || b"-._".contains(&b));
    let is_valid = (is_name || address.parse::<std::net::SocketAddr>().is_ok())
        && port.parse::<u16>().is_ok_and(|port| port != 0)
        && parts.by_ref().take(max_parts).all(|part| part.bytes().all(|b| b.is_ascii_alphanumeric()))
        && parts.next().is_none();
    is_valid.then_some(address)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_looks_like_an_invite_passes() {
        for good in ["farcall://example.org:4433/abc234", "farcall://[::1]:4433/abc", "example.org:4433"] {
            assert!(invite_address(good, 1).is_some(), "{good}");
        }
        for bad in ["", "https://example.org:443/a", "farcall://a:1/abc/ticket", "a b:1", "a:0", "a:1/\n", ":1"] {
            assert!(invite_address(bad, 1).is_none(), "{bad}");
        }
        assert!(is_seat_at("farcall://a:1//ticket", "a:1"));
        assert!(!is_seat_at("farcall://b:1/abc/ticket", "farcall://a:1/abc"));
    }
}
