//! Carries packets from one end to the other.

use std::{mem, time::Duration};

use farcall_core::link::LinkEvent;

use super::{
    end::{End, EndId, Packet, Phase, WINDOW},
    state::{Event, State},
};
use crate::{Conditions, inbox::grown};

/// How long a sender takes to notice a loss.
pub(super) fn resend_delay(conditions: &Conditions) -> Duration {
    (conditions.mean_round_trip() * 3 / 2).max(Duration::from_millis(10))
}

impl State {
    /// Changes an end, if it is still there, and sends what that makes possible.
    pub(super) fn update(&mut self, id: EndId, change: impl FnOnce(&mut End)) {
        if let Some(end) = self.ends.get_mut(&id) {
            change(end);
            self.transmit(id);
        }
    }

    /// Sends until the line is busy or nothing is left.
    pub(super) fn transmit(&mut self, id: EndId) {
        let Some(conditions) = self.ends.get(&id).map(|end| self.conditions_of(end)) else { return };
        let now = self.now;
        while let Some(end) = self.ends.get_mut(&id).filter(|end| end.phase == Phase::Open) {
            if end.farewell.is_some() && end.has_delivered_all() && !end.outbox.has_datagrams() {
                return self.hang_up(id);
            }
            // Streams wait out a silence, which spares the agenda a resend of each packet every few milliseconds.
            if end.silent_since.is_some() {
                while end.outbox.pop_datagram(now).is_some() {}
                return;
            }
            if end.line_free_at > now {
                end.outbox.hold_datagrams(now);
                if !mem::replace(&mut end.awaits_line, true) {
                    let wait = end.line_free_at - now;
                    self.schedule(wait, Event::LineFree(id));
                }
                return;
            }
            let Some(packet) = end.next_packet(now) else { return };
            let on_line = conditions.time_on_line(packet.size());
            end.line_free_at = now + on_line;
            end.stats.packets_sent += 1;
            end.stats.bytes_sent += packet.size() as u64;
            if conditions.draw_loss(&mut self.rng) {
                end.stats.packets_lost += 1;
                if matches!(packet, Packet::Stream { .. }) {
                    self.schedule(on_line + resend_delay(&conditions), Event::Resend(id, packet));
                }
            } else {
                let delay = conditions.draw_delay(&mut self.rng);
                self.schedule(on_line + delay, Event::Arrive(id.peer(), packet));
            }
        }
    }

    pub(super) fn arrive(&mut self, id: EndId, packet: Packet) {
        let Some(end) = self.ends.get_mut(&id).filter(|end| end.phase == Phase::Open) else { return };
        if self.nodes[end.node].crashed {
            return;
        }
        let reliable = matches!(packet, Packet::Stream { .. });
        end.accept(packet, self.now);
        self.announce(id);
        if reliable {
            self.update(id.peer(), |sender| sender.in_flight -= 1);
        }
    }

    /// Hands a node's game what has arrived, and lets the senders go on.
    pub(super) fn receive(&mut self, node: usize, events: &mut Vec<LinkEvent>) {
        for id in mem::take(&mut self.nodes[node].news) {
            let Some(end) = self.ends.get_mut(&id).filter(|end| end.farewell.is_none()) else { continue };
            let first = events.len();
            if end.inbox.drain(end.conn(), events) {
                self.remove(id);
            } else {
                self.give_credit(id, &events[first..]);
            }
        }
        self.run_due();
    }

    fn give_credit(&mut self, id: EndId, read: &[LinkEvent]) {
        for event in read {
            let (LinkEvent::Stream(_, lane, bytes), Some(end)) = (event, self.ends.get_mut(&id)) else { continue };
            let flow = grown(&mut end.lanes, *lane);
            flow.owed += bytes.len() as u64;
            if flow.owed >= WINDOW / 8 {
                let credit = Event::Credit(id.peer(), *lane, mem::take(&mut flow.owed));
                self.schedule(self.conditions_of(&self.ends[&id]).mean_round_trip() / 2, credit);
            }
        }
    }
}
