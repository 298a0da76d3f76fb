//! Splits a console line into words.

/// Spaces split, except within JSON or quotes. Double quotes stay, since they are JSON's; single quotes around a
/// word or a named value go, so that a line copied from a shell works.
#[derive(Default)]
pub(super) struct Words {
    pub(super) words: Vec<String>,
    /// Where the last word starts, if the line ends in it.
    pub(super) last_start: Option<usize>,
    pub(super) is_unclosed: bool,
}

impl Words {
    pub(super) fn of(line: &str) -> Self {
        let (mut split, mut word) = (Self::default(), String::new());
        let (mut quote, mut depth, mut is_escaped) = (None, 0_usize, false);
        for (at, c) in line.char_indices() {
            if c.is_whitespace() && quote.is_none() && depth == 0 {
                split.words.extend(split.last_start.take().map(|_| std::mem::take(&mut word)));
                continue;
            }
            split.last_start.get_or_insert(at);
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
        split.words.extend(split.last_start.map(|_| word));
        Self { is_unclosed: quote.is_some() || depth > 0, ..split }
    }
}
