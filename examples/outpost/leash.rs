//! Makes a child process end together with the demo that started it.

use std::{
    io, process,
    sync::mpsc::{self, Receiver},
    thread,
};

/// The argument with which the demo starts its children.
pub(crate) const FLAG: &str = "--leashed";

/// The child's standard input. The demo holds the other end, which closes however the demo ends. The child then exits.
pub(crate) struct Leash(Receiver<()>);

impl Leash {
    pub(crate) fn on_stdin() -> Self {
        let (tug, tugs) = mpsc::channel();
        thread::spawn(move || {
            for _ in io::stdin().lines().map_while(Result::ok) {
                tug.send(()).ok();
            }
            process::exit(1);
        });
        Self(tugs)
    }

    /// Returns whether the demo has written a line since the last call.
    pub(crate) fn was_tugged(&self) -> bool {
        self.0.try_recv().is_ok()
    }
}
