//! The types that these tests play with.

use std::time::Duration;

use farcall::{Objects, Spawn, prelude::*};

/// The way of one step. Its multiples are exact as floats, and most of them are not multiples of the precision.
pub(crate) const STRIDE: f32 = 5.0 / 64.0;
pub(crate) const FUEL: u32 = 30;

/// What the methods have done on one machine.
#[derive(Default)]
pub(crate) struct Journal {
    /// On the server: the caller and the tag of each call that has one.
    pub(crate) ran: Vec<(PeerId, u32)>,
    /// On the server: the hero, the caller and the time of each step.
    pub(crate) steps: Vec<(Id<Hero>, PeerId, Duration)>,
    /// The name and the tag of each effect.
    pub(crate) effects: Vec<(&'static str, u32)>,
    pub(crate) looks: Vec<Look>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Look {
    pub(crate) seen: Option<f32>,
    pub(crate) view_time: Duration,
    pub(crate) now: Duration,
}

pub(crate) fn journal(objects: &mut Objects) -> &mut Journal {
    objects.state()
}

#[derive(Remote, Default, Clone, Debug, PartialEq)]
pub(crate) struct Hero {
    #[remote(latest, rewind, precision = 0.01)]
    pub(crate) x: f32,
    #[remote(latest, owner_only)]
    pub(crate) steps: u32,
    #[remote(owner_only)]
    pub(crate) ammo: u32,
    pub(crate) health: u32,
    pub(crate) last_rocket: Option<Id<Rocket>>,
    pub(crate) diary: String,
    #[remote(server_only)]
    pub(crate) secret: u32,
}

pub(crate) fn hero() -> Hero {
    Hero { ammo: 1_000, health: 100, secret: 7, ..Hero::default() }
}

fn note<T>(cx: &mut PredictCx<T>, tag: u32) {
    let caller = cx.caller();
    if let Some(server) = cx.server() {
        journal(server).ran.push((caller, tag));
    }
}

#[farcall::methods]
impl Hero {
    #[rpc(to = server, predict, pace = 60)]
    pub(crate) fn walk(&mut self, cx: &mut PredictCx<Self>, stick: i8, tag: u32) {
        self.x += f32::from(stick) * STRIDE;
        self.steps += 1;
        note(cx, tag);
        let (id, caller) = (cx.id(), cx.caller());
        if let Some(server) = cx.server() {
            let now = server.server_time();
            journal(server).steps.push((id, caller, now));
        }
        for id in cx.owned_by::<Rocket>(cx.owner(id).unwrap()) {
            let Some(rocket) = cx.get_mut(id).filter(|rocket| rocket.fuel > 0) else { continue };
            rocket.x += 1.0;
            rocket.fuel -= 1;
            if let Rocket { fuel: 0, tag, .. } = *rocket {
                cx.emit(id, Burst { tag });
                if let Some(server) = cx.server() {
                    server.despawn(id);
                }
            }
        }
    }

    #[rpc(to = server, predict)]
    pub(crate) fn fire(&mut self, cx: &mut PredictCx<Self>, tag: u32, fuel: u32) -> bool {
        note(cx, tag);
        let Some(ammo) = self.ammo.checked_sub(1) else { return false };
        self.ammo = ammo;
        let rocket = Rocket { x: self.x, fuel, tag, sprite: 0 };
        self.last_rocket = Some(cx.spawn_with(Spawn::new(rocket).owner(cx.caller())));
        cx.emit(cx.id(), Fired { tag });
        true
    }

    /// Emits the same effect twice, and one of each other delivery.
    #[rpc(to = server, predict)]
    pub(crate) fn cheer(&self, cx: &mut PredictCx<Self>, tag: u32) {
        note(cx, tag);
        cx.emit(cx.id(), Fired { tag });
        cx.emit(cx.id(), Fired { tag: tag + 1 });
        cx.emit(cx.id(), Sparked { tag });
        cx.emit(cx.id(), Sang { tag });
    }

    #[rpc(to = server, predict)]
    pub(crate) fn look(&self, cx: &mut PredictCx<Self>, at: Id<Hero>) {
        let look = Look { seen: cx.seen(at, |hero| &hero.x), view_time: cx.render_time(), now: cx.server_time() };
        journal(cx).looks.push(look);
    }

    #[rpc(to = server, predict)]
    pub(crate) fn stab(&self, cx: &mut PredictCx<Self>, victim: Id<Hero>) {
        if let Some(victim) = cx.server().and_then(|server| server.get_mut(victim)) {
            victim.health -= 1;
        }
    }

    /// Steps aside, and has the server do more in the same call.
    #[rpc(to = server, predict)]
    pub(crate) fn dodge(&mut self, cx: &mut PredictCx<Self>, tag: u32, speeches: u32, length: usize) {
        self.x += 1.0;
        note(cx, tag);
        let id = cx.id();
        if let Some(server) = cx.server() {
            for _ in 0..speeches {
                server.at(id).hear("x".repeat(length));
            }
            server.at(id).hear_aside();
        }
    }

    #[rpc(to = server, predict)]
    pub(crate) fn write(&mut self, line: String) {
        self.diary.push_str(&line);
    }

    #[rpc(to = server, predict, rate = 2, allow_if = Self::is_healthy)]
    pub(crate) fn leap(&mut self) {
        self.x += 10.0;
    }

    /// Panics on a client, which reads the secret as 0.
    #[rpc(to = server, predict)]
    pub(crate) fn divide(&mut self) {
        self.health = 70 / self.secret;
    }

    #[rpc(to = server)]
    pub(crate) fn report(&self, cx: &mut ServerCx<Self>, tag: u32) -> u32 {
        let caller = cx.caller();
        journal(cx).ran.push((caller, tag));
        self.steps
    }

    #[rpc(to = server, latest)]
    pub(crate) fn point(&self, _angle: u32) {}

    #[rpc(to = all, event = Fired)]
    pub(crate) fn flash(&self, cx: &mut Cx<Self>, tag: u32) {
        journal(cx).effects.push(("flash", tag));
    }

    #[rpc(to = all, unreliable, event = Sparked)]
    fn spark(&self, cx: &mut Cx<Self>, tag: u32) {
        journal(cx).effects.push(("spark", tag));
    }

    #[rpc(to = all, channel = "aside", event = Sang)]
    fn sing(&self, cx: &mut Cx<Self>, tag: u32) {
        journal(cx).effects.push(("sing", tag));
    }

    #[rpc(to = peer)]
    fn hear(&self, _speech: String) {}

    #[rpc(to = peer, channel = "aside")]
    fn hear_aside(&self) {}
}

impl Hero {
    fn is_healthy(&self, _: &mut ServerCx<Self>) -> bool {
        self.health > 50
    }
}

#[derive(Remote, Default, Clone, Debug, PartialEq)]
pub(crate) struct Rocket {
    #[remote(latest, precision = 0.01)]
    pub(crate) x: f32,
    #[remote(latest, owner_only)]
    pub(crate) fuel: u32,
    pub(crate) tag: u32,
    #[remote(skip)]
    pub(crate) sprite: u32,
}

#[farcall::methods]
impl Rocket {
    #[rpc(to = all, event = Burst)]
    fn burst(&self, cx: &mut Cx<Self>, tag: u32) {
        journal(cx).effects.push(("burst", tag));
    }

    #[rpc(to = server)]
    pub(crate) fn defuse(&self) -> bool {
        true
    }
}

/// It has a pace of its own, no `precision`, and any player may drive it.
#[derive(Remote, Default, Clone, Debug, PartialEq)]
pub(crate) struct Cart {
    #[remote(latest, rewind)]
    pub(crate) x: f32,
}

#[farcall::methods]
impl Cart {
    #[rpc(to = server, from = anyone, predict, pace = 20)]
    pub(crate) fn roll(&mut self) {
        self.x += 1.0;
    }
}
