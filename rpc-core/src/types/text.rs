//! Handling of text that a person or a peer wrote.

use std::fmt::{self, Write};

/// Prints text from a peer safely. Control characters, and characters that reorder or break a line, are printed as
/// escape sequences.
#[derive(Clone, Copy, Debug)]
pub struct Escaped<'a>(pub &'a str);

impl fmt::Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for c in self.0.chars() {
            if is_control(c) {
                write!(f, "{}", c.escape_default())?;
            } else {
                f.write_char(c)?;
            }
        }
        Ok(())
    }
}

/// Returns whether this is a control character, or a Unicode character that breaks a line or changes its direction.
pub(crate) fn is_control(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Shortens a text, so that it fits in an error that is sent over the network.
pub fn truncate(text: impl fmt::Display) -> String {
    const MAX_BYTES: usize = 600;
    let mut text = text.to_string();
    if let Some(end) = (MAX_BYTES..text.len()).find(|&end| text.is_char_boundary(end)) {
        text.truncate(end);
        text.push('…');
    }
    text
}

/// Returns the candidate whose spelling is closest to `name`.
pub(crate) fn nearest<'a>(name: &str, candidates: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let name = truncate(name).to_lowercase();
    candidates.min_by_key(|candidate| strsim::damerau_levenshtein(&name, &candidate.to_lowercase()))
}
