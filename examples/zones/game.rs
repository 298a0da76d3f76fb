//! The game. An item is a number in a hero's bag or in a piece of loot. If only half of a trade were saved, a number
//! would be missing or doubled.

use std::ops::Range;

use farcall::{ServerSide, World, prelude::*};
use farcall_cluster::{HandOffError, InZone};

use crate::record::Record;

pub(crate) const ZONES: [&str; 2] = ["north", "south"];
pub(crate) const CHAT: &str = "chat";
pub(crate) const DUNGEON: &str = "dungeon";
const ITEMS_PER_ZONE: u32 = 60;
pub(crate) const ITEMS: Range<u32> = 0..ITEMS_PER_ZONE * ZONES.len() as u32;

#[derive(Remote, Default)]
#[remote(durable)]
pub(crate) struct Hero {
    pub(crate) bag: Vec<u32>,
    pub(crate) crossings: u32,
    pub(crate) record: Record,
}

/// An item on the ground. The zone owns it.
#[derive(Remote, Default)]
#[remote(durable)]
pub(crate) struct Loot {
    pub(crate) item: u32,
}

#[farcall::methods]
impl Hero {
    /// Swaps the oldest items of two bags. It answers with the hero's counters, but only after the trade is saved, so no
    /// crash can undo it.
    #[rpc(to = server)]
    pub(crate) fn trade(&mut self, cx: &mut ServerCx<Self>, with: Id<Hero>) -> Reply<Option<Vec<(String, u32)>>> {
        let Some(other) = cx.get_mut(with).filter(|other| !other.bag.is_empty() && !self.bag.is_empty()) else {
            return Reply::ready(None);
        };
        let mine = self.bag.remove(0);
        let theirs = other.bag.remove(0);
        self.bag.push(theirs);
        other.bag.push(mine);
        self.record.count_trade();
        cx.committed_with(Some(self.record.counters()))
    }

    #[rpc(to = server)]
    pub(crate) fn put_down(&mut self, cx: &mut ServerCx<Self>) -> bool {
        // What lies on the ground of an instance is deleted with it.
        cx.zone_name() != DUNGEON && self.bag.pop().map(|item| cx.spawn(Loot { item })).is_some()
    }

    #[rpc(to = server)]
    pub(crate) fn pick_up(&mut self, cx: &mut ServerCx<Self>, loot: Id<Loot>) -> bool {
        self.bag.extend(cx.get(loot).map(|loot| loot.item));
        cx.despawn(loot)
    }

    #[rpc(to = server)]
    pub(crate) fn cross(&self, cx: &mut ServerCx<Self>, to: String) -> Reply<Result<(), HandOffError>> {
        cx.hand_off(cx.caller(), &to)
    }

    #[rpc(to = server)]
    pub(crate) fn say(&self, cx: &mut ServerCx<Self>, text: String) {
        cx.to_zone(CHAT).at(Chat::ID).post(text);
    }
}

/// The chat's state. It exists only on the chat service.
#[derive(Remote, Default)]
#[remote(singleton, durable)]
pub(crate) struct Chat {
    posts: u64,
}

#[farcall::methods]
impl Chat {
    #[rpc(to = server, from = server)]
    fn post(&mut self, cx: &mut ServerCx<Self>, text: String) {
        self.posts += 1;
        cx.to_all_zones().at(Crier::ID).cry(text);
    }
}

/// Passes chat messages on to the players. Each zone has one.
#[derive(Remote, Default)]
#[remote(singleton)]
pub(crate) struct Crier;

#[farcall::methods]
impl Crier {
    #[rpc(to = all, event = Cried)]
    pub(crate) fn cry(&self, text: String) {}
}

/// Fills a zone that has never been saved.
pub(crate) fn create(world: &mut World<ServerSide>, name: &str) {
    match ZONES.iter().position(|&zone| zone == name) {
        Some(at) => {
            for item in 0..ITEMS_PER_ZONE {
                world.spawn(Loot { item: at as u32 * ITEMS_PER_ZONE + item });
            }
        }
        None if name == CHAT => _ = world.spawn_singleton(Chat::default()),
        None => {}
    }
}

pub(crate) fn open(world: &mut World<ServerSide>) {
    world.spawn_singleton(Crier);
    // A real game would check the request's credentials here.
    world.approve_with(|_, request| match request.name().map(str::to_lowercase) {
        Some(name) => request.account(name).accept(),
        None => request.refuse("give a name"),
    });
    world.on_any::<PeerEvent>(|world, heard| match (heard.event, world.owned_by::<Hero>(heard.target).next()) {
        (PeerEvent::Joined { .. }, None) => _ = world.spawn_for(heard.target, Hero::default()),
        (PeerEvent::Left { reason: farcall::LeaveReason::Moved(_), .. }, Some(hero)) => {
            if let Some(hero) = world.get_mut(hero) {
                hero.crossings += 1;
            }
        }
        _ => {}
    });
}
