//! Checks a line that a player typed and others will read.

use farcall::{Escaped, is_blank};

pub(crate) enum TextError {
    Empty,
    TooLong,
    Control,
}

/// Returns the text without its outer spaces, if the rest is visible, is safe to print, and has at most `max_chars`
/// characters.
pub(crate) fn check(text: &str, max_chars: usize) -> Result<&str, TextError> {
    match text.trim() {
        text if text.chars().nth(max_chars).is_some() => Err(TextError::TooLong),
        text if Escaped(text).to_string() != text => Err(TextError::Control),
        text if is_blank(text) => Err(TextError::Empty),
        text => Ok(text),
    }
}
