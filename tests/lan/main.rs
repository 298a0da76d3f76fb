//! Discovery and port mapping. Nothing here multicasts outside the namespaces of `.ci/namespaces`.

mod discovery;
mod gateway;
mod mapping;
mod namespace;

use std::{
    thread,
    time::{Duration, Instant},
};

#[track_caller]
fn eventually<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(30);
    loop {
        if let Some(value) = attempt() {
            return value;
        }
        assert!(Instant::now() < deadline, "timed out waiting for {what}");
        thread::sleep(Duration::from_millis(10));
    }
}

#[test]
fn an_engine_can_hold_the_handles() {
    fn holds<T: Send + Sync>() {}
    holds::<(farcall::lan::Announcer, farcall::lan::Browser, farcall::lan::PortMapping)>();
}
