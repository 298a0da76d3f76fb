//! The log of the zones and of the NATS driver. All tests of the process share it, so each looks for its own port or
//! name.

use std::{
    io,
    sync::{Mutex, Once},
};

use tracing::{Level, Metadata};
use tracing_subscriber::{filter::filter_fn, fmt, prelude::*};

static LOG: Mutex<String> = Mutex::new(String::new());

struct Writer;

impl io::Write for Writer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        LOG.lock().unwrap().push_str(&String::from_utf8_lossy(bytes));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub(crate) fn record() {
    static ONCE: Once = Once::new();
    // `connect_info` is the field in which the NATS driver traces its credentials.
    let is_wanted =
        |event: &Metadata<'_>| *event.level() <= Level::INFO || event.fields().field("connect_info").is_some();
    let layer = fmt::layer().with_writer(|| Writer).with_filter(filter_fn(is_wanted));
    ONCE.call_once(|| tracing_subscriber::registry().with(layer).init());
}

pub(crate) fn lines_with(text: &str) -> Vec<String> {
    LOG.lock().unwrap().lines().filter(|line| line.contains(text)).map(String::from).collect()
}
