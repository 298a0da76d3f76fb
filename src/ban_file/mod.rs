//! The ban file, which a server and its operator both edit. docs/joining.md describes the format.

mod date;
mod line;
mod words;

use std::{fs, io, path::PathBuf, time::SystemTime};

use farcall_core::{Ban, Banned, Error, ErrorKind, Result, internal::link::BanStore};
use farcall_transport::files::{IfExists, read_text, write_atomically};

const HEADER: &str = "\
# One ban a line. A running server notices your edits.
#   name \"Some Player\" until 2030-01-31 because \"spam\"
#   account \"some-account\"
#   address 203.0.113.7
version 1
";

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
            match line::parse(line) {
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
        let is_kept = |line: &&str| !matches!(line::parse(line), Ok(Some(other)) if other.who.is_same_as(who));
        let mut text: String = self.read()?.lines().filter(is_kept).flat_map(|line| [line, "\n"]).collect();
        if let Some(ban) = ban {
            text += &line::format(ban).map_err(|problem| self.error(ErrorKind::Invalid, "write", problem))?;
        }
        write_atomically(&self.path, text.as_bytes(), IfExists::Replace)
            .map_err(|error| self.error(ErrorKind::Io, "write", error))
    }
}
