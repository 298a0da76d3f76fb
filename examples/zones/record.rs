//! What a hero has achieved.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Record {
    trades: u32,
}

impl Record {
    pub(crate) fn count_trade(&mut self) {
        self.trades += 1;
    }

    /// Returns each counter with its name.
    pub(crate) fn counters(self) -> Vec<(String, u32)> {
        vec![("trades".into(), self.trades)]
    }
}
