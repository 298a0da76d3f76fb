//! A client's way from one zone to the next, and its search for a zone that has gone silent.

use std::time::Duration;

use bytes::Bytes;

use super::{Guest, clock::ServerClock};
use crate::{
    state::{
        events::{GoneReason, PeerEvent},
        motion::Motion,
    },
    surface::world::{ClientSide, World},
    vocabulary::{codec::Value, id::PeerId, limits::Limit, reason::LeaveReason},
    wire::notice::Directions,
};

/// How long one server may take to pick up, while there are others to try.
pub(super) const ONE_TRY: Duration = Duration::from_secs(3);
pub(super) const BETWEEN_DIALS: Duration = Duration::from_millis(250);
/// So many dials follow each other with no pause: to the next zone, back, and there again.
const PROMPT_DIALS: usize = 3;

#[derive(Default)]
pub(super) struct Journey {
    directions: Directions,
    next_invite: usize,
    dials: usize,
    /// Set while the client is between servers.
    give_up_at: Option<Duration>,
}

impl Journey {
    pub(super) fn direct(&mut self, directions: Directions) {
        (self.directions, self.next_invite) = (directions, 0);
    }

    pub(super) fn has_directions(&self) -> bool {
        !self.directions.invites.is_empty()
    }

    pub(super) fn is_under_way(&self) -> bool {
        self.give_up_at.is_some()
    }

    pub(super) fn pass(&self) -> Option<Value> {
        self.directions.pass.clone()
    }

    pub(super) fn arrive(&mut self) {
        (self.dials, self.give_up_at) = (0, None);
    }
}

impl World<ClientSide> {
    /// The server is lost. The client goes on to another if it has directions, and else ends.
    pub(super) fn move_on_or_end(&mut self, reason: LeaveReason) {
        let (side, now) = (&mut self.side, self.hub.now);
        let (to, may_go_on) = match &reason {
            LeaveReason::Moved(to) => (Some(to.clone()), true),
            LeaveReason::TimedOut
            | LeaveReason::ServerClosed
            | LeaveReason::Unreachable(_)
            | LeaveReason::OverLimit(Limit::ApprovalTimeout) => (None, side.connection.may_come_back()),
            _ => (None, false),
        };
        if !may_go_on || !side.journey.has_directions() || side.is_muted {
            return self.end(reason);
        }
        if now >= *side.journey.give_up_at.get_or_insert(now.saturating_add(self.hub.limits.rejoin_timeout)) {
            return self.end(LeaveReason::Unreachable(
                "the zone that holds this player did not come back in time (limit `rejoin_timeout`)".into(),
            ));
        }
        side.connection.open.take().into_iter().for_each(|conn| side.link.close(conn, Bytes::new(), false));
        side.link.commit();
        // A dead zone's players all ask the others, so they do it ever less often.
        let pause = BETWEEN_DIALS * (side.journey.dials / PROMPT_DIALS).min(8) as u32;
        if self.peer_id().is_some() {
            self.part_with(PeerId::SERVER, &reason);
            self.announce_self(PeerEvent::Moving { to });
            self.start_over();
        }
        self.side.connection.dial_at(now + pause);
        self.hub.bell.ring();
    }

    pub(super) fn dial_next(&mut self) -> Result<(), LeaveReason> {
        let Guest { journey, link, connection, .. } = &mut self.side;
        let invites = &journey.directions.invites;
        let invite = invites.get(journey.next_invite % invites.len().max(1)).ok_or(LeaveReason::ServerClosed)?;
        (journey.next_invite, journey.dials) = (journey.next_invite + 1, journey.dials + 1);
        let ticket = link.redirect(invite).map_err(|error| LeaveReason::Unreachable(error.to_string()))?;
        connection.await_answer(ticket, self.hub.now + ONE_TRY);
        Ok(())
    }

    /// Forgets the server and its world. Listeners, the game's state and waiting calls stay.
    pub(super) fn start_over(&mut self) {
        let objects: Vec<usize> = self.store.objects.iter().map(|(slot, _)| slot).collect();
        objects.into_iter().for_each(|object| self.retire_object(object, GoneReason::OutOfSight));
        let side = &mut self.side;
        side.connection.forget_admission();
        side.session = Guest::new_session(&self.hub.limits, 0);
        (side.clock, side.motion) = (ServerClock::default(), Motion::new());
        (side.stamp, side.world_bytes, self.objects.server_time) = (0, 0, Duration::ZERO);
        side.early.clear();
        side.observer.iter_mut().for_each(|observer| observer.forget_objects());
    }
}
