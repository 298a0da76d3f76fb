//! The server's `flush`: hands each client's share to its link.

use std::{cmp::Reverse, mem, time::Duration};

use super::moving::Scene;
use crate::{
    pipeline::session::{Moment, NEXT_FLUSH},
    state::interest::Interest,
    surface::world::{ServerSide, World},
    vocabulary::reason::LeaveReason,
    wire::{frame::Frame, greeting::micros},
};

/// A peer with this backlog is behind: others may add to it only within `relayed_bytes_per_second`.
const BEHIND_BYTES: usize = 256 << 10;

impl World<ServerSide> {
    pub(crate) fn flush(&mut self) {
        self.read_clock();
        self.pay_what_is_owed();
        self.change_sight(Interest::follow_moves);
        self.continue_loading();
        self.share_out_moves();
        let mut touched = mem::take(&mut self.side.peers.touched);
        touched.retain(|&slot| self.flush_peer(slot));
        self.side.peers.touched = touched;
        self.remove_leavers();
        self.side.routes.commit();
        if self.side.meter.is_due(self.hub.now) {
            self.export_metrics();
        }
    }

    pub(super) fn export_metrics(&mut self) {
        let backlog = self.side.peers.iter().map(|(_, peer)| peer.session.backlog).sum();
        self.side.meter.export(self.hub.now, self.side.peers.len(), self.objects.store.objects.len(), backlog);
    }

    /// Says whether the next flush must visit it again.
    fn flush_peer(&mut self, slot: usize) -> bool {
        let (side, now, server_time) = (&mut self.side, self.hub.now, self.objects.server_time);
        let peer = &mut side.peers[slot];
        let pong = peer.ping.take().map(|(ping_sent, arrived)| Frame::Pong {
            ping_sent,
            held: micros(now.saturating_sub(arrived)),
            server_time: micros(server_time),
        });
        let scene = Scene {
            store: &self.objects.store,
            interest: &side.interest,
            moving: &side.moving,
            peer: slot,
            stamp: side.stamp,
        };
        let (link, due) = (side.routes.link_mut(peer.is_local), &mut peer.due);
        peer.session.flush(
            link,
            Moment { now, server_time, stamp: side.stamp },
            pong,
            !due.is_empty(),
            |packer, log| {
                due.send(&scene, packer, log, &mut side.scratch.fields);
            },
        );
        peer.due.queue_shared(&side.moving);

        let backlog = peer.session.backlog;
        let is_behind = backlog > BEHIND_BYTES.min(self.hub.limits.backlog_bytes / 4);
        let was_behind = mem::replace(&mut peer.is_behind, is_behind);
        let has_more =
            peer.session.conn.is_some() && (is_behind || !peer.due.is_empty() || peer.session.has_unsettled());
        peer.is_touched = has_more;
        side.peers.behind = side.peers.behind + usize::from(is_behind) - usize::from(was_behind);
        if backlog > self.hub.limits.backlog_bytes {
            side.peers.dismiss(slot, LeaveReason::TooSlow);
        }
        has_more
    }

    /// When, on the platform's clock, there is next something to do even if nothing arrives.
    pub(crate) fn next_duty(&self) -> Option<Duration> {
        let side = &self.side;
        if !side.orphans.is_empty() || !side.peers.leaving.is_empty() {
            return Some(self.hub.now);
        }
        let has_unsent = side.moving.len() > 0 || !side.peers.touched.is_empty() || !side.peers.loading.is_empty();
        let timer = side.timers.peek().map(|Reverse((at, _))| *at);
        timer.into_iter().chain(has_unsent.then_some(self.hub.now + NEXT_FLUSH)).min()
    }
}
