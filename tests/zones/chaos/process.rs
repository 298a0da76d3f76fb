//! The programs that the chaos test runs.

use std::{
    path::PathBuf,
    process::{Child, Command, ExitStatus},
    thread,
    time::Duration,
};

/// Returns the path of one of the workspace's programs.
pub(crate) fn program(name: &str) -> PathBuf {
    let path = std::env::current_exe().unwrap().parent().unwrap().with_file_name(name);
    assert!(path.exists(), "first run `cargo build --workspace --bins`");
    path
}

/// A process that is killed when this is dropped.
pub(crate) struct Process(pub(crate) Child);

impl Process {
    pub(crate) fn signal(&self, signal: &str) {
        let sent = Command::new("sh").args(["-c", "kill -$0 $1", signal, &self.0.id().to_string()]).status();
        assert!(sent.unwrap().success());
    }

    pub(crate) fn await_end(&mut self) -> ExitStatus {
        let status = (0..600).find_map(|_| {
            thread::sleep(Duration::from_millis(50));
            self.0.try_wait().unwrap()
        });
        status.expect("the process goes on")
    }

    /// Stops a zone as an operator does.
    pub(crate) fn stop(&mut self) {
        self.signal("TERM");
        assert!(self.await_end().success(), "a zone did not close cleanly");
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}
