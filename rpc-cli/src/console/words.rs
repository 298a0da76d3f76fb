//! Splits a console line into words.

/// The words of one line. Spaces separate words, except inside JSON or quotes.
///
/// Double quotes are kept, because they are part of JSON. Single quotes around a word or a named value are removed, so
/// that a line copied from a shell works.
#[derive(Default)]
pub(super) struct Words {
    pub(super) words: Vec<String>,
    /// The byte offset of the last word, if the line ends inside that word.
    pub(super) last_start: Option<usize>,
    pub(super) is_unclosed: bool,
}

impl Words {
    pub(super) fn split(line: &str) -> Self {
        let mut split = Self::default();
        let mut word = String::new();
        let mut quote = None;
        let mut depth = 0_usize;
        let mut is_escaped = false;
        for (offset, c) in line.char_indices() {
            if c.is_whitespace() && quote.is_none() && depth == 0 {
                if split.last_start.take().is_some() {
                    split.words.push(std::mem::take(&mut word));
                }
                continue;
            }
            split.last_start.get_or_insert(offset);
            let starts_value = word.is_empty() || word.ends_with('=');
            let was_in_single = quote == Some('\'');
            match (quote, c) {
                (Some(_), _) if is_escaped => is_escaped = false,
                (Some('"'), '\\') => is_escaped = true,
                (Some(open), _) if open == c => quote = None,
                (None, '\'') if starts_value && depth == 0 => quote = Some(c),
                (None, '"') if starts_value || depth > 0 => quote = Some(c),
                (None, '[' | '{') if starts_value || depth > 0 => depth += 1,
                (None, ']' | '}') => depth = depth.saturating_sub(1),
                _ => {}
            }
            if was_in_single == (quote == Some('\'')) {
                word.push(c);
            }
        }
        if split.last_start.is_some() {
            split.words.push(word);
        }
        Self { is_unclosed: quote.is_some() || depth > 0, ..split }
    }
}
