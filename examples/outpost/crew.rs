//! Gives each player a ship, and gives the same ship back to a player who returns.

use std::collections::VecDeque;

use farcall::{Escaped, LeaveReason, prelude::*};
use farcall_lobby::chat;

use crate::rules::{self, Health, World};

const MAX_ABSENTEES: usize = 8;

/// A player's `player_key`.
#[derive(Clone, PartialEq)]
struct Key(String);

/// A ship and its buildings.
type Belongings = Vec<Id<Health>>;

/// The objects that the server keeps for players who have left.
#[derive(Default)]
struct Kept {
    /// The objects of a peer that was replaced by a new connection with the same `player_key`. That connection is the
    /// next to join.
    replaced: Option<Belongings>,
    /// The players who have left, oldest first.
    absentees: VecDeque<(Key, Belongings)>,
}

pub(crate) fn open(server: &mut Server) {
    server.approve_with(|_, request| match request.player_key().map(|key| Key(key.into())) {
        Some(key) => request.accept_with(key),
        None => request.accept(),
    });
    let mut kept = Kept::default();
    server.on_any::<PeerEvent>(move |world, heard| {
        let peer = heard.target;
        let name = Escaped(world.peer_name(peer).unwrap_or_default()).to_string();
        let news = match heard.event {
            PeerEvent::Joined { name, .. } => kept.welcome(world, peer, name).into(),
            PeerEvent::Left { reason, .. } => {
                kept.see_off(world, peer, &reason);
                if reason == LeaveReason::Replaced {
                    return;
                }
                format!("is gone ({reason})")
            }
            PeerEvent::Interrupted => "is reconnecting".into(),
            PeerEvent::Resumed => "has reconnected".into(),
            _ => return,
        };
        chat::notify_all(world, format!("{name} {news}"));
    });
}

impl Kept {
    fn welcome(&mut self, world: &mut World, peer: PeerId, name: String) -> &'static str {
        let absentee = self.absentees.iter().position(|(key, _)| world.peer_data(peer) == Some(key));
        let Some(belongings) = self.replaced.take().or_else(|| Some(self.absentees.remove(absentee?)?.1)) else {
            rules::launch(world, peer, name);
            return "joined";
        };
        for id in belongings {
            world.set_owner(id, peer);
            if let Some(ship) = world.get_mut(id.cast::<rules::Ship>()) {
                ship.pilot.clone_from(&name);
            }
        }
        "is back"
    }

    fn see_off(&mut self, world: &mut World, peer: PeerId, reason: &LeaveReason) {
        let belongings: Belongings = world.owned_by(peer).collect();
        for &id in &belongings {
            world.set_owner(id, PeerId::SERVER);
        }
        match (reason, world.peer_data::<Key>(peer)) {
            (LeaveReason::Replaced, _) => self.replaced = Some(belongings),
            (_, Some(key)) => self.absentees.push_back((key.clone(), belongings)),
            (_, None) => scrap(world, belongings),
        }
        if self.absentees.len() > MAX_ABSENTEES
            && let Some((_, oldest)) = self.absentees.pop_front()
        {
            scrap(world, oldest);
        }
    }
}

/// Destroys a player's objects. They must die and not just despawn, because a raider gives up its prey only when the
/// prey dies.
fn scrap(world: &mut World, belongings: Belongings) {
    for id in belongings {
        if world.get(id).is_some() {
            rules::destroy(world, id, id.any());
            world.despawn(id);
        }
    }
}
