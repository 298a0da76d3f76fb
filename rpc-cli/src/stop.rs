//! Decides when a command that could run for ever stops: on Ctrl-C or SIGTERM, or after a set time.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::{Duration, Instant},
};

use crate::{
    failure::{Code, Failure, Outcome},
    output,
};

static IS_REQUESTED: AtomicBool = AtomicBool::new(false);

/// Makes Ctrl-C and SIGTERM set [`is_requested`], instead of ending the process.
pub(crate) fn catch_signals() -> Outcome {
    ctrlc::set_handler(|| IS_REQUESTED.store(true, Ordering::Relaxed))
        .map_err(|error| Failure::new(Code::Failed, error))
}

pub(crate) fn is_requested() -> bool {
    IS_REQUESTED.load(Ordering::Relaxed)
}

/// Clears the request to stop. The console needs this, because there Ctrl-C ends only the verb that is running.
pub(crate) fn clear_request() {
    IS_REQUESTED.store(false, Ordering::Relaxed);
}

/// Returns whether the command should stop: a signal came, the output has no reader, or the time is up.
pub(crate) fn is_due(started: Instant, time: Option<Duration>) -> bool {
    is_requested() || output::is_closed() || time.is_some_and(|time| started.elapsed() >= time)
}

/// Parses a time such as `500ms` or `2m`. A bare number means seconds.
pub(crate) fn parse_time(text: &str) -> Result<Duration, String> {
    let time = match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => humantime::parse_duration(text).ok(),
    };
    time.ok_or_else(|| "write a time such as 500ms, 10s or 2m".into())
}
