//! Finds the mailbox for each letter, and runs the calls that come in.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        mpsc::{Receiver, sync_channel},
    },
};

use farcall::{Limit, Reason, Value};
use farcall_core::{
    link::Bell,
    zone::{Abroad, Backstage, Export, ForeignCall},
};

use crate::{
    World,
    bus::{Bus, MOST_BYTES},
    desk::desk,
    directory::{Directory, Entry},
    ledger::Tenure,
    letter::{self, Envelope, HandOffError, Letter},
    logins::is_account,
    scribe::{Scribe, Task},
};

/// So many letters may wait for a `poll`, and so many for the ledger to say where they go. Further ones are lost.
const MOST_WAITING: usize = 16_384;

/// Sends to mailboxes. A mailbox belongs to one epoch, so a process that has been replaced gets nothing new.
#[derive(Clone)]
pub(crate) struct Sender {
    bus: Arc<dyn Bus>,
    world: String,
    own: String,
}

fn mailbox(world: &str, zone: &str, epoch: i64) -> String {
    format!("farcall1.{world}.{zone}.{epoch}")
}

impl Sender {
    pub(crate) fn send(&self, mailbox: &str, letter: &Letter) -> Result<(), Reason> {
        let message = letter::encode(&Envelope { from: self.own.clone(), letter: letter.clone() });
        if message.len() > MOST_BYTES {
            return Err(Reason::OverLimit(Limit::MessageBytes));
        }
        let unreachable = "the bus does not reach that zone; zones in separate processes need NATS, and it must be up";
        self.bus.send(mailbox, message).then_some(()).ok_or_else(|| Reason::NoServer(unreachable.into()))
    }

    fn send_to(&self, zone: &Entry, letter: &Letter) -> Result<(), Reason> {
        self.send(&mailbox(&self.world, &zone.info.name, zone.epoch), letter)
    }

    fn answer(&self, mailbox: &str, request: u64, outcome: Result<Value, Reason>) {
        if let Err(reason @ Reason::OverLimit(_)) = self.send(mailbox, &Letter::Answer { request, outcome }) {
            let _ = self.send(mailbox, &Letter::Answer { request, outcome: Err(reason) });
        }
    }
}

pub(crate) struct Post {
    pub(crate) sender: Sender,
    incoming: Receiver<Vec<u8>>,
    /// Letters that wait for the ledger to say where they go.
    unrouted: HashMap<Abroad, Vec<Letter>>,
    unrouted_letters: usize,
    /// What has come, with the answers that this zone gives itself where a letter cannot be sent.
    tray: Vec<Envelope>,
}

impl Post {
    pub(crate) fn open(bus: Arc<dyn Bus>, world: String, tenure: &Tenure, bell: Arc<Bell>) -> Result<Self, String> {
        let (own, (arrivals, incoming)) = (mailbox(&world, &tenure.zone, tenure.epoch), sync_channel(MOST_WAITING));
        let deliver = move |message| {
            let _ = arrivals.try_send(message);
            bell.ring();
        };
        bus.listen(&own, Box::new(deliver))?;
        Ok(Self {
            sender: Sender { bus, world, own },
            incoming,
            unrouted: HashMap::new(),
            unrouted_letters: 0,
            tray: Vec::new(),
        })
    }

    /// A letter of a later release is passed over.
    pub(crate) fn has_mail(&mut self) -> bool {
        self.tray.extend(self.incoming.try_iter().take(MOST_WAITING).filter_map(|message| letter::decode(&message)));
        !self.tray.is_empty()
    }

    pub(crate) fn collect(&mut self) -> Vec<Envelope> {
        if self.has_mail() { std::mem::take(&mut self.tray) } else { Vec::new() }
    }

    pub(crate) fn send_calls(&mut self, world: &mut World, scribe: &Scribe) {
        for Export { to, request, call } in Backstage(world).take_exports() {
            let account = if let Abroad::Account(account) = &to { Some(account.clone()) } else { None };
            self.send(world, scribe, to, Letter::Call { request, account, call: Box::new(call) });
        }
    }

    pub(crate) fn send(&mut self, world: &mut World, scribe: &Scribe, to: Abroad, letter: Letter) {
        let is_behind_another = self.unrouted.contains_key(&to);
        let must_ask = match &to {
            Abroad::Zone(name) => desk(world).directory.find(name).is_none_or(|entry| !entry.is_live),
            Abroad::AllZones => false,
            Abroad::Account(account) => is_account(account),
        };
        if !must_ask && !is_behind_another {
            self.route(world, &to, None, letter);
        } else if self.unrouted_letters >= MOST_WAITING {
            self.bounce(world, letter, Reason::NoServer("the ledger has not said where it goes".into()), true);
        } else {
            if !is_behind_another {
                scribe.ask(Task::Locate(to.clone()));
            }
            self.unrouted_letters += 1;
            self.unrouted.entry(to).or_default().push(letter);
        }
    }

    /// The ledger has answered. `zone` is that of an account.
    pub(crate) fn located(&mut self, world: &mut World, to: &Abroad, zone: Option<&str>) {
        let letters = self.unrouted.remove(to).unwrap_or_default();
        self.unrouted_letters -= letters.len();
        letters.into_iter().for_each(|letter| self.route(world, to, zone, letter));
    }

    fn route(&mut self, world: &mut World, to: &Abroad, zone_of_account: Option<&str>, letter: Letter) {
        let directory: &Directory = &desk(world).directory;
        let zone = match to {
            Abroad::Zone(name) => directory.find(name).ok_or_else(|| format!("there is no zone `{name}`")),
            Abroad::Account(name) => {
                zone_of_account.and_then(|zone| directory.find(zone)).ok_or_else(|| format!("no zone holds `{name}`"))
            }
            Abroad::AllZones => {
                let zones = directory.live().filter(|entry| !entry.info.is_service);
                let sent = zones.map(|zone| self.sender.send_to(zone, &letter)).reduce(Result::or);
                let sent = sent.unwrap_or_else(|| Err(Reason::NoServer("no zone is live".into())));
                return sent.unwrap_or_else(|reason| self.bounce(world, letter, reason, true));
            }
        };
        let exists = zone.is_ok();
        let sent = zone.map_err(Reason::NoServer).and_then(|zone| match zone.is_live {
            true => self.sender.send_to(zone, &letter),
            false => Err(Reason::NoServer(format!("the zone `{}` is down", zone.info.name))),
        });
        sent.unwrap_or_else(|reason| self.bounce(world, letter, reason, exists));
    }

    fn bounce(&mut self, world: &mut World, letter: Letter, reason: Reason, zone_exists: bool) {
        let letter = match letter {
            Letter::Call { request: 0, call, .. } => {
                return Backstage(world).fault(call.name(), Some(call.target), reason);
            }
            Letter::Call { request, .. } => Letter::Answer { request, outcome: Err(reason) },
            Letter::Reserve { crossing, .. } => {
                let why = if zone_exists { HandOffError::Down } else { HandOffError::NoSuchZone };
                Letter::Reserved { crossing, outcome: Err(why) }
            }
            Letter::Answer { .. } | Letter::Reserved { .. } => return,
        };
        self.tray.push(Envelope { from: String::new(), letter });
        desk(world).bell.ring();
    }

    /// Queues another zone's call for this `poll`, and has its answer sent.
    pub(crate) fn take_call(
        &self,
        world: &mut World,
        from: String,
        request: u64,
        account: Option<String>,
        call: &ForeignCall,
    ) {
        let absent = |account| Reason::NoServer(format!("`{account}` is not playing, or is between two zones"));
        let peer = account.map(|account| desk(world).peers.get(&account).copied().ok_or_else(|| absent(account)));
        match peer.transpose().and_then(|peer| Backstage(world).import(call, peer, request != 0)) {
            Ok(None) => {}
            Ok(Some(reply)) => {
                let sender = self.sender.clone();
                world.on_reply(reply, move |_, outcome| {
                    sender.answer(&from, request, outcome.map_err(|error| error.reason().clone()));
                });
            }
            Err(reason) if request == 0 => Backstage(world).fault(call.name(), Some(call.target), reason),
            Err(reason) => self.sender.answer(&from, request, Err(reason)),
        }
    }
}
