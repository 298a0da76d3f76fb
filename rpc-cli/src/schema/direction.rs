//! Works out which clients a change inside a value breaks, from the direction in which the value travels.

use std::ops::BitOr;

use farcall::{Callers, FieldInfo, Holders, MethodInfo, RunsOn};

use super::changes::Effect;

/// Which builds may fail to read a value that the other build wrote.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Unreadable {
    pub(super) by_old: bool,
    pub(super) by_new: bool,
}

impl Unreadable {
    pub(super) const NONE: Self = Self { by_old: false, by_new: false };
    pub(super) const BY_OLD: Self = Self { by_old: true, by_new: false };
    pub(super) const BY_NEW: Self = Self { by_old: false, by_new: true };
    pub(super) const BY_BOTH: Self = Self { by_old: true, by_new: true };
}

impl BitOr for Unreadable {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self { by_old: self.by_old || other.by_old, by_new: self.by_new || other.by_new }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Direction {
    to_server: bool,
    to_client: bool,
}

impl Direction {
    pub(super) fn of_field(field: &FieldInfo) -> Self {
        Self { to_server: false, to_client: field.holders != Holders::Server }
    }

    /// A call can come from a client only if both builds allow that.
    pub(super) fn of_arguments(old: &MethodInfo, new: &MethodInfo) -> Self {
        Self {
            to_server: old.from != Callers::Server && new.from != Callers::Server,
            to_client: new.to != RunsOn::Server,
        }
    }

    pub(super) fn reversed(self) -> Self {
        Self { to_server: self.to_client, to_client: self.to_server }
    }

    /// Adds another direction, and returns whether that changed anything.
    pub(super) fn include(&mut self, other: Self) -> bool {
        let before = *self;
        self.to_server |= other.to_server;
        self.to_client |= other.to_client;
        *self != before
    }

    pub(super) fn effect(self, unreadable: Unreadable) -> Effect {
        let breaks_old_clients = (self.to_client && unreadable.by_old) || (self.to_server && unreadable.by_new);
        let breaks_new_clients = (self.to_client && unreadable.by_new) || (self.to_server && unreadable.by_old);
        match (breaks_old_clients, breaks_new_clients) {
            (true, true) => Effect::BreaksBoth,
            (true, false) => Effect::BreaksOldClients,
            (false, true) => Effect::BreaksNewClients,
            (false, false) if unreadable == Unreadable::NONE => Effect::Compatible,
            // The value stays on the server, but it may be in a save, or move to another zone.
            (false, false) => Effect::Note,
        }
    }
}
