//! Handling of text that a person or a peer wrote.

use std::fmt::{self, Write};

/// Prints a peer's text so that it stays text: control characters, and those that reorder or break
/// a line, come out as escapes.
#[derive(Clone, Copy, Debug)]
pub struct Escaped<'a>(pub &'a str);

impl fmt::Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(
            |c| {
                if is_control(c) { write!(f, "{}", c.escape_default()) } else { f.write_char(c) }
            },
        )
    }
}

pub(crate) fn is_control(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Cuts a text to what fits in an error that crosses the network.
pub(crate) fn clip(text: impl fmt::Display) -> String {
    const MOST_BYTES: usize = 600;
    let mut text = text.to_string();
    if let Some(end) = (MOST_BYTES..text.len()).find(|&end| text.is_char_boundary(end)) {
        text.truncate(end);
        text.push('…');
    }
    text
}

/// The candidate that is spelled most like `name`.
pub(crate) fn nearest<'a>(name: &str, candidates: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let name = clip(name).to_lowercase();
    candidates.min_by_key(|candidate| strsim::damerau_levenshtein(&name, &candidate.to_lowercase()))
}
