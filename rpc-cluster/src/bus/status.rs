//! What is wrong with the bus. Each kind of trouble is logged once when it begins, and once when it ends.

use std::collections::BTreeMap;

use farcall::Escaped;
use parking_lot::Mutex;

/// The kinds of trouble, with the worst first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Trouble {
    /// A server has refused the credentials, TLS has failed, or a file cannot be read. Waiting is unlikely to help.
    Login,
    Unreachable,
    Subscription,
    Publish,
    SlowConsumer,
    /// Any other error of the server or the driver.
    Other,
}

impl Trouble {
    pub(super) fn prevents_connection(self) -> bool {
        matches!(self, Self::Login | Self::Unreachable)
    }
}

pub(super) struct Status {
    bus_name: String,
    troubles: Mutex<BTreeMap<Trouble, String>>,
}

impl Status {
    pub(super) fn new(bus_name: String) -> Self {
        Self { bus_name, troubles: Mutex::default() }
    }

    pub(super) fn problem(&self) -> Option<String> {
        self.troubles.lock().values().next().cloned()
    }

    pub(super) fn troubles(&self) -> Vec<Trouble> {
        self.troubles.lock().keys().copied().collect()
    }

    pub(super) fn is_connected(&self) -> bool {
        !self.troubles.lock().keys().any(|trouble| trouble.prevents_connection())
    }

    pub(super) fn begin(&self, trouble: Trouble, why: &str) {
        let text = format!("the bus {} fails: {}", self.bus_name, Escaped(why));
        let mut troubles = self.troubles.lock();
        // Only the latest reason for having no connection is kept.
        if trouble.prevents_connection() {
            troubles.retain(|&other, _| other == trouble || !other.prevents_connection());
        }
        let is_new = troubles.insert(trouble, text.clone()).is_none();
        drop(troubles);
        if is_new {
            tracing::warn!("{text}");
        }
    }

    pub(super) fn end(&self, trouble: Trouble) {
        if self.troubles.lock().remove(&trouble).is_none() {
            return;
        }
        match self.problem() {
            None => tracing::info!("the bus {} works again", self.bus_name),
            Some(problem) => tracing::info!("one of several problems has ended, but {problem}"),
        }
    }
}
