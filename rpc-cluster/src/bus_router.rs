//! Routes each outgoing bus message to the right mailbox, and runs the calls that arrive from other zones.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        mpsc::{Receiver, sync_channel},
    },
};

use farcall::{Limit, Reason, Value};
use farcall_core::internal::zone::{OutgoingZoneCall, WakeSignal, ZoneCall, ZoneHooks, ZoneTarget};

use crate::{
    World,
    bus::{Bus, MAX_MESSAGE_BYTES},
    bus_message::{self, BusMessage, Envelope, HandOffError},
    directory::{Directory, Entry},
    ledger::{Outcome, leases::Lease},
    ledger_worker::{LedgerHandle, LedgerRequest},
    logins::is_account,
    shared::zone_shared,
};

/// The maximum number of messages that may wait for a `poll`, and also of those that may wait for the ledger to say
/// where they go. Further messages are lost.
const MAX_WAITING: usize = 16_384;

/// Sends messages to mailboxes. A mailbox's name holds the zone's epoch, so a process that has been replaced receives
/// nothing new.
#[derive(Clone)]
pub(crate) struct Sender {
    bus: Arc<dyn Bus>,
    world: String,
    own_mailbox: String,
}

fn mailbox(world: &str, zone: &str, epoch: i64) -> String {
    format!("farcall1.{world}.{zone}.{epoch}")
}

impl Sender {
    pub(crate) fn send(&self, mailbox: &str, message: &BusMessage) -> Result<(), Reason> {
        let bytes = bus_message::encode(&Envelope { from: self.own_mailbox.clone(), message: message.clone() });
        if bytes.len() > MAX_MESSAGE_BYTES {
            return Err(Reason::OverLimit(Limit::MessageBytes));
        }
        let unreachable = "the bus does not reach that zone; zones in separate processes need NATS, and it must be up";
        if self.bus.send(mailbox, bytes) { Ok(()) } else { Err(Reason::NoServer(unreachable.into())) }
    }

    fn send_to(&self, zone: &Entry, message: &BusMessage) -> Result<(), Reason> {
        self.send(&mailbox(&self.world, &zone.info.name, zone.epoch), message)
    }

    /// Sends the answer to a call. If the answer is too large for the bus, sends that error instead.
    fn answer(&self, mailbox: &str, request: u64, outcome: Result<Value, Reason>) {
        if let Err(reason @ Reason::OverLimit(_)) = self.send(mailbox, &BusMessage::Answer { request, outcome }) {
            let _ = self.send(mailbox, &BusMessage::Answer { request, outcome: Err(reason) });
        }
    }
}

pub(crate) struct BusRouter {
    pub(crate) sender: Sender,
    incoming: Receiver<Vec<u8>>,
    /// The messages that wait for the ledger to say which zone they go to.
    unrouted: HashMap<ZoneTarget, Vec<BusMessage>>,
    unrouted_count: usize,
    /// The messages that have arrived, and the error answers that this zone made for messages that it could not send.
    received: Vec<Envelope>,
}

impl BusRouter {
    pub(crate) fn open(
        bus: Arc<dyn Bus>,
        world: String,
        lease: &Lease,
        wake_signal: Arc<WakeSignal>,
    ) -> Result<Self, String> {
        let own_mailbox = mailbox(&world, &lease.zone, lease.epoch);
        let (arrivals, incoming) = sync_channel(MAX_WAITING);
        let deliver = move |message| {
            let has_room = arrivals.try_send(message).is_ok();
            wake_signal.notify();
            has_room
        };
        bus.listen(&own_mailbox, Box::new(deliver))?;
        Ok(Self {
            sender: Sender { bus, world, own_mailbox },
            incoming,
            unrouted: HashMap::new(),
            unrouted_count: 0,
            received: Vec::new(),
        })
    }

    /// Returns what is wrong with the bus, or `None` while it works.
    pub(crate) fn problem(&self) -> Option<String> {
        self.sender.bus.problem()
    }

    /// Decodes what has arrived, and returns whether any message waits. A message that cannot be decoded, such as one
    /// from a later release, is skipped.
    pub(crate) fn has_messages(&mut self) -> bool {
        self.received
            .extend(self.incoming.try_iter().take(MAX_WAITING).filter_map(|bytes| bus_message::decode(&bytes)));
        !self.received.is_empty()
    }

    pub(crate) fn drain_received(&mut self) -> Vec<Envelope> {
        if self.has_messages() { std::mem::take(&mut self.received) } else { Vec::new() }
    }

    pub(crate) fn send_calls(&mut self, world: &mut World, ledger: &LedgerHandle) {
        for OutgoingZoneCall { to, request, call } in ZoneHooks(world).take_outgoing_calls() {
            let account = if let ZoneTarget::Account(account) = &to { Some(account.clone()) } else { None };
            self.send(world, ledger, to, BusMessage::Call { request, account, call: Box::new(call) });
        }
    }

    pub(crate) fn send(&mut self, world: &mut World, ledger: &LedgerHandle, to: ZoneTarget, message: BusMessage) {
        let is_lookup_pending = self.unrouted.contains_key(&to);
        let needs_lookup = match &to {
            ZoneTarget::Zone(name) => zone_shared(world).directory.find(name).is_none_or(|entry| !entry.is_live),
            ZoneTarget::AllZones => false,
            ZoneTarget::Account(account) => is_account(account),
        };
        if !needs_lookup && !is_lookup_pending {
            self.route(world, &to, &Ok(None), message);
        } else if self.unrouted_count >= MAX_WAITING {
            self.fail_unsent(world, message, Reason::NoServer("the ledger has not said where it goes".into()), true);
        } else {
            if !is_lookup_pending {
                ledger.send(LedgerRequest::Locate(to.clone()));
            }
            self.unrouted_count += 1;
            self.unrouted.entry(to).or_default().push(message);
        }
    }

    /// Sends the messages that waited for the ledger to locate `to`. If `to` is an account, `zone` is the zone that
    /// holds it.
    pub(crate) fn handle_located(&mut self, world: &mut World, to: &ZoneTarget, zone: &Outcome<Option<String>>) {
        let messages = self.unrouted.remove(to).unwrap_or_default();
        self.unrouted_count -= messages.len();
        for message in messages {
            self.route(world, to, zone, message);
        }
    }

    fn route(
        &mut self,
        world: &mut World,
        to: &ZoneTarget,
        zone_of_account: &Outcome<Option<String>>,
        message: BusMessage,
    ) {
        let directory: &Directory = &zone_shared(world).directory;
        let zone = match to {
            ZoneTarget::Zone(name) => directory.find(name).ok_or_else(|| format!("there is no zone `{name}`")),
            ZoneTarget::Account(name) => match zone_of_account {
                Ok(Some(zone)) => directory.find(zone).filter(|entry| entry.is_live).ok_or_else(|| {
                    format!("the account `{name}` is offline, and the zone `{zone}`, which holds it, is down")
                }),
                Ok(None) => Err(format!("there is no account `{name}`")),
                Err(_) => Err(format!("the ledger is down, so the account `{name}` cannot be found")),
            },
            ZoneTarget::AllZones => {
                let zones = directory.live().filter(|entry| !entry.info.is_service);
                let sent = zones.map(|zone| self.sender.send_to(zone, &message)).reduce(Result::or);
                let sent = sent.unwrap_or_else(|| Err(Reason::NoServer("no zone is live".into())));
                if let Err(reason) = sent {
                    self.fail_unsent(world, message, reason, true);
                }
                return;
            }
        };
        let exists = zone.is_ok();
        let sent = zone.map_err(Reason::NoServer).and_then(|zone| {
            if zone.is_live {
                self.sender.send_to(zone, &message)
            } else {
                Err(Reason::NoServer(format!("the zone `{}` is down", zone.info.name)))
            }
        });
        if let Err(reason) = sent {
            self.fail_unsent(world, message, reason, exists);
        }
    }

    /// Reports that a message could not be sent: as an error answer if one is expected, and otherwise as a fault.
    fn fail_unsent(&mut self, world: &mut World, message: BusMessage, reason: Reason, zone_exists: bool) {
        let message = match message {
            BusMessage::Call { request: 0, call, .. } => {
                return ZoneHooks(world).fault(call.name(), Some(call.target), reason);
            }
            BusMessage::Call { request, .. } => BusMessage::Answer { request, outcome: Err(reason) },
            BusMessage::Reserve { number, .. } => {
                let why = if zone_exists { HandOffError::Down } else { HandOffError::NoSuchZone };
                BusMessage::Reserved { number, outcome: Err(why) }
            }
            BusMessage::Answer { .. } | BusMessage::Reserved { .. } => return,
        };
        self.received.push(Envelope { from: String::new(), message });
        zone_shared(world).wake_signal.notify();
    }

    /// Queues another zone's call for this `poll`, and arranges for its answer to be sent back.
    pub(crate) fn handle_call(
        &self,
        world: &mut World,
        from: String,
        request: u64,
        account: Option<String>,
        call: &ZoneCall,
    ) {
        let absent = |account| Reason::NoServer(format!("the account `{account}` is offline, or is between two zones"));
        let peer =
            account.map(|account| zone_shared(world).peers.get(&account).copied().ok_or_else(|| absent(account)));
        match peer.transpose().and_then(|peer| ZoneHooks(world).handle_call(call, peer, request != 0)) {
            Ok(None) => {}
            Ok(Some(reply)) => {
                let sender = self.sender.clone();
                world.on_reply(reply, move |_, outcome| {
                    sender.answer(&from, request, outcome.map_err(|error| error.reason().clone()));
                });
            }
            Err(reason) if request == 0 => ZoneHooks(world).fault(call.name(), Some(call.target), reason),
            Err(reason) => self.sender.answer(&from, request, Err(reason)),
        }
    }
}
