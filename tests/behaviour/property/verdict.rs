//! The checks at the end of a play.

use std::collections::HashMap;

use farcall::{ConnectionState, Limits, Objects, Reason, prelude::*};

use super::{
    play::{CUT, Play, Player},
    structure::{centre_of, root_of},
    trouble::Depot,
    types::*,
    waiting::Oracle,
};

fn journal(world: &mut Objects) -> &Journal {
    let journal = world.state::<Journal>();
    assert_eq!(journal.broken, [""; 0]);
    journal
}

/// Checks that each call ran at most once, and in order where that is promised.
fn check_order(ran: &[Ran]) {
    let mut last = HashMap::new();
    for call in ran {
        let line = match call.class {
            Class::Main | Class::Channel => 0,
            Class::Latest => call.instance,
            Class::Unreliable => call.number,
        };
        let before = last.insert((call.class, call.caller, line), call.number);
        assert!(before.is_none_or(|before| before < call.number), "{call:?} ran after number {before:?}");
    }
}

impl Play {
    /// Returns whether the player should see the object, or `None` within the hysteresis, where either is right.
    fn should_see(&self, player: &Player, peer: PeerId, id: AnyId) -> Option<bool> {
        let server = &self.rig.server;
        let id = root_of(server, id);
        if server.owned_by::<Pawn>(peer).any(|own| root_of(server, own.any()) == id) {
            return Some(true);
        }
        if let Some(&is_revealed) = player.overrides.get(&id) {
            return Some(is_revealed);
        }
        if self.room_of.get(&id).is_some_and(|room| !player.rooms.contains(room)) {
            return Some(false);
        }
        let Some(Spot { at }) = server.get(id.cast()) else { return Some(true) };
        let is_covered = |with_margin: bool| {
            player.view.iter().chain(&player.added_views).any(|&(eye, radius, margin)| {
                let centre = centre_of(server, eye).unwrap();
                let reach = if with_margin { radius + margin } else { radius };
                (at[0] - centre[0]).powi(2) + (at[1] - centre[1]).powi(2) <= reach.powi(2)
            })
        };
        if is_covered(false) { Some(true) } else { (!is_covered(true)).then_some(false) }
    }

    /// Checks that each client holds exactly the objects that it should see, and that they equal the server's.
    pub(super) fn check_worlds(&self) {
        let server = &self.rig.server;
        for (player, client) in self.players.iter().zip(&self.rig.clients) {
            assert_eq!(client.connection(), ConnectionState::Connected);
            let peer = client.peer_id().unwrap();
            assert_eq!(client.get(Board::ID), server.get(Board::ID));
            assert_eq!(client.get(Depot::ID), server.get(Depot::ID));
            assert!(client.ids::<Pawn>().all(|id| server.get(id).is_some()));
            for (id, pawn) in server.iter::<Pawn>() {
                let is_seen = self.should_see(player, peer, id.any()).unwrap_or(server.sees(peer, id));
                let mut expected = Pawn { secret: 0, ..pawn.clone() };
                if server.owner(id) != Some(peer) {
                    (expected.ammo, expected.charge, expected.diary) = (0, 0, vec![]);
                }
                if player.is_old || !server.group_of(id).is_some_and(|group| player.rooms.contains(&group)) {
                    (expected.orders, expected.rally) = (0, 0);
                }
                assert_eq!(is_seen, server.sees(peer, root_of(server, id.any())));
                assert_eq!(client.parent(id), server.parent(id).filter(|_| is_seen && !player.is_old));
                assert_eq!(client.get(id), is_seen.then_some(&expected), "{id:?} on {peer:?}");
                assert_eq!(client.owner(id), server.owner(id).filter(|_| is_seen));
                assert_eq!(client.get(id.cast::<Spot>()), server.get(id.cast()).filter(|_| is_seen));
                assert_eq!(client.get(id.cast::<Shield>()), server.get(id.cast()).filter(|_| is_seen));
            }
        }
    }

    /// Checks that each reliable call ran once or its sender was told, and that the last `latest` call arrived.
    pub(super) fn check_calls(&mut self) {
        let mut last_drives = Vec::new();
        for index in 0..self.players.len() {
            for id in self.rig.clients[index].ids::<Pawn>() {
                let tag = self.tag(self.rig.clients[index].get(id).unwrap().instance);
                self.rig.clients[index].at(id).drive(tag);
                last_drives.push(tag.number);
            }
        }
        self.run(10_000);
        let on_server = journal(&mut self.rig.server).ran.clone();
        check_order(&on_server);
        let has_run = |ran: &[Ran], number: &u32| ran.iter().any(|call| call.number == *number);
        assert!(last_drives.iter().all(|number| has_run(&on_server, number)));

        let server_faults: Vec<_> = self.server_faults.drain().collect();
        for (player, client) in self.players.iter().zip(&mut self.rig.clients) {
            let peer = client.peer_id().unwrap();
            let on_client = journal(client).ran.clone();
            check_order(&on_client);
            for (number, time, reply) in &player.asked {
                match reply.try_take().expect("every reply ends") {
                    Ok(echoed) => {
                        assert!(echoed == *number);
                        assert!(has_run(&on_server, number));
                    }
                    Err(error) => {
                        assert!(error.may_have_run() || !has_run(&on_server, number), "{error}");
                        assert!(!matches!(error.reason(), Reason::OverLimit(_)), "{error}");
                        // Only repeated cuts of the player's own link may use up the time for a reply.
                        let while_waiting = time.saturating_sub(CUT)..*time + Limits::default().reply_timeout;
                        let cuts = player.cuts.iter().filter(|&cut| while_waiting.contains(cut)).count();
                        assert!(*error.reason() != Reason::TimedOut || cuts > 1, "{error}");
                    }
                }
            }
            let is_about = |fault: &Fault, method: &str| {
                assert_eq!(fault.error().reason(), &Reason::NoTarget, "{fault}");
                fault.error().method() == method
            };
            let is_too_old_for = |fault: &Fault| player.is_old && fault.error().method() == "Oracle.recite";
            let faults = player.faults.drain().filter(|heard| !is_too_old_for(&heard.event));
            let refused = faults.filter(|heard| !is_about(&heard.event, "Pawn.stream")).count();
            assert_eq!(player.told.iter().filter(|number| !has_run(&on_server, number)).count(), refused);

            let from_it = server_faults.iter().filter(|heard| heard.target == peer);
            let missed = from_it.filter(|heard| heard.event.error().method() == "Pawn.stream").count();
            assert!(player.due.iter().filter(|number| !has_run(&on_client, number)).count() <= missed);
        }
    }

    pub(super) fn check_that_the_tables_empty(mut self) {
        self.players.clear();
        self.rig.clients.clear();
        self.run(90_000);
        self.rig.server.despawn(Board::ID);
        self.rig.server.despawn(Depot::ID);
        self.rig.server.despawn(Oracle::ID);
        for id in self.rig.server.ids::<Pawn>() {
            self.rig.server.despawn(id);
        }
        self.run(500);
        assert_eq!(self.rig.server.usage(), self.at_start);
    }

    /// All that the first client has run, been told and holds.
    pub(super) fn history(&mut self) -> Vec<String> {
        let client = &mut self.rig.clients[0];
        let mut lines: Vec<String> = journal(client).ran.iter().map(|call| format!("{call:?}")).collect();
        lines.extend(client.ids::<Pawn>().map(|id| format!("{id:?} {:?}", client.get(id))));
        lines.extend(self.players[0].faults.drain().map(|heard| heard.event.to_string()));
        lines.extend(self.players[0].asked.iter().map(|(.., reply)| format!("{:?}", reply.try_take())));
        lines
    }
}
