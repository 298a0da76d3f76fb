//! What follows the game's approval: the welcome at once, or in a zone a wait for the ledger.

use super::{
    approval::Grant,
    door::{Application, Visitor},
    routes::Route,
};
use crate::{
    surface::world::{ServerSide, World},
    vocabulary::{
        codec::Value,
        id::PeerId,
        reason::{LeaveReason, Refusal},
    },
};

/// Gives the account and the name on a pass that is genuine and has not expired.
pub type PassReader = Box<dyn Fn(&Value) -> Option<(String, Option<String>)> + Send + Sync>;

/// In a zone, a client that the game has approved waits here until its objects have been loaded.
pub(super) struct Gate {
    pub(super) read_pass: PassReader,
    pub(super) waiting: Vec<Applicant>,
}

/// A client at a zone's gate.
pub struct Applicant {
    pub(super) route: Route,
    /// What the game's approval, or its pass, says that it is.
    pub account: Option<String>,
    /// The secret that it chose.
    pub player_key: Option<String>,
    /// The name that it is to have.
    pub name: Option<String>,
    /// The pass that stood in for the game's approval.
    pub pass: Option<Value>,
    /// Whether a seat is its own even if the server is full.
    pub has_seat: bool,
}

impl World<ServerSide> {
    pub(super) fn approve(&mut self, route: Route, application: Application, grant: Grant) -> Result<(), Refusal> {
        let application = Application { grant, ..application };
        let Some(gate) = &mut self.side.door.gate else { return self.let_in(route, application).map(drop) };
        let (hello, grant) = (&application.hello, &application.grant);
        let name = grant.name.clone().or_else(|| hello.name.clone());
        gate.waiting.push(Applicant {
            route,
            account: grant.account.clone(),
            player_key: hello.player_key.clone(),
            name,
            pass: hello.pass.clone(),
            has_seat: hello.ticket.is_some(),
        });
        self.keep_waiting(route, application);
        Ok(())
    }

    pub(super) fn admit_applicant(&mut self, applicant: &Applicant, account: &str) -> Option<PeerId> {
        let Some(Visitor::Approving(mut application)) = self.side.door.remove(applicant.route) else { return None };
        application.grant.account = Some(account.into());
        application.is_unseated &= !applicant.has_seat;
        let peer = self.let_in(applicant.route, *application);
        peer.map_err(|refusal| self.turn_away(applicant.route, LeaveReason::Refused(refusal))).ok()
    }
}
