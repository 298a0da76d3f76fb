//! Everything that was confirmed as saved during the chaos, and the check that the ledger still has it.

use std::collections::{BTreeMap, BTreeSet};

#[derive(Default)]
pub(super) struct Confirmations {
    /// The values that each counter of each hero has had. A counter only rises, so a value that is confirmed twice shows
    /// that its first write was lost.
    counters: BTreeMap<String, BTreeSet<u32>>,
    repeated: Vec<String>,
    pub(super) gifts: BTreeSet<u32>,
    /// The gifts whose edit failed in a way that leaves its outcome open.
    pub(super) possible_gifts: BTreeSet<u32>,
    pub(super) refused_gifts: u32,
}

/// Reads a line of the form `saved HERO COUNTER VALUE`.
fn read_counter(line: &str) -> Option<(&str, u32)> {
    let (counter, value) = line.strip_prefix("saved ")?.rsplit_once(' ')?;
    Some((counter, value.parse().unwrap()))
}

impl Confirmations {
    /// Returns false if the line is not about a counter.
    pub(super) fn record(&mut self, line: &str) -> bool {
        let Some((counter, value)) = read_counter(line) else { return false };
        if !self.counters.entry(counter.into()).or_default().insert(value) {
            self.repeated.push(line.into());
        }
        true
    }

    pub(super) fn count(&self, counter: &str) -> usize {
        self.counters.iter().filter(|(name, _)| name.ends_with(counter)).map(|(_, values)| values.len()).sum()
    }

    /// Compares with the output of `zones audit`.
    pub(super) fn check(&self, audit: &str) {
        assert_eq!(self.repeated, [""; 0], "these writes were confirmed, and then lost");
        let saved: BTreeMap<&str, u32> = audit.lines().filter_map(read_counter).collect();
        for (counter, values) in &self.counters {
            assert!(saved.get(counter.as_str()) >= values.last(), "{counter} has gone back from {:?}", values.last());
        }
        let found = audit.lines().filter_map(|line| line.strip_prefix("gift ")).map(|item| item.parse().unwrap());
        let certain: BTreeSet<u32> = found.filter(|item| !self.possible_gifts.contains(item)).collect();
        assert_eq!(certain, self.gifts);
    }
}
