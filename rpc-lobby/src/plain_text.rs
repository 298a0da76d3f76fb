//! Checks a line that a player typed and others will read.

use farcall::Escaped;

pub(crate) enum Flaw {
    Empty,
    TooLong,
    Control,
}

/// The text without its outer spaces, if that is safe to print and at most `most` characters long.
pub(crate) fn check(text: &str, most: usize) -> Result<&str, Flaw> {
    match text.trim() {
        "" => Err(Flaw::Empty),
        text if text.chars().nth(most).is_some() => Err(Flaw::TooLong),
        text if Escaped(text).to_string() != text => Err(Flaw::Control),
        text => Ok(text),
    }
}
