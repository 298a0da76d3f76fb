//! All output goes through this module, so that no control character from a peer reaches the terminal.

use std::{
    fmt,
    io::{self, Write},
    sync::atomic::{AtomicBool, Ordering},
};

use farcall::Escaped;

use crate::{
    failure::{Failure, Outcome},
    value::Datum,
};

static IS_CLOSED: AtomicBool = AtomicBool::new(false);

/// Returns whether the reader of the output has closed the pipe, as `head` does. That is not a failure, and does not
/// change the exit code.
pub(crate) fn is_closed() -> bool {
    IS_CLOSED.load(Ordering::Relaxed)
}

#[derive(Clone, Copy)]
pub(crate) struct Output {
    pub(crate) is_json: bool,
}

impl Output {
    pub(crate) fn line(self, text: impl fmt::Display) -> Outcome {
        write_stdout(Escaped(text.to_string().trim_end_matches(' ')))
    }

    /// Prints text that is already JSON.
    pub(crate) fn json(self, json: impl fmt::Display) -> Outcome {
        write_stdout(escape_json(&json.to_string()))
    }

    /// Prints a table. Each column is as wide as its widest cell. The columns in `right` are aligned to the right.
    pub(crate) fn table<const N: usize>(self, rows: &[[String; N]], right: std::ops::Range<usize>) -> Outcome {
        let rows: Vec<_> = rows.iter().map(|row| row.each_ref().map(|cell| Escaped(cell).to_string())).collect();
        // One long cell must not push all the others off the screen.
        let widest = |column: usize| rows.iter().map(|row| row[column].chars().count().min(60)).max().unwrap_or(0);
        let widths: [usize; N] = std::array::from_fn(widest);
        for row in &rows {
            let cells = row.iter().zip(widths).enumerate().map(|(column, (cell, width))| {
                if right.contains(&column) { format!("{cell:>width$}") } else { format!("{cell:width$}") }
            });
            self.line(cells.collect::<Vec<_>>().join("  "))?;
        }
        Ok(())
    }

    pub(crate) fn note(self, text: impl fmt::Display) {
        if self.is_json {
            write_stderr(escape_json(&Datum::record([("note", Datum::text(text))]).to_string()));
        } else {
            write_stderr(format_args!("note: {}", Escaped(&text.to_string())));
        }
    }

    pub(crate) fn failure(self, Failure { code, message, hint }: &Failure) {
        if self.is_json {
            let hint = hint.as_ref().map_or(Datum::Null, Datum::text);
            let error = [("error", Datum::text(message)), ("hint", hint), ("code", Datum::Unsigned(*code as u128))];
            return write_stderr(escape_json(&Datum::record(error).to_string()));
        }
        write_stderr(format_args!("error: {}", Escaped(message)));
        if let Some(hint) = hint {
            write_stderr(format_args!("  {}", Escaped(hint)));
        }
    }
}

fn write_stdout(line: impl fmt::Display) -> Outcome {
    match writeln!(io::stdout(), "{line}") {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => IS_CLOSED.store(true, Ordering::Relaxed),
        Err(error) => return Err(Failure::file(format_args!("cannot write the output: {error}"))),
        Ok(()) => {}
    }
    Ok(())
}

fn write_stderr(line: impl fmt::Display) {
    // If standard error cannot be written, there is nowhere left to report that.
    let _ = writeln!(io::stderr(), "{line}");
}

/// Escapes the control characters that JSON leaves alone. JSON requires escapes only for characters below the space,
/// but terminals also act on some above it.
pub(crate) fn escape_json(json: &str) -> String {
    let mut safe = String::with_capacity(json.len());
    for c in json.chars() {
        if c >= '\x7f' && Escaped(c.encode_utf8(&mut [0; 4])).to_string().starts_with('\\') {
            safe.push_str(&format!("\\u{:04x}", u32::from(c)));
        } else {
            safe.push(c);
        }
    }
    safe
}
