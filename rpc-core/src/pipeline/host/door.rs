//! A new connection: its hello, the built-in checks, and the game's approval.

use std::{
    collections::{HashMap, HashSet},
    mem,
};

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use subtle::ConstantTimeEq;
use sync_wrapper::SyncWrapper;

use super::{
    Timer,
    approval::{Approver, Grant, JoinRequest, Verdicts},
    gate::Gate,
    peers::Identity,
    routes::Route,
};
use crate::{
    pipeline::inbound::Messages,
    reflection::{descriptor::Lent, registry::registry},
    state::bans::tidy_name,
    surface::{
        context::Scope,
        world::{ServerSide, World},
    },
    vocabulary::{
        limits::Limit,
        lock,
        reason::{LeaveReason, Refusal},
        text::clip,
    },
    wire::{
        greeting::{self, Greeting, HELLO_BYTES, Hello, Status},
        link::LinkEvent,
        local::LocalLink,
        varint::Malformed,
    },
};

/// A connection that is not yet a peer. It sees and calls nothing.
pub(super) enum Visitor {
    Silent(Messages),
    /// Its hello has come in this poll.
    Knocking(Box<Hello>),
    Approving(Box<Application>),
}

pub(super) struct Application {
    pub(super) hello: Hello,
    /// It got past a full server by looking like a player who is already in.
    pub(super) is_unseated: bool,
    /// The game's verdict, while it waits at the gate.
    pub(super) grant: Grant,
}

#[derive(Default)]
pub(super) struct Door {
    visitors: IndexMap<Route, Visitor, FxBuildHasher>,
    knocking: Vec<Route>,
    approving: usize,
    approver: SyncWrapper<Option<Approver>>,
    verdicts: Verdicts,
    pub(super) gate: Option<Gate>,
    pub(super) held_seats: HashSet<u128>,
    /// The seats of clients that are not in yet. Each is held again if its client does not get in.
    pub(super) claimed_seats: HashMap<Route, u128>,
    /// Why each recent leaver was sent away, by its token.
    pub(super) farewells: HashMap<u128, LeaveReason>,
}

impl Door {
    pub(super) fn len(&self) -> usize {
        self.visitors.len() + self.approving + self.held_seats.len() + self.farewells.len()
    }

    /// Says whether the seat was still held.
    pub(super) fn release_seat(&mut self, ticket: u128) -> bool {
        self.claimed_seats.retain(|_, claimed| *claimed != ticket);
        self.held_seats.remove(&ticket)
    }

    fn abandon(&mut self, route: Route) {
        self.remove(route);
        self.held_seats.extend(self.claimed_seats.remove(&route));
    }

    pub(super) fn remove(&mut self, route: Route) -> Option<Visitor> {
        self.visitors
            .swap_remove(&route)
            .inspect(|visitor| self.approving -= usize::from(matches!(visitor, Visitor::Approving(_))))
    }
}

impl World<ServerSide> {
    /// Has the game decide on each client that passes the built-in checks, in place of any closure before.
    /// Without one, they all get in.
    pub fn approve_with(&mut self, approver: impl FnMut(&mut Scope<'_, ServerSide>, JoinRequest) + Send + 'static) {
        *self.side.door.approver.get_mut() = Some(Box::new(approver));
    }

    /// What this server tells anyone who asks.
    pub fn status(&self) -> Status {
        let (config, door) = (&self.side.config, &self.side.door);
        Status {
            name: config.name.clone(),
            game: config.game.clone(),
            version: config.version.clone(),
            players: self.side.peers.len() as u32,
            held_seats: (door.approving + door.held_seats.len()) as u32,
            max_players: config.max_players,
            has_password: config.password.is_some(),
            invite: self.link().invite(None),
        }
    }

    pub(super) fn is_full(&self) -> bool {
        let taken = self.side.peers.len() + self.side.door.approving + self.side.door.held_seats.len();
        self.side.config.max_players.is_some_and(|most| taken >= most as usize)
    }

    /// Opens a connection within this process. The host's own player knows the game and the password.
    pub(crate) fn dial_locally(&mut self, hello: &mut Hello) -> LocalLink {
        let config = &self.side.config;
        hello.game.get_or_insert_with(|| config.game.clone());
        hello.version.get_or_insert_with(|| config.version.clone());
        hello.password = hello.password.take().or_else(|| config.password.clone());
        self.side.routes.local.dial()
    }

    pub(super) fn take_visitor_event(&mut self, route: Route, event: LinkEvent) {
        let outcome = match event {
            LinkEvent::Opened(_) => {
                self.side.routes.add(route, &self.hub.limits).map_err(LeaveReason::OverLimit).map(|()| {
                    self.side.door.visitors.insert(route, Visitor::Silent(Messages::default()));
                    self.side.set_timer(self.hub.now + self.hub.limits.hello_timeout, Timer::Hello(route));
                })
            }
            LinkEvent::Stream(_, lane, bytes) => self.read_hello(route, lane, &bytes),
            LinkEvent::Datagram(..) => Ok(()),
            LinkEvent::Closed(..) => {
                self.side.door.abandon(route);
                self.side.routes.remove(route);
                Ok(())
            }
        };
        outcome.unwrap_or_else(|reason| self.turn_away(route, reason));
    }

    fn read_hello(&mut self, route: Route, lane: u8, bytes: &[u8]) -> Result<(), LeaveReason> {
        let Some(visitor) = self.side.door.visitors.get_mut(&route) else { return Ok(()) };
        let (Visitor::Silent(messages), 0) = (&mut *visitor, lane) else {
            return Err(Malformed("a client may send only its hello until it is let in").into());
        };
        messages.push(bytes);
        if let Some(body) = messages.take(HELLO_BYTES)? {
            // The decoder's own message could quote a password.
            let hello = greeting::read(&body, self.hub.rules).map_err(|_| Malformed("the hello cannot be read"))?;
            *visitor = Visitor::Knocking(hello);
            self.side.door.knocking.push(route);
        }
        Ok(())
    }

    pub(super) fn answer_visitors(&mut self, mut lent: Lent<'_>) {
        for route in mem::take(&mut self.side.door.knocking) {
            if let Some(Visitor::Knocking(hello)) = self.side.door.remove(route) {
                self.answer_hello(route, *hello, lent.as_deref_mut())
                    .unwrap_or_else(|reason| self.turn_away(route, reason));
            }
        }
        let verdicts = mem::take(&mut *lock(&self.side.door.verdicts));
        for (route, verdict) in verdicts {
            if let Some(Visitor::Approving(application)) = self.side.door.remove(route) {
                let outcome =
                    verdict.map_err(Refusal::Denied).and_then(|grant| self.approve(route, *application, grant));
                outcome.unwrap_or_else(|refusal| self.turn_away(route, LeaveReason::Refused(refusal)));
            }
        }
    }

    fn answer_hello(&mut self, route: Route, hello: Hello, lent: Lent<'_>) -> Result<(), LeaveReason> {
        if hello.status_only {
            self.dismiss_visitor(route, &Greeting::Status(self.status()), &LeaveReason::ServerClosed);
            return Ok(());
        }
        if let Some(resume) = &hello.resume {
            return self.resume(route, resume);
        }
        let mut application = self.screen(route, hello).map_err(LeaveReason::Refused)?;
        let pass = self.side.door.gate.as_ref().zip(application.hello.pass.as_ref());
        if let Some((account, name)) = pass.and_then(|(gate, pass)| (gate.read_pass)(pass)) {
            let grant = Grant { name, account: Some(account), data: None };
            return self.approve(route, application, grant).map_err(LeaveReason::Refused);
        }
        application.hello.pass = None;
        let Some(mut approver) = self.side.door.approver.get_mut().take() else {
            return self.approve(route, application, Grant::default()).map_err(LeaveReason::Refused);
        };
        let request = JoinRequest {
            name: application.hello.name.clone(),
            player_key: application.hello.player_key.clone(),
            address: self.side.routes.address(route),
            credentials: application.hello.credentials.take(),
            rules: self.hub.finite_rules,
            grant: Grant::default(),
            reply_to: Some((route, self.side.door.verdicts.clone(), self.hub.bell.clone())),
        };
        self.keep_waiting(route, application);
        self.run_guarded("approve_with", lent, |world, lent| approver(&mut Scope::new(world, lent), request));
        self.side.door.approver.get_mut().get_or_insert(approver);
        Ok(())
    }

    pub(super) fn keep_waiting(&mut self, route: Route, application: Application) {
        self.side.door.visitors.insert(route, Visitor::Approving(Box::new(application)));
        self.side.door.approving += 1;
        self.side.set_timer(self.hub.now + self.hub.limits.approval_timeout, Timer::Approval(route));
    }

    /// The checks that come before the game's own.
    fn screen(&mut self, route: Route, mut hello: Hello) -> Result<Application, Refusal> {
        hello.name = hello.name.as_deref().map(tidy_name).transpose()?;
        self.check_bans(route, hello.name.as_deref())?;
        let config = &self.side.config;
        // A side that states nothing, such as a tool, matches anything.
        let differs = |ours: &str, theirs: &Option<String>| {
            !ours.is_empty() && theirs.as_deref().is_some_and(|theirs| !theirs.is_empty() && theirs != ours)
        };
        if differs(&config.game, &hello.game) || differs(&config.version, &hello.version) {
            let theirs = [&hello.game, &hello.version].map(|text| text.as_deref().unwrap_or_default()).join(" ");
            let text = format_args!("the server runs {} {}, and this is {theirs}", config.game, config.version);
            return Err(Refusal::WrongGame(clip(text)));
        }
        // A tool has no build of its own, and takes the server's table.
        if config.requires_same_build && ![0, registry().hash].contains(&hello.schema) {
            return Err(Refusal::WrongBuild);
        }
        hello.ticket = hello.ticket.filter(|ticket| self.side.door.held_seats.remove(ticket));
        self.side.door.claimed_seats.extend(hello.ticket.map(|ticket| (route, ticket)));
        let given = hello.password.take().unwrap_or_default();
        let is_wrong = |password: &String| password.as_bytes().ct_ne(given.as_bytes()).into();
        if hello.ticket.is_none() && config.password.as_ref().is_some_and(is_wrong) {
            return Err(Refusal::WrongPassword);
        }
        let (peers, is_unseated) = (&self.side.peers, self.is_full());
        let has_key = |key: &String| peers.by_identity.contains_key(&Identity::Key(key.clone()));
        let may_be_back =
            hello.player_key.iter().any(has_key) || hello.name.iter().any(|name| peers.named(name).is_some());
        // A zone that is full may yet send it on to the one that holds its account.
        if is_unseated && !may_be_back && self.side.door.gate.is_none() {
            return Err(Refusal::Full);
        }
        Ok(Application { hello, is_unseated, grant: Grant::default() })
    }

    pub(super) fn check_bans(&self, route: Route, name: Option<&str>) -> Result<(), Refusal> {
        self.side.bans.check(
            name,
            self.side.routes.address(route).map(|address| address.ip()),
            self.hub.platform.unix_time(),
        )
    }

    pub(super) fn time_out_visitor(&mut self, route: Route, limit: Limit) {
        let is_silent = |visitor: &Visitor| matches!(visitor, Visitor::Silent(_));
        if self
            .side
            .door
            .visitors
            .get(&route)
            .is_some_and(|visitor| is_silent(visitor) == (limit == Limit::HelloTimeout))
        {
            self.turn_away(route, LeaveReason::OverLimit(limit));
        }
    }

    pub(super) fn turn_all_visitors_away(&mut self) {
        while let Some((&route, _)) = self.side.door.visitors.last() {
            self.turn_away(route, LeaveReason::ServerClosed);
        }
    }

    pub(super) fn turn_away(&mut self, route: Route, reason: LeaveReason) {
        tracing::debug!(address = ?self.side.routes.address(route), "turned a client away: {reason}");
        metrics::counter!("farcall_turned_away_total", "reason" => reason.label()).increment(1);
        self.dismiss_visitor(route, &Greeting::Goodbye(reason.clone()), &reason);
    }

    pub(super) fn dismiss_visitor(&mut self, route: Route, greeting: &Greeting, reason: &LeaveReason) {
        self.side.door.abandon(route);
        self.side.routes.remove(route);
        let link = self.side.routes.link_mut(route.is_local);
        link.send(route.conn, 0, 0, greeting::write(greeting));
        link.close(route.conn, greeting::farewell(reason), true);
    }
}
