//! What a zone needs of its server, and no game does.

use std::{mem, sync::Arc};

use super::{
    abroad::{Export, ForeignCall},
    gate::{Applicant, Gate, PassReader},
    journal::{Changes, Journal},
};
use crate::{
    state::{events::Fault, jobs::Abroad, reply::Reply},
    surface::{
        calling::Caller,
        world::{ServerSide, World},
    },
    vocabulary::{
        codec::Value,
        id::{AnyId, PeerId},
        reason::{CallError, LeaveReason, Reason},
    },
    wire::{
        greeting::Greeting,
        link::Bell,
        notice::{Directions, Notice},
    },
};

/// A server, as its zone sees it. Use it only between polls.
pub struct Backstage<'a>(pub &'a mut World<ServerSide>);

impl<'a> Backstage<'a> {
    /// From now on durable objects are journalled, and approved clients wait for [`admit`](Self::admit).
    pub fn become_zone(&mut self, read_pass: PassReader) {
        self.0.side.journal = Some(Journal::default());
        self.0.side.door.gate = Some(Gate { read_pass, waiting: Vec::new() });
    }

    /// What ends the server's `wait`.
    pub fn bell(&self) -> Arc<Bell> {
        self.0.hub.bell.clone()
    }

    /// Runs what is queued, and gives all that has changed since the last time, or why it cannot be saved.
    pub fn take_changes(&mut self) -> Result<Changes, String> {
        self.0.settle(None);
        self.0.take_changes()
    }

    /// Brings a stored object into the world, or says why it cannot be read.
    pub fn restore(&mut self, id: AnyId, bytes: &[u8], owner: PeerId) -> Result<(), String> {
        self.0.restore(id, bytes, owner)
    }

    /// The clients that the game has approved since the last time.
    pub fn take_applicants(&mut self) -> Vec<Applicant> {
        self.0.side.door.gate.as_mut().map(|gate| mem::take(&mut gate.waiting)).unwrap_or_default()
    }

    /// Lets one in. `None` if it has gone, or was refused after all.
    pub fn admit(&mut self, applicant: &Applicant, account: &str) -> Option<PeerId> {
        self.0.read_clock();
        self.0.admit_applicant(applicant, account)
    }

    /// Turns one away. With directions, it goes there.
    pub fn turn_away(&mut self, applicant: &Applicant, reason: LeaveReason, directions: Option<Directions>) {
        match (directions, &reason) {
            (Some(directions), LeaveReason::Moved(to)) => {
                let greeting = Greeting::Redirect { to: to.clone(), directions };
                self.0.dismiss_visitor(applicant.route, &greeting, &reason);
            }
            _ => self.0.turn_away(applicant.route, reason),
        }
    }

    /// Tells a client where to go when its connection ends.
    pub fn direct(&mut self, peer: PeerId, directions: Directions) {
        if let Some(slot) = self.0.side.peers.slot_of(peer) {
            self.0
                .side
                .peers
                .touch(slot)
                .session
                .outbound
                .write(0, Notice::Directions(directions).frame(&mut Vec::new()));
        }
    }

    /// Removes a client by the end of the next `poll`. Its durable objects go into the next changes.
    pub fn dismiss(&mut self, peer: PeerId, reason: LeaveReason) {
        self.0.side.peers.slot_of(peer).into_iter().for_each(|slot| self.0.side.peers.dismiss(slot, reason.clone()));
    }

    /// A call that goes to other servers. It may be made inside a handler.
    pub fn caller(self, to: Abroad) -> Caller<'a, ServerSide> {
        self.0.abroad(to)
    }

    /// The calls to other servers since the last time.
    pub fn take_exports(&mut self) -> Vec<Export> {
        mem::take(&mut self.0.side.exports)
    }

    /// Ends the reply of an export.
    pub fn answer(&mut self, request: u64, outcome: Result<Value, Reason>) {
        self.0.take_answer(PeerId::SERVER, request, outcome.as_ref().map(|value| &value.0[..]).map_err(Reason::clone));
    }

    /// Queues another server's call. It gives a reply if the call `is_awaited`.
    pub fn import(
        &mut self,
        call: &ForeignCall,
        peer: Option<PeerId>,
        is_awaited: bool,
    ) -> Result<Option<Reply<Value>>, Reason> {
        self.0.import(call, peer, is_awaited)
    }

    /// Reports something that failed where no reply says so.
    pub fn fault(&mut self, what: String, target: Option<AnyId>, reason: Reason) {
        self.0.fault(PeerId::SERVER, Fault::Dropped(CallError::new(what, target, reason)));
    }
}
