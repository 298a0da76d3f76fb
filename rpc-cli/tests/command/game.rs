//! A game for the tests. The command is built without its types.

use std::collections::BTreeMap;

use farcall::{ServerSide, Spawn, World, prelude::*};
use serde::{Deserialize, Serialize};

/// Text that is unsafe to print: it clears the screen, starts a C1 sequence, reverses the text and breaks the line.
pub(crate) const UNSAFE_TEXT: &str = "\u{1b}[2J\u{9b}\u{202e}\n";

/// Odd values.
#[doc = "Rude: \u{1b}[31m\u{9b}"]
#[derive(Remote, Default)]
#[remote(singleton)]
struct Museum {
    cells: BTreeMap<(i8, i8), bool>,
    names: BTreeMap<String, String>,
    bytes: Vec<u8>,
    wide: (u128, i128),
    floats: (f32, f32, f64, f64),
    maybe: Option<Option<u8>>,
    #[remote(server_only)]
    secret: u32,
}

#[derive(Serialize, Deserialize)]
enum Kind {
    Miner,
    Turret { range: f32 },
}

type Odd = (BTreeMap<u16, Vec<u8>>, u128, i128, f32);
type Prey = Id<Rock>;

#[farcall::methods]
impl Museum {
    /// Says it back.
    #[rpc(to = server, from = anyone, rate = 500)]
    fn echo(&self, text: String, number: i32, extra: Option<f32>) -> (String, i32, Option<f32>) {
        (text, number, extra)
    }

    #[rpc(to = server, from = anyone, allow_non_finite)]
    fn odd(&self, map: BTreeMap<u16, Vec<u8>>, big: u128, low: i128, float: f32) -> Odd {
        (map, big, low, float)
    }

    #[rpc(to = server, from = anyone)]
    fn kind(&self, kind: Kind) -> Kind {
        kind
    }

    #[rpc(to = server, from = anyone)]
    fn weigh(&self, cx: &mut ServerCx<Self>, rocks: Vec<Id<Rock>>, more: Option<Prey>) -> u32 {
        rocks.into_iter().chain(more).filter_map(|rock| cx.get(rock)).map(|rock| rock.mass).sum()
    }

    #[rpc(to = server, from = anyone)]
    fn name_of(&self, cx: &mut ServerCx<Self>, peer: PeerId) -> Option<String> {
        cx.peer_name(peer).map(Into::into)
    }

    #[rpc(to = server, from = anyone)]
    fn kick_me(&self, cx: &mut ServerCx<Self>) {
        let caller = cx.caller();
        cx.kick(caller, UNSAFE_TEXT);
    }

    #[rpc(to = server, from = anyone)]
    fn large(&self) -> Vec<u8> {
        vec![7; 1_000_000]
    }

    #[rpc(to = all, from = anyone, unreliable)]
    fn wave(&self, _height: f32) {}
}

/// A player's ship.
#[derive(Remote, Default)]
struct Ship {
    /// Where it is.
    center: [f32; 2],
    #[remote(owner_only)]
    ore: u32,
}

#[farcall::methods]
impl Ship {
    #[rpc(to = server)]
    fn dig(&mut self, cx: &mut ServerCx<Self>, mass: u32) -> Result<Id<Rock>, String> {
        self.ore = self.ore.checked_sub(mass).ok_or(UNSAFE_TEXT)?;
        Ok(cx.spawn_with(Spawn::new(Rock { mass }).part(Health { points: 3 })))
    }

    #[rpc(to = server)]
    fn jump(&mut self, center: [f32; 2]) {
        self.center = center;
    }
}

#[derive(Remote, Default)]
struct Rock {
    mass: u32,
}

#[derive(Remote, Default)]
struct Health {
    points: u32,
}

#[farcall::methods]
impl Health {
    #[rpc(to = server, from = anyone)]
    fn smash(&self, cx: &mut ServerCx<Self>) {
        let id = cx.id();
        cx.despawn(id);
    }
}

#[derive(Remote, Default)]
pub(crate) struct Beacon {
    beats: u32,
    #[remote(latest)]
    phase: f32,
}

#[farcall::methods]
impl Beacon {
    #[rpc(to = all, event = Flashed)]
    pub(crate) fn flash(&mut self, beats: u32, words: String) {
        self.beats = beats;
    }
}

/// Spawns the objects that all tests expect, and returns the game's tick function.
pub(crate) fn start(world: &mut World<ServerSide>) -> impl FnMut(&mut World<ServerSide>) + Send + use<> {
    world.spawn_singleton(Museum {
        cells: [((-1, 2), true)].into(),
        names: [(UNSAFE_TEXT.into(), UNSAFE_TEXT.into())].into(),
        bytes: vec![0, 200],
        wide: (u128::MAX, i128::MIN),
        floats: (0.1, f32::NAN, f64::NEG_INFINITY, 1e300),
        maybe: Some(None),
        secret: 1,
    });
    let beacon = world.spawn(Beacon::default());
    for mass in [10, 20] {
        world.spawn_with(Spawn::new(Rock { mass }).part(Health { points: 5 }));
    }
    world.spawn(Ship::default());
    world.on_any::<PeerEvent>(|world, heard| {
        if let PeerEvent::Joined { .. } = heard.event {
            world.spawn_for(heard.target, Ship { ore: 50, ..Ship::default() });
        }
    });
    let mut beats = 0;
    move |world| {
        beats += 1;
        world.at(beacon).flash(beats, format!("{UNSAFE_TEXT}{}", "-".repeat(40)));
        world.get_mut(beacon).unwrap().phase = beats as f32 / 10.0;
    }
}
