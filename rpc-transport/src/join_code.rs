//! The short code by which a guest finds a host at a matchmaker.

use std::{fmt, str::FromStr};

use farcall_core::{Error, ErrorKind, Result};

use crate::address::normalize;

/// It leaves out the characters that look alike: 0 O Q, 1 I L, 2 Z, 5 S, 6 G, 8 B and U V.
const ALPHABET: &[u8; 20] = b"3479ACDEFHJKMNPRTWXY";
/// This gives 43 bits.
const LENGTH: usize = 10;

/// A code such as `K7MX3-APFD4`. It parses from any letter case, with any spaces and dashes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct JoinCode([u8; LENGTH]);

impl JoinCode {
    #[cfg(all(feature = "nat", not(target_family = "wasm")))]
    pub(crate) fn from_bits(mut bits: u64) -> Self {
        Self([(); LENGTH].map(|()| {
            let digit = bits % ALPHABET.len() as u64;
            bits /= ALPHABET.len() as u64;
            ALPHABET[digit as usize]
        }))
    }
}

impl FromStr for JoinCode {
    type Err = Error;

    fn from_str(typed: &str) -> Result<Self> {
        let error = |why: String| Error::new(ErrorKind::Address, format!("{why}; a code looks like `K7MX3-APFD4`"));
        // Messaging apps often turn a hyphen into one of the longer dashes.
        let is_dash = |c: char| matches!(c, '-' | '_' | '\u{2010}'..='\u{2015}' | '\u{2212}');
        let text = normalize(typed).replace(is_dash, "").to_ascii_uppercase();
        if text.contains(':') {
            return Err(error("this is an invite or an address, and not a code".into()));
        }
        let length = text.chars().count();
        if length != LENGTH {
            return Err(error(format!("this code has {length} characters, and not {LENGTH}")));
        }
        match text.chars().find(|&c| !u8::try_from(c).is_ok_and(|byte| ALPHABET.contains(&byte))) {
            Some(wrong) => Err(error(format!("no code has the character `{}`", wrong.escape_debug()))),
            None => Ok(Self(std::array::from_fn(|index| text.as_bytes()[index]))),
        }
    }
}

impl fmt::Display for JoinCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (first, second) = self.0.split_at(LENGTH / 2);
        write!(f, "{}-{}", first.escape_ascii(), second.escape_ascii())
    }
}
