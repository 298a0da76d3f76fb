//! Reads and writes one line of the ban file. A line that could mean two things is refused, and never guessed at.

use std::time::{Duration, SystemTime};

use farcall_core::{Ban, Banned, Escaped};

use super::{
    date,
    words::{self, Line, Word},
};

const VERSION: &str = "1";
/// The last second of the year 9999. A later date cannot be written in the file.
const LAST_DATE: Duration = Duration::from_secs(253_402_300_799);

/// Returns the line for a ban. Fails if the line could not be read again, which would stop the server's next start.
pub(super) fn format(ban: &Ban) -> Result<String, String> {
    let quoted = |text: &str| format!("\"{}\"", Escaped(text).to_string().replace('"', "\"\""));
    let mut line = match &ban.who {
        Banned::Name(name) => format!("name {}", quoted(name)),
        Banned::Account(account) => format!("account {}", quoted(account)),
        Banned::Address(address) => format!("address {address}"),
        _ => return Err("the file cannot hold this kind of ban".into()),
    };
    if let Some(until) = ban.until.filter(|until| *until < LAST_DATE) {
        line += &format!(" until {}", humantime::format_rfc3339_seconds(SystemTime::UNIX_EPOCH + until));
    }
    if !ban.reason.is_empty() {
        line += &format!(" because {}", quoted(&ban.reason));
    }
    parse(&line)?;
    Ok(line + "\n")
}

/// Returns the ban on a line, or `None` for a line that holds no ban, such as a comment.
pub(super) fn parse(line: &str) -> Result<Option<Ban>, String> {
    let Line { words, comment } = words::split(line)?;
    let Some((kind, rest)) = words.split_first() else { return Ok(None) };
    if kind.is("version") {
        return match rest {
            [version] if version.text() == VERSION => Ok(None),
            _ => Err(format!("this release reads only `version {VERSION}`")),
        };
    }
    let (who, mut rest) = match rest.split_first() {
        Some((name, rest)) if kind.is("name") => (Banned::Name(parse_name(name)?), rest),
        Some((account, rest)) if kind.is("account") => (Banned::Account(parse_text("account", account)?), rest),
        Some((address, rest)) if kind.is("address") => (parse_address(address.text())?, rest),
        _ => {
            let start = Escaped(kind.raw);
            let found = if rest.is_empty() { format!("only `{start}`") } else { format!("`{start}`") };
            return Err(format!("expected `name NAME`, `account ACCOUNT`, `address IP` or `# comment`, not {found}"));
        }
    };

    let mut until = None;
    let mut reason = None;
    while let Some((keyword, after)) = rest.split_first() {
        rest = after;
        if keyword.is("until") {
            let date = take_before(&mut rest, "because");
            let date: Vec<&str> = date.iter().filter(|word| !word.is_separator()).map(Word::text).collect();
            let end = date::parse(&date.join(" ")).map_err(|problem| match reason {
                Some(_) => format!("{problem}; put the reason in quotes if `until` is a part of it"),
                None => problem,
            })?;
            if until.replace(end).is_some() {
                return Err("the line has two dates; keep one `until`".into());
            }
        } else if keyword.is("because") {
            let words = take_before(&mut rest, "until");
            let text = parse_reason(words, if rest.is_empty() { comment } else { "" })?;
            // The comma in `because spam, until ..` is not a part of the reason.
            let is_bare = words.last().is_some_and(|word| word.quoted.is_none() && !word.is_separator());
            let text = if is_bare && !rest.is_empty() { text.trim_end_matches([',', ';']).into() } else { text };
            if reason.replace(text).is_some() {
                return Err("the line has two reasons; keep one `because`".into());
            }
        } else if !keyword.is_separator() {
            return Err(format!(
                "expected `until` or `because`, not `{}`; write one ban on a line, and put a name that has spaces in \
                 quotes",
                Escaped(keyword.raw)
            ));
        }
    }
    Ok(Some(Ban::new(who, until, reason.unwrap_or_default())))
}

/// Removes and returns the words before `keyword`, or all words if there is no such keyword.
fn take_before<'a, 'b>(words: &mut &'a [Word<'b>], keyword: &str) -> &'a [Word<'b>] {
    let (taken, rest) = words.split_at(words.iter().position(|word| word.is(keyword)).unwrap_or(words.len()));
    *words = rest;
    taken
}

fn parse_name(word: &Word<'_>) -> Result<String, String> {
    match parse_text("name", word)?.trim() {
        "" => Err("the name is empty".into()),
        name => Ok(name.into()),
    }
}

/// Reads a name or an account.
fn parse_text(what: &str, word: &Word<'_>) -> Result<String, String> {
    let text = word.text();
    if text.is_empty() {
        Err(format!("the {what} is empty"))
    } else if Escaped(text).to_string() != text {
        Err(format!("the {what} `{}` has a control character", Escaped(text)))
    } else if word.quoted.is_some() {
        Ok(text.into())
    } else if word.is("until") || word.is("because") {
        Err(format!("the {what} is missing before `{text}`"))
    } else if has_unclear_punctuation(text) {
        Err(format!(
            "the punctuation in `{text}` may or may not be a part of the {what}; write one {what}, in \"quotes\""
        ))
    } else {
        Ok(text.into())
    }
}

/// Returns whether a word without quotes may be a list, a pattern, the end of a sentence, or quoted in another way.
fn has_unclear_punctuation(text: &str) -> bool {
    text.contains([',', ';', '，', '；', '、', '"', '“', '”'])
        || text.starts_with(['*', '=', ':'])
        || text.ends_with(['*', '.', ':', '。', '\'', '’'])
        || (text.starts_with(['<', '(', '[', '{', '`', '«', '»', '‹', '「', '『'])
            && text.ends_with(['>', ')', ']', '}', '`', '»', '«', '›', '」', '』']))
}

fn parse_address(text: &str) -> Result<Banned, String> {
    let address = text.trim_matches(['[', ']']).parse().map(Banned::Address);
    address.map_err(|_| format!("`{}` is not an IP address; write it with no port and no range", Escaped(text)))
}

/// Reads the words after `because`. `comment` is the comment that directly follows them.
fn parse_reason(mut words: &[Word<'_>], comment: &str) -> Result<String, String> {
    while let [before @ .., last] = words
        && last.is_separator()
    {
        words = before;
    }
    match words {
        [Word { quoted: Some(reason), .. }] => return Ok(reason.clone()),
        [Word { quoted: Some(_), .. }, next, ..] => {
            return Err(format!("expected `until` or nothing after the reason, not `{}`", Escaped(next.raw)));
        }
        _ => {}
    }
    let join = |words: &[Word<'_>]| words.iter().map(|word| word.raw).collect::<Vec<_>>().join(" ");
    let date = words.iter().map(|word| word.raw).find(|word| date::looks_like_date(word)).map(String::from);
    let after_for = words.iter().rposition(|word| word.is("for")).map(|position| join(&words[position + 1..]));
    let duration = after_for.filter(|text| humantime::parse_duration(text.trim_end_matches(['.', ',', ';'])).is_ok());
    if let Some(end) = date.or(duration) {
        return Err(format!(
            "`{}` may be the end of the ban; write `until` and a date, or put the reason in quotes",
            Escaped(&end)
        ));
    }
    if comment.starts_with(char::is_alphanumeric) {
        return Err("the `#` may be a part of the reason; put the reason in quotes, or a space after the `#`".into());
    }
    Ok(join(words))
}
