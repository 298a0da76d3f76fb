//! The remote types.

use std::collections::BTreeMap;

use farcall::{ReplyStream, prelude::*};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Figure {
    Dot,
    Circle(f32),
    Box { width: u16, height: u16 },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Card {
    pub title: String,
    pub figures: Vec<Figure>,
    pub rank: Option<i16>,
}

/// The one object that the script works on.
#[derive(Remote, Default, Serialize)]
#[remote(singleton)]
pub struct Board {
    pub total: i32,
    /// It grows large, so that its changes travel as patches.
    pub text: String,
    pub cards: Vec<Card>,
    pub scores: BTreeMap<String, u32>,
}

#[farcall::methods]
impl Board {
    #[rpc(to = server, from = anyone)]
    pub fn add(&mut self, amount: i32) -> i32 {
        self.total += amount;
        self.total
    }

    #[rpc(to = server, from = anyone)]
    fn divide(&self, by: i32) -> Result<i32, String> {
        self.total.checked_div(by).ok_or_else(|| "division by zero".into())
    }

    #[rpc(to = server, from = anyone)]
    fn fill(&mut self, lines: u32) {
        self.text = (0..lines).map(|line| format!("line {}\n", line * line)).collect();
    }

    #[rpc(to = server, from = anyone)]
    fn splice(&mut self, start: u32, end: u32, text: String) {
        self.text.replace_range(start as usize..end as usize, &text);
    }

    #[rpc(to = server, from = anyone)]
    fn deal(&mut self, card: Card) -> Card {
        self.cards.insert(0, card.clone());
        card
    }

    #[rpc(to = server, from = anyone)]
    fn score(&mut self, cx: &mut ServerCx<Self>, name: String, points: u32) {
        *self.scores.entry(name.clone()).or_default() += points;
        cx.at(Self::ID).announce(format!("{name} has scored"), points);
    }

    #[rpc(to = all, event = Announced)]
    pub fn announce(&self, text: String, points: u32) {}

    #[rpc(to = server, from = anyone, channel = "bulk")]
    fn mirror(&self, text: String) -> String {
        text.chars().rev().collect()
    }

    #[rpc(to = server, from = anyone)]
    pub fn count(&self, cx: &mut ServerCx<Self>, to: u32) -> ReplyStream<u32> {
        let (mut sender, stream) = ReplyStream::pending();
        let send_all = async move {
            for number in 0..to {
                let Ok(()) = sender.send(number).await else { return };
            }
            sender.finish();
        };
        cx.run_when(send_all, |_, ()| ());
        stream
    }

    /// The server owns the board, so every client is refused.
    #[rpc(to = server)]
    fn clear(&mut self) -> bool {
        *self = Self::default();
        true
    }

    #[rpc(to = server, from = anyone)]
    pub fn travel(&self, zone: String);
}

/// Each player has one. The server moves one more, which it owns.
#[derive(Remote, Default)]
#[remote(durable)]
pub struct Pawn {
    pub name: String,
    #[remote(latest, precision = 0.01)]
    pub position: [f32; 2],
}

#[farcall::methods]
impl Pawn {
    #[rpc(to = server, predict)]
    pub fn walk(&mut self, _cx: &mut PredictCx<Self>, way: f32) {
        self.position[0] += way;
    }
}

/// Returns every registered type and method.
pub fn registrations() -> Vec<String> {
    let describe = |it: &farcall::TypeInfo| {
        format!("{}: {}", it.name, it.methods.iter().map(|method| method.name.as_str()).collect::<Vec<_>>().join(" "))
    };
    farcall::schema().types().iter().map(describe).collect()
}
