//! Splits a line of the ban file into words.

/// What people type between the parts of a line.
const SEPARATORS: [char; 2] = [',', ';'];

pub(super) struct Word<'a> {
    /// The word as it stands in the line, with its quotes.
    pub(super) raw: &'a str,
    /// The text between the quotes, if the word has any.
    pub(super) quoted: Option<String>,
}

impl Word<'_> {
    /// Returns the word without its quotes, or else without a comma or a semicolon at its end.
    pub(super) fn text(&self) -> &str {
        self.quoted.as_deref().unwrap_or_else(|| self.raw.trim_end_matches(SEPARATORS))
    }

    /// Returns whether the word is this keyword, in any case, and with or without a colon.
    pub(super) fn is(&self, keyword: &str) -> bool {
        self.raw.trim_start_matches(SEPARATORS).trim_end_matches(':').eq_ignore_ascii_case(keyword)
    }

    pub(super) fn is_separator(&self) -> bool {
        self.raw.trim_matches(SEPARATORS).is_empty()
    }
}

pub(super) struct Line<'a> {
    pub(super) words: Vec<Word<'a>>,
    /// The text after the `#`. It is empty if the line has no comment.
    pub(super) comment: &'a str,
}

fn is_space(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}')
}

/// Splits a line. Inside quotes, spaces and `#` are ordinary text.
pub(super) fn split(line: &str) -> Result<Line<'_>, String> {
    let mut words = Vec::new();
    let mut rest = line.trim_start_matches(is_space);
    while let Some(first) = rest.chars().next().filter(|&first| first != '#') {
        let word = match first {
            '"' | '\'' => quoted_word(rest, &[first])?,
            '“' | '„' | '”' => quoted_word(rest, &['”', '“'])?,
            '‘' | '’' => quoted_word(rest, &['’'])?,
            _ => Word { raw: &rest[..rest.find(is_space).unwrap_or(rest.len())], quoted: None },
        };
        rest = rest[word.raw.len()..].trim_start_matches(is_space);
        words.push(word);
    }
    Ok(Line { words, comment: rest.strip_prefix('#').unwrap_or_default() })
}

/// Reads from an opening quote to one of the `closing` quotes. A doubled quote stands for one quote.
fn quoted_word<'a>(rest: &'a str, closing: &[char]) -> Result<Word<'a>, String> {
    let mut text = String::new();
    let mut chars = rest.char_indices().skip(1).peekable();
    while let Some((position, c)) = chars.next() {
        if closing.contains(&c) && chars.next_if(|&(_, next)| next == c).is_none() {
            return Ok(Word { raw: &rest[..position + c.len_utf8()], quoted: Some(text) });
        }
        text.push(c);
    }
    Err("a quote is never closed".into())
}
