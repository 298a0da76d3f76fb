//! Join codes, and the key by which wrong guesses are counted.

use std::net::IpAddr;

use farcall::{PeerId, ServerSide, World};

/// The characters of a code. It leaves out those that look alike: 0 O Q, 1 I L, 2 Z, 5 S, 6 G, 8 B and U V.
const ALPHABET: &[u8] = b"3479ACDEFHJKMNPRTWXY";
/// Nine characters from an alphabet of twenty give 38 bits.
const LENGTH: usize = 9;

/// Returns a random code, such as `K7M-X3A-PFD`.
pub(super) fn random() -> String {
    let mut bits = getrandom::u64().expect("the system gives random numbers");
    let base = ALPHABET.len() as u64;
    grouped((0..LENGTH).map(|_| {
        let digit = bits % base;
        bits /= base;
        char::from(ALPHABET[digit as usize])
    }))
}

/// Converts what a player typed to the form that `random` returns. A text that is too long keeps only one extra
/// character, which is enough to make it match no code.
pub(super) fn normalize(typed: &str) -> String {
    // Messaging apps often turn a hyphen into one of the longer dashes.
    let is_filler = |c: char| c.is_whitespace() || matches!(c, '-' | '\u{2010}'..='\u{2015}' | '\u{2212}');
    grouped(typed.chars().filter(|&c| !is_filler(c)).take(LENGTH + 1).map(|c| c.to_ascii_uppercase()))
}

fn grouped(characters: impl Iterator<Item = char>) -> String {
    let mut code = String::new();
    for (index, character) in characters.enumerate() {
        if index > 0 && index % 3 == 0 {
            code.push('-');
        }
        code.push(character);
    }
    code
}

/// Returns the address by which a peer's wrong guesses are counted, so that reconnecting gives no new guesses. A local
/// client has no address.
pub(super) fn address_group(world: &World<ServerSide>, peer: PeerId) -> Option<IpAddr> {
    Some(crate::address::address_group(world.stats(peer)?.address?.ip()))
}
