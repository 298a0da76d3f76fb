//! When a command that could run for ever ends: on Ctrl-C or SIGTERM, or after a time.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::{Duration, Instant},
};

use crate::{
    failure::{Code, Failure, Outcome},
    output,
};

static IS_ASKED: AtomicBool = AtomicBool::new(false);

/// From now on those signals set [`is_asked`], in place of ending the process.
pub(crate) fn watch() -> Outcome {
    ctrlc::set_handler(|| IS_ASKED.store(true, Ordering::Relaxed)).map_err(|error| Failure::new(Code::Failed, error))
}

pub(crate) fn is_asked() -> bool {
    IS_ASKED.load(Ordering::Relaxed)
}

/// In the console, Ctrl-C ends only the verb that is running.
pub(crate) fn forget() {
    IS_ASKED.store(false, Ordering::Relaxed);
}

/// Whether a signal came, the output has no reader, or the time is up.
pub(crate) fn is_due(started: Instant, time: Option<Duration>) -> bool {
    is_asked() || output::is_closed() || time.is_some_and(|time| started.elapsed() >= time)
}

/// Reads `500ms` or `2m`. A bare number is seconds.
pub(crate) fn parse_time(text: &str) -> Result<Duration, String> {
    let time = match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => humantime::parse_duration(text).ok(),
    };
    time.ok_or_else(|| "write a time such as 500ms, 10s or 2m".into())
}
