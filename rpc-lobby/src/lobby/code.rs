//! Join codes, and who is guessing at them.

use std::net::{IpAddr, Ipv6Addr};

use farcall::{PeerId, ServerSide, World};

/// Leaves out 0 O Q, 1 I L, 2 Z, 5 S, 6 G, 8 B and U V.
const ALPHABET: &[u8] = b"3479ACDEFHJKMNPRTWXY";
/// Nine of twenty characters make 38 bits.
const LENGTH: usize = 9;

/// A code such as `K7M-X3A-PFD`.
pub(super) fn random() -> String {
    let (mut bits, base) = (getrandom::u64().expect("the system gives random numbers"), ALPHABET.len() as u64);
    grouped((0..LENGTH).map(|_| {
        let digit = bits % base;
        bits /= base;
        char::from(ALPHABET[digit as usize])
    }))
}

/// What was typed, in the form that `random` gives. One character too many is enough not to match.
pub(super) fn tidy(typed: &str) -> String {
    // Messengers turn a hyphen into one of the longer dashes.
    let is_filler = |c: char| c.is_whitespace() || matches!(c, '-' | '\u{2010}'..='\u{2015}' | '\u{2212}');
    grouped(typed.chars().filter(|&c| !is_filler(c)).take(LENGTH + 1).map(|c| c.to_ascii_uppercase()))
}

fn grouped(characters: impl Iterator<Item = char>) -> String {
    characters.enumerate().flat_map(|(at, c)| (at > 0 && at % 3 == 0).then_some('-').into_iter().chain([c])).collect()
}

/// Guesses count by address, so that connecting again buys none. A local client has no address.
pub(super) fn guesser(world: &World<ServerSide>, peer: PeerId) -> Option<IpAddr> {
    Some(match world.stats(peer)?.address?.ip().to_canonical() {
        // One household has a whole /64.
        IpAddr::V6(ip) => Ipv6Addr::from_bits(ip.to_bits() >> 64 << 64).into(),
        ip => ip,
    })
}
