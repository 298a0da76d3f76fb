//! Keeps each client's copy of the world equal to the server's.
//!
//! | To change | Open |
//! |---|---|
//! | How a changed field is found, and when a reliable one is sent | `changes.rs` |
//! | When a `latest` field is sent | `latest_fields.rs`, and for the bandwidth budget `send_queue.rs` |
//! | How a field with a `precision` is coded | `motion/` |
//! | Spawning, despawning, parts and owners | `lifetime.rs` |
//! | Parents and children | `families.rs` |
//! | Who holds `group_only` fields | `groups.rs` |
//! | Objects that come into sight or leave it | `visibility.rs`; the rule itself is in `interest/` |
//! | What a client gets when it joins | `snapshot_queue.rs` |
//! | What is sent to a peer that is behind | `merged_changes.rs`, and `../flow_control.rs` |
//! | What a predicting client is told about its calls | `confirmations.rs` |
//! | The time that a step's changes carry, and the history for `seen` | `step_ages.rs` and `rewind.rs` |
//! | The order of changes, calls and answers | `ordered.rs` |

mod changes;
mod confirmations;
mod families;
mod frames;
mod groups;
mod latest_fields;
mod lifetime;
mod merged_changes;
mod motion;
mod ordered;
mod permit;
mod rewind;
mod send_queue;
mod shared_changes;
mod snapshot_queue;
mod step_ages;
mod visibility;

use std::time::Duration;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;

use self::{
    changes::EncodedLists,
    frames::{FieldEncoder, PreviousValues},
    latest_fields::{ActiveFields, LatestSources},
    motion::MotionHistory,
    permit::PERMIT,
    rewind::RewindHistory,
    send_queue::{SendContext, SendQueue, SendTarget},
    shared_changes::{ChangeFrames, PackedList},
    snapshot_queue::SnapshotQueue,
    step_ages::StepAges,
    visibility::AfterHandler,
};
pub(super) use self::{
    confirmations::{Cause, Confirmation},
    merged_changes::MergedChanges,
    ordered::OrderedWriter,
    permit::WritePermit,
    visibility::Urgency,
};
use super::{
    config::ServerConfig,
    connections::{ConnectionKey, Connections},
    peers::Peers,
    step_limits::StepLimits,
    zone::{Journal, ZoneState},
};
use crate::{
    events::Emitter,
    interest::{Interest, Plane, VisibilityChange},
    session::{FlushTime, Session},
    store::{PartKey, Store},
    types::{AnyId, IdBase, ObjectKey, PeerId, PeerKey, Room, Table},
    wire::Capabilities,
    world::Env,
};

/// What the replicator needs from the rest of the server.
pub(super) struct ReplicationContext<'a> {
    store: &'a mut Store,
    peers: &'a mut Peers,
    events: &'a mut dyn Emitter,
    /// Only a zone has a journal.
    journal: Option<&'a mut Journal>,
    env: &'a Env,
}

impl<'a> ReplicationContext<'a> {
    #[inline]
    pub(super) fn new(
        store: &'a mut Store,
        peers: &'a mut Peers,
        events: &'a mut dyn Emitter,
        zone: &'a mut Option<ZoneState>,
        env: &'a Env,
    ) -> Self {
        Self { store, peers, events, journal: zone.as_mut().map(ZoneState::journal), env }
    }

    fn reborrow(&mut self) -> ReplicationContext<'_> {
        let Self { store, peers, events, journal, env } = self;
        ReplicationContext { store, peers, events: &mut **events, journal: journal.as_deref_mut(), env }
    }

    /// Returns a peer's session for writing. The changes that were merged for the peer are written first, since nothing
    /// may overtake them.
    #[inline]
    fn session(&mut self, peer: PeerKey) -> &mut Session {
        if self.peers[peer].has_merged_changes() {
            self.write_merged_changes(peer);
        }
        self.limit_confirmation(peer);
        self.peers.prepare_write(peer).session_mut(PERMIT)
    }

    #[cold]
    fn write_merged_changes(&mut self, peer: PeerKey) {
        loop {
            let (changes, log) = self.peers.check_backlog(peer).merged_changes(PERMIT);
            match changes.write_next(self.store, log) {
                Some((Some(cause), bytes)) => self.peers.count_relayed_bytes(cause, peer, bytes),
                Some((None, _)) => {}
                None => return,
            }
        }
    }

    /// In a zone, notes that the next commit must save or delete this object.
    #[inline]
    fn note_unsaved(&mut self, object: ObjectKey) {
        if let Some(journal) = &mut self.journal {
            journal.note_changed(self.store.object(object));
        }
    }
}

/// Buffers that are kept between uses, so that replication allocates nothing.
#[derive(Default)]
struct Buffers {
    value: Vec<u8>,
    previous: PreviousValues,
    encoder: FieldEncoder,
    lists: EncodedLists,
    frames: ChangeFrames,
    last_list: PackedList,
    dirty: Vec<PartKey>,
    recipients: Vec<PeerKey>,
    visibility_changes: Vec<VisibilityChange>,
}

pub(super) struct Replicator {
    interest: Interest,
    active_fields: ActiveFields,
    motion: MotionHistory,
    send_queues: Table<PeerKey, SendQueue>,
    snapshot_queues: IndexMap<PeerKey, SnapshotQueue, FxBuildHasher>,
    /// What peers must be sent about an object once its running handler has returned.
    after_handler: Vec<AfterHandler>,
    /// The objects that were spawned for a peer that had left already.
    orphans: Vec<(AnyId, PeerId)>,
    cause: Cause,
    /// The peers that have had a call confirmed since the last flush.
    confirmed_peers: IndexSet<PeerKey, FxBuildHasher>,
    /// While a predicted call spawns an object: the caller, the object, and its place among the call's spawns.
    own_spawn: Option<(PeerKey, AnyId, u64)>,
    /// While an effect of a predicted call runs: the caller, and its place among the call's like effects.
    own_effect: Option<(PeerKey, u64)>,
    step_limits: StepLimits,
    step_ages: StepAges,
    history: RewindHistory,
    /// The sequence number of `latest` values. It is raised whenever one of them changes.
    stamp: u64,
    id_base: IdBase,
    /// Objects, parts, peers and rooms are all numbered from this one counter.
    last_number: u64,
    plane: Plane,
    keeps_objects_of_leavers: bool,
    buffers: Buffers,
}

impl Replicator {
    pub(super) fn new(config: &ServerConfig, id_base: IdBase) -> Self {
        Self {
            interest: Interest::new(config.cell_size),
            active_fields: ActiveFields::default(),
            motion: MotionHistory::default(),
            send_queues: Table::default(),
            snapshot_queues: IndexMap::default(),
            after_handler: Vec::new(),
            orphans: Vec::new(),
            cause: Cause::default(),
            confirmed_peers: IndexSet::default(),
            own_spawn: None,
            own_effect: None,
            step_limits: StepLimits::new(config.limits.prediction),
            step_ages: StepAges::default(),
            history: RewindHistory::default(),
            stamp: config.first_stamp,
            id_base,
            last_number: 0,
            plane: config.plane,
            keeps_objects_of_leavers: config.keeps_objects_of_leavers,
            buffers: Buffers::default(),
        }
    }

    #[inline]
    pub(super) fn interest(&self) -> &Interest {
        &self.interest
    }

    pub(super) fn cause(&self) -> Cause {
        self.cause
    }

    pub(super) fn step_limits(&self) -> &StepLimits {
        &self.step_limits
    }

    pub(super) fn step_limits_mut(&mut self) -> &mut StepLimits {
        &mut self.step_limits
    }

    pub(super) fn history(&self) -> &RewindHistory {
        &self.history
    }

    /// Whether the peer sees the object, or will as soon as its snapshot can be sent.
    pub(super) fn sees_or_will_see(&self, peer: PeerKey, object: ObjectKey, store: &Store) -> bool {
        let id = store.object(self.interest.root_of(object)).id;
        let is_postponed = || {
            self.after_handler.contains(&AfterHandler::Snapshot(peer, id))
                || self.snapshot_queues.get(&peer).is_some_and(|queue| queue.is_postponed(id))
        };
        self.interest.sees(peer, object) || (is_postponed() && self.interest.should_see(peer, object))
    }

    pub(super) fn id_base(&self) -> IdBase {
        self.id_base
    }

    pub(super) fn next_number(&mut self) -> u64 {
        self.last_number += 1;
        self.last_number
    }

    pub(super) fn new_room(&mut self) -> Room {
        let number = self.next_number();
        self.id_base.room(number)
    }

    /// Adds a peer. It is sent nothing before the next flush, so the game can still hide objects from it.
    pub(super) fn add_peer(&mut self, peer: PeerKey, capabilities: Capabilities, store: &Store) {
        self.send_queues.entry(peer);
        self.active_fields.shared.add_peer(capabilities);
        let objects = self.interest.global_objects().map(|object| store.object(object).id);
        self.snapshot_queues.insert(peer, SnapshotQueue::initial_sync(objects));
        self.interest.add_peer(peer, capabilities.relations);
    }

    /// Marks the next change of an object's `latest` fields as a jump, which clients do not interpolate across.
    pub(super) fn teleport(&mut self, store: &mut Store, object: ObjectKey, now: Duration) {
        for key in store.object(object).parts.clone().into_iter().filter(|key| key.masks().latest != 0) {
            let part = store.part_mut(key);
            part.teleport_count = part.teleport_count.wrapping_add(1);
            self.active_fields.note_change(key, part.handle, key.masks().latest, now);
            self.history.note_change(key, part.handle, key.masks().latest);
        }
    }

    /// Brings visibility up to date, and hands everything that is queued for each peer to its link.
    pub(super) fn flush(
        &mut self,
        mut cx: ReplicationContext<'_>,
        connections: &mut Connections,
        server_time: Duration,
        moment: Duration,
    ) {
        self.ordered(cx.reborrow());
        let time = FlushTime { now: cx.env.now(), server_time, moment, stamp: self.stamp };
        self.step_ages.begin_flush(time);
        self.finish_confirmations(&mut cx);

        let mut writer = self.ordered(cx.reborrow());
        writer.change_visibility(Urgency::Bulk, Interest::follow_moves);
        writer.send_queued_snapshots(connections);
        let ReplicationContext { store, peers, env, .. } = cx;
        self.history.record(store, &self.step_ages, moment, server_time.saturating_sub(env.limits().rewind));

        let Self { interest, active_fields, motion, send_queues, step_ages, stamp, .. } = self;
        let Buffers { encoder, frames, last_list, .. } = &mut self.buffers;
        last_list.clear();
        motion.begin_flush(env.now());
        let sources = LatestSources { store, interest, ages: step_ages, now: env.now() };
        active_fields.queue_latest_fields(sources, encoder, motion, |peer, update| {
            peers.mark_for_flush(peer);
            send_queues[peer].push(update);
        });
        // A snapshot of a part that nobody saw has raised the stamp.
        let time = FlushTime { stamp: *stamp, ..time };
        peers.flush_each(env.limits(), |key, peer| {
            if let Some(ConnectionKey { link, conn }) = peer.connection().filter(|_| peer.has_merged_changes()) {
                let (changes, log) = peer.merged_changes(PERMIT);
                changes.write_some(store, log, connections.link(link).backpressure(conn).queued_bytes, env.limits());
            }
            let queue = &mut send_queues[key];
            let context = SendContext {
                store,
                interest,
                active_fields,
                ages: step_ages,
                peer: key,
                capabilities: peer.capabilities(),
                stamp: *stamp,
            };
            peer.flush(PERMIT, connections, time, !queue.is_empty(), |packer, log| {
                queue.send(&context, &mut SendTarget { packer, log, history: motion, encoder, frames, last_list });
            });
            queue.postpone_shared(active_fields);
            !queue.is_empty()
        });
    }

    pub(super) fn handle_motion_ack(&mut self, peer: PeerKey, first: u64, frames: u64) {
        self.send_queues[peer].handle_motion_ack(first, frames);
    }

    pub(super) fn has_orphans(&self) -> bool {
        !self.orphans.is_empty()
    }

    /// Whether a later flush has something to send even if the game changes nothing more.
    pub(super) fn has_unsent(&self) -> bool {
        self.active_fields.len() > 0 || !self.snapshot_queues.is_empty() || !self.after_handler.is_empty()
    }

    pub(super) fn table_entries(&self) -> usize {
        self.interest.len()
            + self.active_fields.len()
            + self.motion.len()
            + self.step_limits.len()
            + self.history.len()
            + self.snapshot_queues.len()
            + self.after_handler.len()
    }
}
