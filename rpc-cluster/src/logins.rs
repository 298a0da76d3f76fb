//! From the game's approval to a player with its objects, or to the zone that holds them.
//!
//! An account is loaded only while it is not in the world and its leaving has gone to the ledger ahead of the load.
//! Only the newest login of an account can be let in, so no load is ever stale.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use farcall::{Inbox, LeaveReason, PeerEvent, Reason, Refusal, Seat};
use farcall_core::zone::{Applicant, Backstage, Directions};

use crate::{
    World,
    desk::{Player, desk},
    ledger::{Stored, Whereabouts},
    pass::{Passes, account_of_key},
    saving::Saving,
    scribe::{Scribe, Task},
};

/// How long a seat is held for a player who is on the way.
pub(crate) const SEAT_TIME: Duration = Duration::from_secs(15);
const ACCOUNT_BYTES: usize = 256;
/// While the ledger is away, logins pile up to this many.
const MOST_WAITING: usize = 16_384;

struct Login {
    applicant: Applicant,
    number: u64,
    is_loading: bool,
}

pub(crate) struct Logins {
    passes: Passes,
    waiting: HashMap<String, Login>,
    kept_seats: HashMap<String, (Seat, Instant)>,
    /// The questions that the ledger has yet to answer.
    loads: usize,
    last_number: u64,
    comings_and_goings: Inbox<PeerEvent>,
    /// What the players have been told to try if this zone goes silent.
    doors: Vec<String>,
}

impl Logins {
    pub(crate) fn new(world: &mut World, passes: Passes) -> Self {
        Self {
            passes,
            waiting: HashMap::new(),
            kept_seats: HashMap::new(),
            loads: 0,
            last_number: 0,
            comings_and_goings: world.inbox(),
            doors: Vec::new(),
        }
    }

    /// The way to `first`, and to the doors in case that fails.
    pub(crate) fn directions(&self, player: &Player, first: impl IntoIterator<Item = String>) -> Directions {
        let invites = first.into_iter().chain(self.doors.iter().cloned()).collect();
        Directions { invites, pass: self.passes.issue(&player.account, player.name.as_deref()) }
    }

    pub(crate) fn update_doors(&mut self, world: &mut World) {
        let desk = desk(world);
        let doors = desk.directory.doors(&desk.zone);
        if doors != self.doors {
            self.doors = doors;
            for (peer, player) in desk.players.clone() {
                Backstage(world).direct(peer, self.directions(&player, None));
            }
        }
    }

    pub(crate) fn note_leavers(&mut self, world: &mut World, saving: &mut Saving) {
        let desk = desk(world);
        for heard in self.comings_and_goings.drain() {
            if let PeerEvent::Left { reason, .. } = heard.event
                && let Some(player) = desk.players.remove(&heard.target)
            {
                desk.peers.remove(&player.account);
                if matches!(reason, LeaveReason::Kicked(_) | LeaveReason::Refused(_)) {
                    self.passes.revoke(player.account.clone());
                }
                saving.note_leaver(player.account);
            }
        }
    }

    /// Takes those whom the game has approved, and has the ledger asked for each whose turn has come.
    pub(crate) fn advance(&mut self, world: &mut World, saving: &Saving, scribe: &Scribe) {
        for applicant in Backstage(world).take_applicants() {
            match account_of(&applicant) {
                Ok(_) if self.loads.max(self.waiting.len()) >= MOST_WAITING => {
                    Backstage(world).turn_away(&applicant, LeaveReason::Refused(Refusal::Full), None);
                }
                Ok(account) => self.queue(world, account, applicant),
                Err(why) => {
                    Backstage(world).turn_away(&applicant, LeaveReason::Refused(Refusal::Denied(why.into())), None)
                }
            }
        }
        for (account, login) in self.waiting.iter_mut().filter(|(_, login)| !login.is_loading) {
            if let Some(&before) = desk(world).peers.get(account) {
                login.applicant.has_seat = true;
                Backstage(world).dismiss(before, LeaveReason::Replaced);
            } else if !saving.is_unsaved(account) {
                (login.is_loading, self.loads) = (true, self.loads + 1);
                scribe.ask(Task::LogIn { login: login.number, account: account.clone() });
            }
        }
    }

    fn queue(&mut self, world: &mut World, account: String, mut applicant: Applicant) {
        self.last_number += 1;
        applicant.has_seat |= self.waiting.get(&account).is_some_and(|before| before.applicant.has_seat);
        applicant.has_seat |= self.kept_seats.remove(&account).is_some_and(|(seat, _)| world.release_seat(&seat));
        if let Some(before) =
            self.waiting.insert(account, Login { applicant, number: self.last_number, is_loading: false })
        {
            Backstage(world).turn_away(&before.applicant, LeaveReason::Replaced, None);
        }
    }

    /// The ledger has answered a login.
    pub(crate) fn conclude(&mut self, world: &mut World, number: u64, account: String, found: Option<Whereabouts>) {
        self.loads -= 1;
        let is_newest = self.waiting.get(&account).is_some_and(|login| login.number == number);
        let Some(Login { applicant, .. }) = is_newest.then(|| self.waiting.remove(&account)).flatten() else { return };
        let (player, desk) = (Player { account, name: applicant.name.clone() }, desk(world));
        let (to, live) = match found {
            Some(Whereabouts::Here(objects)) => return self.admit(world, &applicant, player, objects),
            Some(Whereabouts::Elsewhere(zone)) => {
                (zone.clone(), desk.directory.find(&zone).filter(|entry| entry.is_live))
            }
            Some(Whereabouts::Nowhere) => {
                let zones = desk.directory.live().filter(|entry| !entry.info.is_service);
                (desk.zone.clone(), zones.min_by_key(|entry| entry.info.players))
            }
            None => (desk.zone.clone(), None),
        };
        // With nowhere to go, it asks here again.
        let first = live.into_iter().chain(desk.directory.find(&desk.zone)).map(|entry| entry.invite.clone());
        let mut directions = self.directions(&player, first.collect::<Vec<_>>());
        // Only the zone that holds the account knows whether the game still wants it, so no other renews a pass.
        directions.pass = applicant.pass.clone().or(directions.pass);
        Backstage(world).turn_away(&applicant, LeaveReason::Moved(to), Some(directions));
        if applicant.has_seat {
            // It has outrun the commit of its hand-off, and will be back.
            self.kept_seats.retain(|_, (_, since)| since.elapsed() < SEAT_TIME);
            self.kept_seats.extend(world.hold_seat(SEAT_TIME).map(|seat| (player.account, (seat, Instant::now()))));
        }
    }

    fn admit(&mut self, world: &mut World, applicant: &Applicant, player: Player, objects: Stored) {
        let Some(peer) = Backstage(world).admit(applicant, &player.account) else { return };
        Backstage(world).direct(peer, self.directions(&player, None));
        for (id, bytes) in objects {
            if let Err(why) = Backstage(world).restore(id, &bytes, peer) {
                Backstage(world).fault("load".into(), Some(id), Reason::Storage(why));
            }
        }
        desk(world).peers.insert(player.account.clone(), peer);
        desk(world).players.insert(peer, player);
    }
}

fn account_of(applicant: &Applicant) -> Result<String, &'static str> {
    match (&applicant.account, &applicant.player_key) {
        (Some(account), _) if is_account(account) => Ok(account.clone()),
        (Some(_), _) => Err("an account's name has 1 to 256 bytes, and no control characters"),
        (None, Some(key)) => Ok(account_of_key(key)),
        (None, None) => Err("a zone needs an account: give the client a `player_key`, or name one in `approve_with`"),
    }
}

pub(crate) fn is_account(name: &str) -> bool {
    (1..=ACCOUNT_BYTES).contains(&name.len()) && !name.contains(char::is_control)
}
