//! Ctrl-C and SIGTERM, for commands that run until they are stopped.

use std::sync::atomic::{AtomicBool, Ordering};

static IS_ASKED: AtomicBool = AtomicBool::new(false);

/// From now on those signals set [`is_asked`], in place of ending the process.
pub(crate) fn watch() -> crate::Outcome {
    Ok(ctrlc::set_handler(|| IS_ASKED.store(true, Ordering::Relaxed))?)
}

pub(crate) fn is_asked() -> bool {
    IS_ASKED.load(Ordering::Relaxed)
}
