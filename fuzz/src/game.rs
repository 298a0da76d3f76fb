//! Remote types that reach every kind of field, method and value.

use std::collections::BTreeMap;

use farcall::{Spawn, View, prelude::*};
use serde::{Deserialize, Serialize};

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Tree {
    #[default]
    Leaf,
    Many(Vec<Tree>),
    Maybe(Option<Option<Box<Tree>>>),
    Map(BTreeMap<String, Tree>),
    Numbers(i8, u64, i128, u128, f32, f64),
    Text {
        c: char,
        s: String,
        b: Vec<u8>,
        a: [u8; 16],
        u: Option<()>,
    },
    Loose(Loose),
    Tagged(Tagged),
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Loose {
    Number(f32),
    Bytes(Vec<u8>),
    Text(String),
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "t")]
pub enum Tagged {
    A {
        x: Option<Option<u8>>,
    },
    B {
        #[serde(flatten)]
        rest: BTreeMap<String, Box<Tree>>,
    },
}

#[derive(Remote, Default)]
pub struct Unit {
    count: u8,
    pub tree: Tree,
    #[remote(owner_only)]
    gold: u8,
    #[remote(latest, position, precision = 0.01)]
    pub at: [f32; 2],
    #[remote(latest, owner_only)]
    heat: u8,
    pub cargo: Vec<u8>,
}

impl Unit {
    pub fn with_tree(tree: Tree) -> Self {
        Self { tree, ..Self::default() }
    }
}

#[farcall::methods]
impl Unit {
    #[rpc(to = all, from = anyone, event = Grown)]
    pub fn grow(&mut self, tree: Tree) {
        self.tree = tree;
    }

    /// It is isolated, so its calls can form a run that is decoded without a scan.
    #[rpc(to = server, from = anyone)]
    fn load(&mut self, cargo: Vec<u8>, at: Option<Option<(f32, String)>>) {
        self.cargo = cargo;
        self.count = at.flatten().map_or(0, |(_, text)| text.len() as u8);
    }

    #[rpc(to = server, rate = 3)]
    fn spend(&mut self, gold: u8) -> u8 {
        self.gold = self.gold.wrapping_sub(gold);
        self.gold
    }

    #[rpc(to = server, latest, rate = 20, allow_non_finite)]
    fn walk(&mut self, at: [f32; 2]) {
        self.at = at;
    }

    #[rpc(to = all, from = anyone, latest)]
    fn warm(&mut self, heat: u8) {
        self.heat = heat;
    }

    #[rpc(to = all, from = anyone, unreliable)]
    fn blink(&mut self) {
        self.count = self.count.wrapping_add(1);
    }

    #[rpc(to = server, from = anyone, channel = "side")]
    fn split(&self, cx: &mut ServerCx<Self>) {
        cx.despawn(cx.id());
        cx.spawn_for(cx.caller(), Self::default());
    }

    #[rpc(to = server, from = anyone)]
    pub fn relay(&self, cx: &mut ServerCx<Self>) -> Reply<u8> {
        let id = cx.id();
        cx.to(cx.caller()).at(id).ask()
    }

    #[rpc(to = peer)]
    fn ask(&self) -> u8 {
        self.count
    }
}

#[derive(Remote, Default)]
#[remote(singleton)]
pub struct Rules {
    round: u8,
}

/// Gives each joiner a unit and a view.
pub fn host(server: &mut Server) {
    server.spawn_with(Spawn::new(Unit::default()).part(Rules::default()));
    server.on_any::<Grown>(|_, _| {});
    server.on_any::<PeerEvent>(|world, heard| {
        if let PeerEvent::Joined { .. } = heard.event {
            let unit = world.spawn_for(heard.target, Unit::default());
            world.set_view(heard.target, View::following(unit, 10.0));
        }
    });
}
