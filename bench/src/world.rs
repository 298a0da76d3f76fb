//! The work of one call, the same for every contestant.

use serde::{Deserialize, Serialize};

pub type Position = [f32; 3];

/// A call of `set_position`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Move {
    pub object: u32,
    pub to: Position,
}

/// A count and a checksum of the calls that were applied.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    pub calls: u64,
    checksum: u64,
}

impl Tally {
    #[inline]
    pub fn record(&mut self, object: u32, to: Position) {
        let [x, y, z] = to.map(|value| u64::from(value.to_bits()));
        self.calls += 1;
        self.checksum = self.checksum.wrapping_add((x + (y << 8) + (z << 16)).wrapping_mul(u64::from(object) + 1));
    }

    pub fn total(tallies: impl IntoIterator<Item = Self>) -> Self {
        tallies.into_iter().fold(Self::default(), |sum, next| Self {
            calls: sum.calls + next.calls,
            checksum: sum.checksum.wrapping_add(next.checksum),
        })
    }
}

/// What a call with a reply returns.
#[inline]
pub fn answer([x, y, z]: Position) -> f32 {
    x + y + z
}

/// The objects of a contestant that has none of its own.
pub struct World(Vec<(Position, Tally)>);

impl World {
    pub fn new(objects: usize) -> Self {
        Self(vec![Default::default(); objects])
    }

    #[inline]
    pub fn apply(&mut self, Move { object, to }: Move) -> f32 {
        let (at, tally) = &mut self.0[object as usize];
        *at = to;
        tally.record(object, to);
        answer(to)
    }

    pub fn tally(&self) -> Tally {
        Tally::total(self.0.iter().map(|(_, tally)| *tally))
    }
}
