//! The property test's types. Every call says which instance it is meant for, and each machine keeps a journal.

use std::{cell::Cell, collections::HashSet};

use farcall::{ChildLifetime, Objects, Spawn, prelude::*};

thread_local! {
    /// Whether the test is inside `poll` or a call.
    pub(super) static MAY_RUN: Cell<bool> = const { Cell::new(false) };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Class {
    Main,
    Channel,
    Unreliable,
    Latest,
}

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub(super) struct Tag {
    /// Counts all calls of the run.
    pub(super) number: u32,
    pub(super) instance: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Ran {
    pub(super) class: Class,
    pub(super) caller: PeerId,
    pub(super) number: u32,
    pub(super) instance: u32,
}

#[derive(Default)]
pub(super) struct Journal {
    pub(super) ran: Vec<Ran>,
    /// The pawns that have appeared and not yet gone, according to `Lifecycle` events.
    pub(super) present: HashSet<Id<Pawn>>,
    /// A handler writes here what is wrong, because farcall would catch its panic.
    pub(super) broken: Vec<String>,
}

pub(super) fn check(world: &mut Objects, holds: bool, what: impl FnOnce() -> String) {
    if !holds {
        world.state::<Journal>().broken.push(what());
    }
}

fn record(world: &mut Objects, class: Class, caller: PeerId, tag: Tag, instance: u32) {
    check(world, tag.instance == instance, || format!("{tag:?} ran on instance {instance}"));
    check(world, MAY_RUN.get(), || format!("{tag:?} ran outside a poll or a call"));
    world.state::<Journal>().ran.push(Ran { class, caller, number: tag.number, instance });
}

macro_rules! record {
    ($self:ident, $cx:ident, $class:ident, $tag:ident) => {{
        let (caller, is_absent) = ($cx.caller(), $cx.get($cx.id()).is_none());
        check($cx, is_absent, || "the running object can be reached twice".into());
        record($cx, Class::$class, caller, $tag, $self.instance);
    }};
}

#[derive(Remote, Default, Clone, Debug, PartialEq)]
pub(super) struct Pawn {
    pub(super) instance: u32,
    /// This number only grows.
    pub(super) wear: u32,
    #[remote(owner_only)]
    pub(super) ammo: u32,
    #[remote(server_only)]
    pub(super) secret: u32,
    #[remote(latest)]
    pub(super) heading: u32,
    #[remote(latest, owner_only)]
    pub(super) charge: u32,
    pub(super) cargo: String,
    /// It is often too large for a datagram.
    #[remote(latest)]
    pub(super) trail: String,
    /// It changes a little at a time, so it is sent in patches.
    pub(super) log: Vec<Tag>,
    #[remote(owner_only)]
    pub(super) diary: Vec<Tag>,
    /// It is always [`drift`] of some number.
    #[remote(latest, precision = 0.01)]
    pub(super) drift: [f32; 3],
    #[remote(group_only)]
    pub(super) orders: u32,
    #[remote(latest, group_only)]
    pub(super) rally: u32,
}

/// A value whose first float tells what the others must be.
pub(super) fn drift(number: u32) -> [f32; 3] {
    [number as f32 * 1.003, (number as f32).sin() * 50.0, number as f32 / -7.0]
}

pub(super) fn is_close_to_a_drift(held: [f32; 3]) -> bool {
    held.iter().zip(drift((held[0] / 1.003).round() as u32)).all(|(held, exact)| (held - exact).abs() <= 0.01)
}

#[farcall::methods(events = PawnEvent)]
impl Pawn {
    #[rpc(to = all, from = anyone, event = Worn)]
    pub(super) fn wear_down(&mut self, cx: &mut Cx<Self>, tag: Tag) {
        self.wear += 1 + self.secret;
        self.heading += 1;
        self.log.push(tag);
        for (_, shield) in cx.iter_mut::<Shield>().take(1) {
            shield.strength += 1;
        }
        record!(self, cx, Main, tag);
    }

    #[rpc(to = all, event = Turned)]
    pub(super) fn turn(&mut self, cx: &mut Cx<Self>, tag: Tag, heading: u32, wear: u32) {
        check(cx, self.wear == wear, || format!("{tag:?} was sent at wear {wear} and ran at {}", self.wear));
        self.heading = heading;
        self.drift = drift(heading);
        record!(self, cx, Main, tag);
    }

    #[rpc(to = peer, event = Noticed)]
    pub(super) fn notice(&mut self, cx: &mut ClientCx<Self>, tag: Tag, wear: u32) {
        check(cx, self.wear == wear, || format!("{tag:?} was sent at wear {wear} and ran at {}", self.wear));
        self.wear += 100;
        record!(self, cx, Main, tag);
    }

    #[rpc(to = all, channel = "property", event = Streamed)]
    pub(super) fn stream(&mut self, cx: &mut Cx<Self>, tag: Tag, wear: u32) {
        check(cx, self.wear >= wear, || format!("{tag:?} overtook the main log"));
        self.wear += 1;
        record!(self, cx, Channel, tag);
    }

    #[rpc(to = all, from = anyone, unreliable, event = Flashed)]
    pub(super) fn flash(&mut self, cx: &mut Cx<Self>, tag: Tag) {
        self.wear += 1;
        record!(self, cx, Unreliable, tag);
    }

    #[rpc(to = server)]
    pub(super) fn reload(&mut self, cx: &mut ServerCx<Self>, tag: Tag) -> u32 {
        let is_owner = cx.owner(cx.id()) == Some(cx.caller());
        check(cx, is_owner, || format!("{tag:?} came from one who is not the owner"));
        self.ammo += 1;
        self.diary.insert(0, tag);
        record!(self, cx, Main, tag);
        tag.number
    }

    #[rpc(to = server, from = anyone, channel = "property")]
    pub(super) fn upload(&mut self, cx: &mut ServerCx<Self>, tag: Tag) {
        self.charge += 1;
        record!(self, cx, Channel, tag);
    }

    #[rpc(to = server, from = anyone, latest)]
    pub(super) fn drive(&mut self, cx: &mut ServerCx<Self>, tag: Tag) {
        self.heading = tag.number;
        self.drift = drift(tag.number);
        record!(self, cx, Latest, tag);
    }

    /// Replaces the pawn with another, from inside a handler.
    #[rpc(to = server, from = anyone)]
    pub(super) fn respawn(&mut self, cx: &mut ServerCx<Self>, tag: Tag) {
        self.wear += 1;
        cx.despawn(cx.id());
        let heir = Spawn::new(Self { instance: u32::MAX - tag.number, ..self.clone() }).owner(cx.caller());
        // The heir of a child is for a moment the child of a pawn whose handler is running.
        let parent = cx.parent(cx.id()).map(|_| cx.id());
        cx.spawn_with(parent.into_iter().fold(heir, |heir, parent| heir.parent(parent, ChildLifetime::Own)));
        record!(self, cx, Main, tag);
    }
}

#[derive(Remote, Default, Clone, Debug, PartialEq)]
pub(super) struct Spot {
    #[remote(latest, position)]
    pub(super) at: [f32; 2],
}

#[derive(Remote, Default, Clone, Debug, PartialEq)]
pub(super) struct Shield {
    pub(super) instance: u32,
    pub(super) strength: u32,
}

#[farcall::methods]
impl Shield {
    #[rpc(to = server, from = anyone)]
    pub(super) fn boost(&mut self, cx: &mut ServerCx<Self>, tag: Tag) {
        self.strength += 1;
        record!(self, cx, Main, tag);
    }
}

#[derive(Remote, Default, Clone, Debug, PartialEq)]
#[remote(singleton)]
pub(super) struct Board {
    pub(super) instance: u32,
    pub(super) posts: Vec<u32>,
}

#[farcall::methods]
impl Board {
    /// An order to a crowd: one broadcast that changes every pawn.
    #[rpc(to = all)]
    pub(super) fn order(&self, cx: &mut Cx<Self>, cargo: String) {
        for (_, pawn) in cx.iter_mut::<Pawn>() {
            pawn.cargo.clone_from(&cargo);
        }
    }

    #[rpc(to = server, from = anyone)]
    pub(super) fn post(&mut self, cx: &mut ServerCx<Self>, tag: Tag) {
        self.posts.push(tag.number);
        record!(self, cx, Main, tag);
    }
}
