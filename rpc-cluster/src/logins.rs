//! Logins. After the game has approved a client, this either admits the player with its objects, or redirects the
//! client to the zone that holds them.
//!
//! Two rules ensure that a load never returns stale objects. First, an account is loaded only while it is not in the
//! world, and only after the commit that stores its leaving has been queued for the ledger. Second, only the newest
//! login of an account can be admitted.

use std::{
    collections::HashMap,
    iter,
    time::{Duration, Instant},
};

use farcall::{Escaped, Inbox, LeaveReason, PeerEvent, Reason, Refusal, Seat};
use farcall_core::internal::zone::{PendingLogin, RedirectTargets, ZoneHooks};

use crate::{
    World,
    commit_scheduler::CommitScheduler,
    directory::Directory,
    ledger::{accounts::AccountLocation, objects::Stored},
    ledger_worker::{LedgerHandle, LedgerRequest},
    shared::{Player, zone_shared},
    transfer_tokens::{TransferTokens, account_of_key},
};

/// How long a seat is held for a player who is on the way.
pub(crate) const SEAT_TIME: Duration = Duration::from_secs(15);
const MAX_ACCOUNT_BYTES: usize = 256;
/// The maximum number of logins that may wait, as they do while the ledger is down. Further ones are refused.
const MAX_WAITING: usize = 16_384;
const UNREADABLE: &str = "this server cannot read your saved game, which is kept as it is; tell the game's operator";

struct Login {
    pending: PendingLogin,
    number: u64,
    is_loading: bool,
}

pub(crate) struct Logins {
    tokens: TransferTokens,
    /// The newest login of each account that is not in the world yet.
    waiting: HashMap<String, Login>,
    /// The seats of players who arrived before their hand-off was committed, each with the time when it was reserved.
    kept_seats: HashMap<String, (Seat, Instant)>,
    /// The number of loads that the ledger has not answered yet.
    pending_loads: usize,
    last_number: u64,
    peer_events: Inbox<PeerEvent>,
    /// The invites that the players were last told to try if this zone stops answering.
    fallback_invites: Vec<String>,
}

impl Logins {
    pub(crate) fn new(world: &mut World, tokens: TransferTokens) -> Self {
        Self {
            tokens,
            waiting: HashMap::new(),
            kept_seats: HashMap::new(),
            pending_loads: 0,
            last_number: 0,
            peer_events: world.inbox(),
            fallback_invites: Vec::new(),
        }
    }

    /// Returns a redirect for a player: the invites in `first`, then the fallback invites, and a new transfer token.
    pub(crate) fn redirect_targets(
        &self,
        directory: &Directory,
        player: &Player,
        first: impl IntoIterator<Item = String>,
    ) -> RedirectTargets {
        let invites = first.into_iter().chain(self.fallback_invites.iter().cloned()).collect();
        directory.redirect_to(invites, self.tokens.issue(&player.account, player.name.as_deref()))
    }

    /// Sends the fallback invites to every player, if they have changed.
    pub(crate) fn update_fallback_invites(&mut self, world: &mut World) {
        let shared = zone_shared(world);
        let fallback_invites = shared.directory.fallback_invites(&shared.zone);
        if fallback_invites != self.fallback_invites {
            self.fallback_invites = fallback_invites;
            for (peer, player) in shared.players.clone() {
                let targets = self.redirect_targets(&zone_shared(world).directory, &player, None);
                ZoneHooks(world).send_redirect_targets(peer, targets);
            }
        }
    }

    /// Lets the clients that are still logging in follow the players to the standby, when this zone closes.
    pub(crate) fn redirect_to_standby(&self, world: &mut World) {
        let shared = zone_shared(world);
        if let Some(standby) = shared.directory.standby_of(&shared.zone) {
            let invites = iter::once(standby).chain(self.fallback_invites.iter().cloned()).collect();
            let (zone, targets) = (shared.zone.clone(), shared.directory.redirect_to(invites, None));
            ZoneHooks(world).redirect_waiting(&zone, &targets);
        }
    }

    pub(crate) fn handle_leavers(&mut self, world: &mut World, scheduler: &mut CommitScheduler) {
        let shared = zone_shared(world);
        for heard in self.peer_events.drain() {
            if let PeerEvent::Left { reason, .. } = heard.event
                && let Some(player) = shared.players.remove(&heard.target)
            {
                shared.peers.remove(&player.account);
                if matches!(reason, LeaveReason::Kicked(_) | LeaveReason::Refused(_)) {
                    self.tokens.revoke(player.account.clone());
                }
                scheduler.record_leaver(player.account);
            }
        }
    }

    /// Queues the clients that the game has approved, and asks the ledger to load each account that is safe to load.
    pub(crate) fn advance(&mut self, world: &mut World, scheduler: &CommitScheduler, ledger: &LedgerHandle) {
        for pending in ZoneHooks(world).take_pending_logins() {
            match account_of(&pending) {
                Ok(_) if self.pending_loads.max(self.waiting.len()) >= MAX_WAITING => {
                    ZoneHooks(world).reject(&pending, LeaveReason::Refused(Refusal::Full), None);
                }
                // A banned account is refused before the ledger can create it, and before it is sent to another zone.
                Ok(account) => match ZoneHooks(world).check_ban(&account) {
                    Ok(()) => self.queue(world, account, pending),
                    Err(refusal) => ZoneHooks(world).reject(&pending, LeaveReason::Refused(refusal), None),
                },
                Err(why) => ZoneHooks(world).reject(&pending, LeaveReason::Refused(Refusal::Denied(why.into())), None),
            }
        }
        for (account, login) in self.waiting.iter_mut().filter(|(_, login)| !login.is_loading) {
            if let Some(&previous) = zone_shared(world).peers.get(account) {
                login.pending.has_seat = true;
                ZoneHooks(world).disconnect(previous, LeaveReason::Replaced);
            } else if !scheduler.is_unsaved(account) {
                login.is_loading = true;
                self.pending_loads += 1;
                ledger.send(LedgerRequest::LogIn { login: login.number, account: account.clone() });
            }
        }
    }

    fn queue(&mut self, world: &mut World, account: String, mut pending: PendingLogin) {
        self.last_number += 1;
        pending.has_seat |= self.waiting.get(&account).is_some_and(|previous| previous.pending.has_seat);
        pending.has_seat |= self.kept_seats.remove(&account).is_some_and(|(seat, _)| world.release_seat(&seat));
        if let Some(previous) =
            self.waiting.insert(account, Login { pending, number: self.last_number, is_loading: false })
        {
            ZoneHooks(world).reject(&previous.pending, LeaveReason::Replaced, None);
        }
    }

    /// Handles the ledger's answer to a login: admits the player, or redirects the client.
    pub(crate) fn handle_loaded(
        &mut self,
        world: &mut World,
        number: u64,
        account: String,
        found: Option<AccountLocation>,
        scheduler: &mut CommitScheduler,
    ) {
        self.pending_loads -= 1;
        let is_newest = self.waiting.get(&account).is_some_and(|login| login.number == number);
        if !is_newest {
            return;
        }
        let Some(Login { pending, .. }) = self.waiting.remove(&account) else { return };
        let player = Player { account, name: pending.name.clone() };
        let shared = zone_shared(world);
        let (to, live) = match found {
            Some(AccountLocation::Here(objects)) => {
                if !self.admit(world, &pending, &player, objects) {
                    scheduler.record_leaver(player.account);
                }
                return;
            }
            Some(AccountLocation::Elsewhere(zone)) => {
                (zone.clone(), shared.directory.find(&zone).filter(|entry| entry.is_live))
            }
            Some(AccountLocation::Nowhere) => {
                (shared.zone.clone(), shared.directory.open_to_all().min_by_key(|entry| entry.info.players))
            }
            None => {
                // The ledger may have started a session before it failed.
                scheduler.record_leaver(player.account.clone());
                (shared.zone.clone(), None)
            }
        };
        // This zone follows in the list, so that the client asks here again if no live zone can take it.
        let first = live.into_iter().chain(shared.directory.find(&shared.zone)).map(|entry| entry.invite.clone());
        let mut targets =
            self.redirect_targets(&shared.directory, &player, first.chain(shared.directory.standby_of(&to)));
        // Only the zone that holds the account knows whether the game still accepts the player. So this zone passes on
        // the client's token, and does not renew it.
        targets.pass = pending.pass.clone().or(targets.pass);
        ZoneHooks(world).reject(&pending, LeaveReason::Moved(to), Some(targets));
        if pending.has_seat {
            // The client arrived before its hand-off was committed. It will come back, so its seat is kept.
            self.kept_seats.retain(|_, (_, since)| since.elapsed() < SEAT_TIME);
            if let Some(seat) = world.hold_seat(SEAT_TIME) {
                self.kept_seats.insert(player.account, (seat, Instant::now()));
            }
        }
    }

    /// Lets a player join with all of its objects. Returns false if the player was refused, or has gone.
    fn admit(&mut self, world: &mut World, pending: &PendingLogin, player: &Player, objects: Stored) -> bool {
        // Without one of its objects, the game would take the player for a new one, and spawn that object again.
        let unreadable = objects.iter().find_map(|(id, bytes)| Some((*id, ZoneHooks(world).check(*id, bytes).err()?)));
        if let Some((id, why)) = unreadable {
            let why = format!("the account `{}` was refused, because {why}", Escaped(&player.account));
            ZoneHooks(world).fault("load".into(), Some(id), Reason::Storage(why));
            ZoneHooks(world).reject(pending, LeaveReason::Refused(Refusal::Denied(UNREADABLE.into())), None);
            return false;
        }
        let Some(peer) = ZoneHooks(world).accept(pending, &player.account) else { return false };
        let targets = self.redirect_targets(&zone_shared(world).directory, player, None);
        ZoneHooks(world).send_redirect_targets(peer, targets);
        for (id, bytes) in objects {
            if let Err(why) = ZoneHooks(world).restore(id, &bytes, peer) {
                ZoneHooks(world).fault("load".into(), Some(id), Reason::Storage(why));
            }
        }
        ZoneHooks(world).finish_restoring();
        zone_shared(world).peers.insert(player.account.clone(), peer);
        zone_shared(world).players.insert(peer, player.clone());
        true
    }
}

fn account_of(pending: &PendingLogin) -> Result<String, &'static str> {
    match (&pending.account, &pending.player_key) {
        (Some(account), _) if is_account(account) => Ok(account.clone()),
        (Some(_), _) => Err("an account's name has 1 to 256 bytes, and no control characters"),
        (None, Some(key)) => Ok(account_of_key(key)),
        (None, None) => Err("a zone needs an account: give the client a `player_key`, or name one in `approve_with`"),
    }
}

pub(crate) fn is_account(name: &str) -> bool {
    (1..=MAX_ACCOUNT_BYTES).contains(&name.len()) && !name.contains(char::is_control)
}
