//! What a hero has achieved, in the next build. The build before it keeps `medals` without knowing it.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Record {
    trades: u32,
    #[serde(default)]
    medals: u32,
}

impl Record {
    pub(crate) fn count_trade(&mut self) {
        self.trades += 1;
        self.medals += 1;
    }

    /// Returns each counter with its name.
    pub(crate) fn counters(self) -> Vec<(String, u32)> {
        vec![("trades".into(), self.trades), ("medals".into(), self.medals)]
    }
}
