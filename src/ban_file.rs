//! The ban file, which a server and its operator both edit. docs/joining.md describes the format.

use std::{
    fmt::Write,
    fs, io,
    path::PathBuf,
    time::{Duration, SystemTime},
};

use farcall_core::{Ban, Banned, Error, ErrorKind, Escaped, Result, internal::link::BanStore};
use farcall_transport::files::{IfExists, read_text, write_atomically};

const VERSION: &str = "1";
const HEADER: &str = "\
# One ban a line. A running server notices your edits.
#   name \"Some Player\" until 2030-01-31 because \"spam\"
#   address 203.0.113.7
version 1
";
/// The last second of the year 9999. A later date cannot be written in the file.
const LAST_DATE: Duration = Duration::from_secs(253_402_300_799);

pub(crate) struct BanFile {
    path: PathBuf,
    /// The file's modification time and length when it was last read. It is `None` before the first read, and
    /// `Some(None)` if the file was missing.
    seen: Option<Option<(SystemTime, u64)>>,
}

impl BanFile {
    pub(crate) fn new(path: PathBuf) -> Self {
        Self { path, seen: None }
    }

    fn read(&self) -> Result<String> {
        match read_text(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(HEADER.into()),
            other => other.map_err(|error| self.error(ErrorKind::Io, "read", error)),
        }
    }

    fn error(&self, kind: ErrorKind, verb: &str, cause: impl std::fmt::Display) -> Error {
        Error::new(kind, format!("cannot {verb} the ban file {}: {cause}", self.path.display()))
    }
}

impl BanStore for BanFile {
    fn load_if_changed(&mut self) -> Result<Option<Vec<Ban>>> {
        let state = fs::metadata(&self.path).and_then(|file| Ok((file.modified()?, file.len()))).ok();
        if self.seen.replace(state) == Some(state) {
            return Ok(None);
        }
        let mut bans = Vec::new();
        let mut problems = Vec::new();
        for (number, line) in (1..).zip(self.read()?.lines()) {
            match parse(line) {
                Ok(ban) => bans.extend(ban),
                Err(problem) => problems.push(format!("line {number}: {problem}")),
            }
        }
        if problems.is_empty() {
            Ok(Some(bans))
        } else {
            Err(self.error(ErrorKind::Invalid, "read", problems.join("; ")))
        }
    }

    /// Replaces or removes the ban on `who`. All other lines are kept, including comments and lines that cannot be
    /// parsed.
    fn replace(&mut self, who: &Banned, ban: Option<&Ban>) -> Result<()> {
        let is_kept = |line: &&str| !matches!(parse(line), Ok(Some(other)) if other.who.is_same_as(who));
        let mut text: String = self.read()?.lines().filter(is_kept).flat_map(|line| [line, "\n"]).collect();
        text.extend(ban.and_then(format));
        write_atomically(&self.path, text.as_bytes(), IfExists::Replace)
            .map_err(|error| self.error(ErrorKind::Io, "write", error))
    }
}

fn format(ban: &Ban) -> Option<String> {
    let quoted = |text: &str| format!("\"{}\"", Escaped(text).to_string().replace('"', "\"\""));
    let mut line = match &ban.who {
        Banned::Name(name) => format!("name {}", quoted(name)),
        Banned::Address(address) => format!("address {address}"),
        _ => return None,
    };
    if let Some(until) = ban.until.filter(|until| *until < LAST_DATE) {
        write!(line, " until {}", humantime::format_rfc3339_seconds(SystemTime::UNIX_EPOCH + until)).ok()?;
    }
    if !ban.reason.is_empty() {
        write!(line, " because {}", quoted(&ban.reason)).ok()?;
    }
    Some(line + "\n")
}

fn parse(line: &str) -> Result<Option<Ban>, String> {
    let words = split(line)?;
    let mut words = words.iter().map(String::as_str).peekable();
    let Some(kind) = words.next() else { return Ok(None) };
    let value = words.next().filter(|value| !value.trim().is_empty());
    let who = match (kind.to_lowercase().trim_end_matches(':'), value) {
        ("version", Some(VERSION)) if words.peek().is_none() => return Ok(None),
        ("version", _) => return Err(format!("this release reads only `version {VERSION}`")),
        ("name", Some(name)) => Banned::Name(name.trim().into()),
        ("address", Some(address)) => {
            let ip = address.trim_matches(['[', ']']).parse();
            Banned::Address(ip.map_err(|_| {
                format!("`{}` is not an IP address; write it with no port and no range", Escaped(address))
            })?)
        }
        _ => return Err("a ban is `name NAME` or `address IP`; begin a comment with `#`".into()),
    };
    let mut until = None;
    if words.next_if(|word| word.eq_ignore_ascii_case("until")).is_some() {
        let date: Vec<&str> =
            std::iter::from_fn(|| words.next_if(|word| !word.eq_ignore_ascii_case("because"))).collect();
        until = Some(parse_date(&date.join(" "))?);
    }
    match words.next() {
        Some(word) if !word.eq_ignore_ascii_case("because") => {
            Err(format!("expected `until` or `because`, not `{}`; put a name that has spaces in quotes", Escaped(word)))
        }
        _ => Ok(Some(Ban::new(who, until, words.collect::<Vec<_>>().join(" ")))),
    }
}

/// Reads `2030-01-31`, with an optional time of day, in UTC.
fn parse_date(text: &str) -> Result<Duration, String> {
    let upper = text.to_uppercase();
    let bare = upper.trim_end_matches("UTC").trim_end().trim_end_matches('Z');
    let rest_of_midnight = match bare.len() {
        10 => " 00:00:00",
        16 => ":00",
        _ => "",
    };
    let time = humantime::parse_rfc3339_weak(&format!("{bare}{rest_of_midnight}")).ok();
    time.and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok())
        .ok_or_else(|| format!("`{}` is not a date; write `2030-01-31` or `2030-01-31 18:30`, in UTC", Escaped(text)))
}

/// Splits a line into words, up to its comment. Inside quotes, spaces and `#` are ordinary text, and `""` stands for
/// one quote.
fn split(line: &str) -> Result<Vec<String>, String> {
    let is_blank = |c: &char| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}');
    let mut words = Vec::new();
    let mut chars = line.chars().peekable();
    while let Some(first) = chars.find(|c| !is_blank(c)).filter(|&first| first != '#') {
        let closing: &[char] = match first {
            '"' => &['"'],
            '\'' => &['\''],
            '“' | '„' | '”' => &['”', '“'],
            '‘' | '’' => &['’'],
            _ => {
                words.push(
                    std::iter::once(first).chain(std::iter::from_fn(|| chars.next_if(|c| !is_blank(c)))).collect(),
                );
                continue;
            }
        };
        let mut word = String::new();
        loop {
            match chars.next() {
                Some(c) if closing.contains(&c) && chars.next_if_eq(&c).is_none() => break,
                Some(c) => word.push(c),
                None => return Err("a quote is never closed".into()),
            }
        }
        words.push(word);
    }
    Ok(words)
}
