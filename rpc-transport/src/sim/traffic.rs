//! Carries packets from one end to the other.

use std::{mem, time::Duration};

use farcall_core::internal::link::{LinkEvent, grown};

use super::{
    end::{End, EndId, Packet, Phase, WINDOW},
    state::{Event, State},
};
use crate::Conditions;

/// Returns how long a sender takes to notice that a packet was lost.
pub(super) fn resend_delay(conditions: &Conditions) -> Duration {
    (conditions.mean_round_trip() * 3 / 2).max(Duration::from_millis(10))
}

impl State {
    /// Changes an end, if it still exists, and then sends whatever it can send.
    pub(super) fn update(&mut self, id: EndId, change: impl FnOnce(&mut End)) {
        if let Some(end) = self.ends.get_mut(&id) {
            change(end);
            self.transmit(id);
        }
    }

    /// Sends packets until the bandwidth limit is reached or nothing is left.
    pub(super) fn transmit(&mut self, id: EndId) {
        let Some(conditions) = self.ends.get(&id).map(|end| self.conditions_of(end)) else { return };
        let now = self.now;
        while let Some(end) = self.ends.get_mut(&id).filter(|end| end.phase == Phase::Open) {
            if end.close_reason.is_some() && end.has_delivered_all() && !end.send_buffer.has_datagrams() {
                return self.finish_close(id);
            }
            // While the peer cannot be reached, datagrams are dropped and stream data waits. Otherwise the event queue
            // would get a resend of each packet every few milliseconds.
            if end.silent_since.is_some() {
                while end.send_buffer.pop_datagram(now).is_some() {}
                return;
            }
            if end.line_free_at > now {
                end.send_buffer.mark_datagrams_blocked(now);
                if !mem::replace(&mut end.awaits_line, true) {
                    let wait = end.line_free_at - now;
                    self.schedule(wait, Event::LineFree(id));
                }
                return;
            }
            let Some(packet) = end.next_packet(now) else { return };
            let transmission_time = conditions.transmission_time(packet.size());
            end.line_free_at = now + transmission_time;
            end.stats.packets_sent += 1;
            end.stats.bytes_sent += packet.size() as u64;
            if conditions.sample_loss(&mut self.rng) {
                end.stats.packets_lost += 1;
                if matches!(packet, Packet::Stream { .. }) {
                    self.schedule(transmission_time + resend_delay(&conditions), Event::Resend(id, packet));
                }
            } else {
                let delay = conditions.sample_delay(&mut self.rng);
                self.schedule(transmission_time + delay, Event::Arrive(id.peer(), packet));
            }
        }
    }

    pub(super) fn handle_arrival(&mut self, id: EndId, packet: Packet) {
        let Some(end) = self.ends.get_mut(&id).filter(|end| end.phase == Phase::Open) else { return };
        if self.nodes[end.node].crashed {
            return;
        }
        let reliable = matches!(packet, Packet::Stream { .. });
        end.handle_packet(packet, self.now);
        self.notify_if_ready(id);
        if reliable {
            self.update(id.peer(), |sender| sender.in_flight -= 1);
        }
    }

    /// Gives a node's game the events that have arrived, and gives the senders flow-control credit for what it read.
    pub(super) fn receive(&mut self, node: usize, events: &mut Vec<LinkEvent>) {
        for id in mem::take(&mut self.nodes[node].ready) {
            let Some(end) = self.ends.get_mut(&id).filter(|end| end.close_reason.is_none()) else { continue };
            let first = events.len();
            if end.recv_buffer.drain(end.conn(), events) {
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
            let offsets = grown(&mut end.lanes, usize::from(*lane));
            offsets.unreported += bytes.len() as u64;
            if offsets.unreported >= WINDOW / 8 {
                let credit = Event::Credit(id.peer(), *lane, mem::take(&mut offsets.unreported));
                self.schedule(self.conditions_of(&self.ends[&id]).mean_round_trip() / 2, credit);
            }
        }
    }
}
