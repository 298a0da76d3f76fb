//! The remote types that most tests share. Their methods write to the machine's [`Log`].

use farcall::{Angle, prelude::*};

/// What has run on one machine.
#[derive(Default)]
pub(crate) struct Log(pub(crate) Vec<String>);

macro_rules! log {
    ($cx:expr, $($text:tt)*) => {{
        let line = format!($($text)*);
        $cx.state::<$crate::game::Log>().0.push(line);
    }};
}
pub(crate) use log;

/// A ship.
#[derive(Remote, Default, Debug, PartialEq)]
pub(crate) struct Ship {
    pub(crate) name: String,
    /// What is left of it.
    pub(crate) hull: i32,
    #[remote(owner_only)]
    pub(crate) ammo: u32,
    #[remote(server_only)]
    pub(crate) armour: i32,
    #[remote(skip)]
    pub(crate) sprite: u32,
    #[remote(latest)]
    pub(crate) center: [f32; 2],
    #[remote(latest)]
    pub(crate) heading: Angle,
}

pub(crate) fn ship(hull: i32) -> Ship {
    Ship { hull, ..Ship::default() }
}

#[farcall::methods(events = ShipEvent)]
impl Ship {
    #[rpc(to = all, from = anyone, event = Hit)]
    pub(crate) fn hit(&mut self, cx: &mut Cx<Self>, damage: i32) {
        self.hull -= damage - self.armour;
        self.sprite += 1;
        log!(cx, "hit {damage}");
    }

    #[rpc(to = all, event = Renamed)]
    pub(crate) fn rename(&mut self, name: String) {
        self.name = name;
    }

    #[rpc(to = all, event = Moved)]
    pub(crate) fn set_center(&mut self, center: [f32; 2]) {
        self.center = center;
    }

    #[rpc(to = all, from = anyone, event = Said)]
    pub(crate) fn say(&self, cx: &mut Cx<Self>, text: String) {
        log!(cx, "say {text:.20} at {}", self.hull);
    }

    /// Fires at another ship.
    #[rpc(to = server, event = Fired)]
    pub(crate) fn fire(&mut self, cx: &mut ServerCx<Self>, victim: Id<Ship>) -> Result<u32, String> {
        cx.get(victim).ok_or("no such ship")?;
        self.ammo = self.ammo.checked_sub(1).ok_or("out of ammo")?;
        cx.at(victim).hit(10);
        cx.despawn(victim);
        log!(cx, "fired, and the victim is at {:?}", cx.get(victim).map(|victim| victim.hull));
        Ok(self.ammo)
    }

    #[rpc(to = server, from = anyone)]
    pub(crate) fn note(&self, cx: &mut ServerCx<Self>, number: u32) {
        log!(cx, "note {number}");
    }

    #[rpc(to = server, from = anyone)]
    pub(crate) fn echo(&self, bytes: Vec<u8>) -> Vec<u8> {
        bytes
    }

    #[rpc(to = server, from = anyone)]
    pub(crate) fn whoami(&self, cx: &mut ServerCx<Self>) -> PeerId {
        cx.caller()
    }

    #[rpc(to = server, from = server)]
    pub(crate) fn refit(&mut self) -> i32 {
        self.hull = 100;
        self.hull
    }

    #[rpc(to = server, from = anyone, allow_if = Self::is_afloat)]
    pub(crate) fn board(&self) -> bool {
        true
    }

    fn is_afloat(&self, _: &ServerCx<Self>) -> bool {
        self.hull > 0
    }

    #[rpc(to = server, from = anyone, rate = 2)]
    pub(crate) fn horn(&self) -> bool {
        true
    }

    #[rpc(to = peer)]
    pub(crate) fn tell(&self, cx: &mut ClientCx<Self>, number: u32) {
        log!(cx, "tell {number}");
    }

    #[rpc(to = peer)]
    pub(crate) fn ask_hull(&self) -> i32 {
        self.hull
    }

    #[rpc(to = peer)]
    pub(crate) fn ask_sprite(&self) -> u32 {
        self.sprite
    }

    #[rpc(to = all, from = anyone)]
    pub(crate) fn explode(&mut self) {
        self.hull = -1;
        panic!("the secret reactor");
    }

    #[rpc(to = server, from = anyone)]
    pub(crate) fn misfire(&self) -> u32 {
        panic!("the secret reactor");
    }

    #[rpc(to = server, from = anyone)]
    pub(crate) fn loot(&mut self, cx: &mut ServerCx<Self>, chest: u32) -> u32;

    #[rpc(to = server, from = anyone)]
    pub(crate) fn look_up(&self, key: u32) -> Reply<String>;

    #[rpc(to = all, from = anyone, unreliable)]
    pub(crate) fn spark(&self, cx: &mut Cx<Self>, number: u32, padding: Vec<u8>) {
        let _ = padding;
        log!(cx, "spark {number}");
    }

    #[rpc(to = server, from = anyone, latest)]
    pub(crate) fn steer(&self, cx: &mut ServerCx<Self>, number: u32) {
        log!(cx, "steer {number}");
    }

    #[rpc(to = server, from = anyone, latest, rate = 5)]
    pub(crate) fn aim(&self, cx: &mut ServerCx<Self>, number: u32) {
        log!(cx, "aim {number}");
    }

    #[rpc(to = all, from = anyone, latest, event = Posed)]
    pub(crate) fn pose(&self, number: u32) {}

    #[rpc(to = all, from = anyone, channel = "bulk", priority = low)]
    pub(crate) fn bulk(&self, cx: &mut Cx<Self>, bytes: Vec<u8>) {
        log!(cx, "bulk {} at {}", bytes.len(), self.hull);
    }

    #[rpc(to = all, from = anyone, channel = "chat")]
    pub(crate) fn whisper(&self, cx: &mut Cx<Self>, number: u32) {
        log!(cx, "whisper {number}");
    }
}

#[derive(Remote, Default, Debug, PartialEq)]
pub(crate) struct Health {
    pub(crate) points: u32,
}

#[farcall::methods]
impl Health {
    #[rpc(to = server, from = anyone)]
    pub(crate) fn hurt(&mut self, cx: &mut ServerCx<Self>, points: u32) -> u32 {
        self.points = self.points.saturating_sub(points);
        if self.points == 0 {
            cx.at(cx.id()).died();
            cx.despawn(cx.id());
        }
        self.points
    }

    #[rpc(to = all)]
    pub(crate) fn died(&self);
}

#[derive(Remote, Default, Debug, PartialEq)]
#[remote(singleton, name = "test.Game")]
pub(crate) struct Game {
    pub(crate) round: u32,
}

#[farcall::methods]
impl Game {
    #[rpc(to = server, from = anyone)]
    pub(crate) fn next_round(&mut self) -> u32 {
        self.round += 1;
        self.round
    }

    #[rpc(to = server, from = anyone)]
    pub(crate) fn ping(&self, cx: &mut ServerCx<Self>, copies: u32) {
        for _ in 0..copies {
            cx.at(Self::ID).pong(copies);
        }
    }

    #[rpc(to = server, from = server)]
    fn pong(&self, cx: &mut ServerCx<Self>, copies: u32) {
        cx.at(Self::ID).ping(copies);
    }

    #[rpc(to = server, from = anyone)]
    pub(crate) fn restart(&mut self, cx: &mut ServerCx<Self>) {
        cx.despawn(Self::ID);
        cx.spawn_singleton(Self { round: 100 });
    }
}

#[derive(Remote, Default, Debug, PartialEq)]
pub(crate) struct Rock {
    #[remote(latest, position)]
    pub(crate) at: [f32; 3],
}

pub(crate) fn rock(x: f32, y: f32) -> Rock {
    Rock { at: [x, y, 0.0] }
}

#[derive(Remote, Default)]
#[remote(importance = 50)]
pub(crate) struct Flag {
    #[remote(latest, position)]
    pub(crate) at: [f32; 3],
}
