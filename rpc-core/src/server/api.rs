//! What a game can do on the server. Each method looks up its arguments, and hands the work to a component.

use std::{fmt, time::Duration};

use indexmap::IndexMap;

use super::{
    admission::{Ban, Banned, JoinRequest, Seat},
    replication::Urgency,
};
use crate::{
    codec::Value,
    interest::{Interest, View},
    schema::{Remote, Singleton, registry, type_index},
    session::Stats,
    store::{ChildLifetime, NewAudience, NewPart, Replacement},
    types::{AnyId, Id, LeaveReason, PeerId, PeerKey, ReplacementKey, Result, Room, truncate},
    wire::Status,
    world::{Scope, ServerSide, Spawn, SpawnData, World},
};

// Objects.
impl World<ServerSide> {
    /// Creates an object that the server owns.
    pub fn spawn<T: Remote>(&mut self, value: T) -> Id<T> {
        self.spawn_with(Spawn::new(value))
    }

    /// Creates an object that a client owns. If that client has left already, the next `poll` treats the object like
    /// the other objects that the client left behind.
    pub fn spawn_for<T: Remote>(&mut self, owner: PeerId, value: T) -> Id<T> {
        self.spawn_with(Spawn::new(value).owner(owner))
    }

    /// Creates the one object of a singleton type, under the id `T::ID`. If one exists already, it is despawned first.
    ///
    /// Inside a handler, the id names the new object at once. The old one goes after the handler has returned, and after
    /// the calls that were made to it have run.
    pub fn spawn_singleton<T: Singleton>(&mut self, value: T) -> Id<T> {
        self.spawn(value)
    }

    /// Creates an object together with its owner, its room and further parts.
    pub fn spawn_with<T: Remote>(&mut self, spawn: Spawn<T>) -> Id<T> {
        self.spawn_data(spawn.data).cast()
    }

    /// Creates an object by the wire name of its type. Fields that are not given keep the type's `Default`.
    pub fn spawn_named(&mut self, type_name: &str, fields: &[(&str, Value)]) -> Result<AnyId> {
        Ok(self.spawn_data(SpawnData::named(type_name, fields, self.env.options())?))
    }

    pub(super) fn spawn_data(&mut self, mut data: SpawnData) -> AnyId {
        let first = data.parts[0].0;
        data.parent.take_if(|_| first.singleton);
        // A parent that has gone, or that is a singleton which is yet to replace the old one, is dealt with afterwards.
        if let Some((parent, lifetime)) = data.parent.take_if(|&mut (parent, _)| !self.store.is_settled(parent)) {
            let room = if data.is_hidden { Some(self.new_room()) } else { data.room };
            let id = self.spawn_data(SpawnData { is_hidden: true, ..data });
            self.edit(move |world| {
                world.ordered().link_after_handler(id, parent, lifetime);
                world.set_room(id, room);
            });
            return id;
        }
        let number = self.side.replicator.next_number();
        let id = if first.singleton { first.singleton_id() } else { self.side.replicator.id_base().object(number) };
        let replaces = first.singleton && self.store.find_object(id).is_some();
        if replaces && self.executor.is_busy() {
            self.queue_singleton(id, number, data);
        } else {
            let mut writer = self.ordered();
            if replaces {
                writer.despawn(id);
            }
            writer.create(id, number, data);
        }
        id
    }

    /// Adds a part to an object, in place of any part of the same type. The part shares the object's id, owner and
    /// lifetime. Returns `None` if there is no such object.
    ///
    /// Inside a handler, a part is replaced as a singleton is: see [`spawn_singleton`](Self::spawn_singleton).
    pub fn attach<P: Remote>(&mut self, id: impl Into<AnyId>, part: P) -> Option<Id<P>> {
        let id = id.into();
        self.store.find_object(id)?;
        let type_index = type_index::<P>();
        if self.executor.is_busy() && self.store.has_part(id, type_index) {
            let parts = vec![NewPart::new(type_index, Box::new(part))];
            let key = self.objects.store.add_replacement(Replacement { id, parts, audience: None });
            self.edit(move |world| world.replace_part(key));
        } else if let Some(singleton) = self.store.replacements.find_object(id) {
            self.objects.store.replacements.add_part(singleton, NewPart::new(type_index, Box::new(part)));
        } else {
            self.ordered().attach(id, type_index, Box::new(part));
        }
        Some(id.cast())
    }

    /// Removes one part of an object. Removing the last part despawns the object. Inside a handler, this happens after
    /// the handler has returned. Returns false if there is no such part.
    pub fn detach<P: Remote>(&mut self, id: Id<P>) -> bool {
        let id = id.any();
        let exists = self.store.has_part(id, type_index::<P>());
        if exists {
            self.edit(move |world| world.ordered().detach(id, type_index::<P>()));
        }
        exists
    }

    /// Removes an object with all its parts. Inside a handler, this happens after the handler has returned, in order
    /// with the calls that it made. Returns false if there is no such object.
    pub fn despawn(&mut self, id: impl Into<AnyId>) -> bool {
        let id = id.into();
        let exists = self.store.find_object(id).is_some();
        if exists {
            self.edit(move |world| world.ordered().despawn(id));
        }
        exists
    }

    /// Gives an object to a client, or to [`PeerId::SERVER`]. The new owner gets the `owner_only` fields, and the old
    /// owner loses them. Returns false if the object or the client has gone.
    pub fn set_owner(&mut self, id: impl Into<AnyId>, new: PeerId) -> bool {
        let owner = self.side.peers.find().by_id(new);
        let id = id.into();
        let object = self.store.find_object(id).filter(|_| owner.is_some() || new == PeerId::SERVER);
        let Some(object) = object else { return false };
        match self.change_new_audience(id) {
            Some(audience) => audience.owner = new,
            None => self.ordered().set_owner(object, owner),
        }
        true
    }

    /// Makes an object the child of another, in place of any parent that it had. A client then sees both or neither, and
    /// a zone saves a durable child together with its parent.
    ///
    /// The parent decides who sees them. The child's own room, position, `reveal` and `hide` count again only once it
    /// has no parent. Whoever owns the child sees the parent too.
    ///
    /// Inside a handler, this happens after the handler has returned. Returns false if either object has gone, if the
    /// child is a singleton, or if an object would become its own ancestor. If only the handler's own earlier changes
    /// make it one, that is reported as a `Fault`.
    pub fn set_parent(&mut self, child: impl Into<AnyId>, parent: impl Into<AnyId>, lifetime: ChildLifetime) -> bool {
        let (child, parent) = (child.into(), parent.into());
        let is_possible = self.store.can_link(child, parent);
        if is_possible {
            self.edit(move |world| world.ordered().link_after_handler(child, parent, lifetime));
        }
        is_possible
    }

    /// Undoes [`set_parent`](Self::set_parent). Give the child its own position and room first. Returns false if there
    /// is no such object.
    pub fn clear_parent(&mut self, child: impl Into<AnyId>) -> bool {
        let child = child.into();
        self.edit(move |world| _ = world.ordered().link(child, None));
        self.store.find_object(child).is_some()
    }

    /// Marks this frame's change of an object's `latest` fields as a jump, so that clients do not interpolate across
    /// it. Call it before you change the fields. Returns false if there is no such object.
    pub fn teleport(&mut self, id: impl Into<AnyId>) -> bool {
        let id = id.into();
        let Some(object) = self.store.find_object(id) else { return false };
        // A singleton that has only just replaced another has no earlier values to interpolate from.
        if self.store.replacements.find_object(id).is_none() {
            self.side.replicator.teleport(&mut self.objects.store, object, self.env.now());
        }
        true
    }
}

// Singletons and parts that are replaced inside a handler. `store/replacements.rs` says how.
impl World<ServerSide> {
    fn queue_singleton(&mut self, id: AnyId, number: u64, data: SpawnData) {
        let room = if data.is_hidden { Some(self.new_room()) } else { data.room };
        let audience = Some(NewAudience { owner: data.owner, room, group: data.group, overrides: IndexMap::default() });
        let parts = data.parts.into_iter().map(|(descriptor, value)| NewPart::new(descriptor.type_index(), value));
        let key = self.objects.store.add_replacement(Replacement { id, parts: parts.collect(), audience });
        self.edit(move |world| world.replace_singleton(key, number));
    }

    fn replace_singleton(&mut self, key: ReplacementKey, number: u64) {
        let Replacement { id, parts, audience: Some(NewAudience { owner, room, group, overrides }) } =
            self.objects.store.replacements.take(key)
        else {
            return;
        };
        let parts =
            parts.into_iter().filter_map(|part| Some((registry().types[part.type_index].descriptor, part.value?)));
        // The object must not show in its room before it has been hidden from those who may not see it.
        let is_hidden = overrides.values().any(|is_visible| !is_visible);
        let mut writer = self.ordered();
        writer.despawn(id);
        writer.create(id, number, SpawnData { parts: parts.collect(), owner, room, is_hidden, group, parent: None });
        self.executor.unmute_listeners(key);
        let views: Vec<_> = self.side.waiting_views.extract_if(|_, (followed, _)| *followed == key).collect();
        for (peer, (_, view)) in views {
            self.set_view(peer, view);
        }
        for (peer, is_visible) in overrides {
            self.override_visibility(peer, id, Some(is_visible));
        }
        if is_hidden {
            self.set_room(id, room);
        }
    }

    fn replace_part(&mut self, key: ReplacementKey) {
        let Replacement { id, parts, .. } = self.objects.store.replacements.take(key);
        for (type_index, value) in parts.into_iter().filter_map(|part| Some((part.type_index, part.value?))) {
            self.ordered().attach(id, type_index, value);
        }
        self.executor.unmute_listeners(key);
    }

    /// Call it before a change of who owns or sees an object. If the id names a new singleton, this returns what to
    /// change instead.
    fn change_new_audience(&mut self, id: AnyId) -> Option<&mut NewAudience> {
        self.objects.store.replacements.note_new_audience(id);
        self.objects.store.replacements.audience_mut(id)
    }

    fn will_see_new_singleton(&self, peer: PeerId, id: AnyId, audience: &NewAudience) -> bool {
        let Some(key) = self.side.peers.find().by_id(peer) else { return false };
        let replacements = &self.store.replacements;
        let position = replacements.parts_of(id).find_map(|(_, part)| replacements.value(part)?.position());
        let point = position.map(|xyz| self.side.config.plane.project(xyz));
        let by_place = || self.side.replicator.interest().would_see(key, audience.room, point);
        audience.owner == peer || audience.overrides.get(&peer).copied().unwrap_or_else(by_place)
    }
}

// Who sees what.
impl World<ServerSide> {
    /// Returns a new, empty room. A room that is no longer used costs nothing, so there is no need to remove it.
    pub fn new_room(&mut self) -> Room {
        self.side.replicator.new_room()
    }

    /// Moves an object into a room, or with `None` out of any room. This also exposes an object that was spawned
    /// [`hidden`](Spawn::hidden). Returns false if there is no such object.
    pub fn set_room(&mut self, id: impl Into<AnyId>, room: impl Into<Option<Room>>) -> bool {
        let id = id.into();
        let Some(object) = self.store.find_object(id) else { return false };
        match self.change_new_audience(id) {
            Some(audience) => audience.room = room.into(),
            None => self.ordered().set_room(object, room.into()),
        }
        true
    }

    /// The room that an object is in.
    pub fn room_of(&self, id: impl Into<AnyId>) -> Option<Room> {
        let id = id.into();
        match self.store.replacements.audience(id) {
            Some(audience) => audience.room,
            None => self.side.replicator.interest().room(self.store.find_object(id)?),
        }
    }

    /// Sends an object's `group_only` fields to the peers in a room, or with `None` to nobody. The fields follow
    /// `enter_room` and `leave_room`. This does not change who sees the object. Returns false if there is no such object.
    pub fn set_group(&mut self, id: impl Into<AnyId>, group: impl Into<Option<Room>>) -> bool {
        let id = id.into();
        let Some(object) = self.store.find_object(id) else { return false };
        match self.change_new_audience(id) {
            Some(audience) => audience.group = group.into(),
            None => self.ordered().set_group(object, group.into()),
        }
        true
    }

    /// The room that is an object's group.
    pub fn group_of(&self, id: impl Into<AnyId>) -> Option<Room> {
        let id = id.into();
        match self.store.replacements.audience(id) {
            Some(audience) => audience.group,
            None => self.side.replicator.interest().group(self.store.find_object(id)?),
        }
    }

    /// Lets a peer see the objects in a room. An object with a position must also be within the peer's view. A peer
    /// may be in any number of rooms. Returns false if the peer has left.
    pub fn enter_room(&mut self, peer: PeerId, room: Room) -> bool {
        self.objects.store.replacements.note_new_group_member();
        let peer = self.side.peers.find().by_id(peer);
        peer.map(|peer| self.ordered().set_membership(peer, room, true)).is_some()
    }

    /// Undoes [`enter_room`](Self::enter_room).
    pub fn leave_room(&mut self, peer: PeerId, room: Room) -> bool {
        let peer = self.side.peers.find().by_id(peer);
        peer.map(|peer| self.ordered().set_membership(peer, room, false)).is_some()
    }

    /// The peers in a room, in the order in which they joined the server.
    pub fn peers_in(&self, room: Room) -> impl ExactSizeIterator<Item = PeerId> + use<> {
        self.side.peers.sorted_ids(self.side.replicator.interest().peers_in(room))
    }

    /// Sets the circle in which a peer sees objects that have a `#[remote(position)]`. A peer with no view sees such an
    /// object only if it owns the object, or the object was revealed to it. The view takes effect at the next `flush`.
    /// Returns false if the peer, or the object to follow, has gone.
    pub fn set_view(&mut self, peer: PeerId, view: impl Into<Option<View>>) -> bool {
        let view = view.into();
        let follows = match view.and_then(View::followed).map(|id| self.store.find_object(id)) {
            Some(None) => return false,
            follows => follows.flatten(),
        };
        if let Some(view) = view
            && let Some(replacement) = view.followed().and_then(|id| self.store.replacements.find_object(id))
        {
            self.side.waiting_views.insert(peer, (replacement, view));
            return self.has_peer(peer);
        }
        self.side.waiting_views.remove(&peer);
        self.change_interest_of(peer, |interest, peer| interest.set_view(peer, view, follows))
    }

    /// Gives a peer one more view, beside the one from [`set_view`](Self::set_view). The peer sees what any of its views
    /// covers. This replaces an added view with the same centre, and a view that follows an object ends with the object.
    /// Returns false if the peer, or the object to follow, has gone.
    pub fn add_view(&mut self, peer: PeerId, view: View) -> bool {
        let follows = match view.followed().map(|id| self.store.find_object(id)) {
            Some(None) => return false,
            follows => follows.flatten(),
        };
        if view.followed().is_some_and(|id| self.store.replacements.find_object(id).is_some()) {
            self.edit(move |world| _ = world.add_view(peer, view));
            return self.has_peer(peer);
        }
        self.change_interest_of(peer, |interest, peer| interest.add_view(peer, view, follows))
    }

    /// Removes the added view that has the same centre as `view`, whatever its radius. Returns whether there was one.
    pub fn remove_view(&mut self, peer: PeerId, view: View) -> bool {
        let mut was_there = false;
        self.change_interest_of(peer, |interest, peer| was_there = interest.remove_view(peer, view.centre_key()));
        was_there
    }

    /// Shows an object to a peer, whatever its room and distance. Returns false if either has gone.
    pub fn reveal(&mut self, peer: PeerId, id: impl Into<AnyId>) -> bool {
        self.override_visibility(peer, id.into(), Some(true))
    }

    /// Hides an object from a peer, whatever its room and distance, unless the peer owns it. What has been sent already
    /// cannot be taken back, so spawn a secret with [`Spawn::hidden`]. Returns false if either has gone.
    pub fn hide(&mut self, peer: PeerId, id: impl Into<AnyId>) -> bool {
        self.override_visibility(peer, id.into(), Some(false))
    }

    /// Undoes a [`reveal`](Self::reveal) or a [`hide`](Self::hide), so that room and distance decide again.
    pub fn reset_sight(&mut self, peer: PeerId, id: impl Into<AnyId>) -> bool {
        self.override_visibility(peer, id.into(), None)
    }

    /// Whether a peer holds an object, or the object is on its way to the peer.
    pub fn sees(&self, peer: PeerId, id: impl Into<AnyId>) -> bool {
        let id = id.into();
        if let Some(audience) = self.store.replacements.audience(id) {
            return self.will_see_new_singleton(peer, id, audience);
        }
        let keys = self.side.peers.find().by_id(peer).zip(self.store.find_object(id));
        keys.is_some_and(|(peer, object)| self.side.replicator.sees_or_will_see(peer, object, &self.store))
    }

    fn override_visibility(&mut self, peer: PeerId, id: AnyId, is_visible: Option<bool>) -> bool {
        if self.has_peer(peer)
            && let Some(audience) = self.change_new_audience(id)
        {
            match is_visible {
                Some(is_visible) => audience.overrides.insert(peer, is_visible),
                None => audience.overrides.swap_remove(&peer),
            };
            return true;
        }
        let Some(object) = self.store.find_object(id) else { return false };
        let Some(peer) = self.side.peers.find().by_id(peer) else { return false };
        self.ordered().change_visibility(Urgency::Prompt, |interest| interest.set_override(peer, object, is_visible));
        true
    }

    fn change_interest_of(&mut self, peer: PeerId, change: impl FnOnce(&mut Interest, PeerKey)) -> bool {
        let Some(peer) = self.side.peers.find().by_id(peer) else { return false };
        self.ordered().change_visibility(Urgency::Bulk, |interest| change(interest, peer));
        true
    }
}

// Players.
impl World<ServerSide> {
    /// The clients that are in, in the order in which they joined. Those that are resuming are included.
    pub fn peers(&self) -> impl ExactSizeIterator<Item = PeerId> + DoubleEndedIterator + use<> {
        self.side.peers.sorted_ids(self.side.peers.keys())
    }

    /// Whether a client is in.
    pub fn has_peer(&self, peer: PeerId) -> bool {
        self.side.peers.find().by_id(peer).is_some()
    }

    /// A client's name. The name, account, data and seat can still be read in the frame that hears the client leave.
    pub fn peer_name(&self, peer: PeerId) -> Option<&str> {
        Some(&self.side.peers.profile(peer)?.name)
    }

    /// The account that the game's approval gave a client. In a zone, every player has one.
    pub fn peer_account(&self, peer: PeerId) -> Option<&str> {
        self.side.peers.profile(peer)?.account()
    }

    /// The secret that a client gave `ClientOptions::player_key`. It is `None` for a client that has an account, because
    /// the account identifies that player. Never send the key to another client, or write it to a log.
    pub fn peer_player_key(&self, peer: PeerId) -> Option<&str> {
        self.side.peers.profile(peer)?.player_key()
    }

    /// The client with this name. Case, Unicode form, extra spaces and invisible characters do not matter.
    pub fn peer_named(&self, name: &str) -> Option<PeerId> {
        Some(self.side.peers[self.side.peers.find().by_name(name)?].id())
    }

    /// The data that the game gave `JoinRequest::accept_with` for this client.
    pub fn peer_data<D: 'static>(&self, peer: PeerId) -> Option<&D> {
        self.side.peers.profile(peer)?.data.as_ref()?.downcast_ref()
    }

    /// The same data, to change it. This works only while the client is in.
    pub fn peer_data_mut<D: 'static>(&mut self, peer: PeerId) -> Option<&mut D> {
        let peer = self.side.peers.find().by_id(peer)?;
        self.side.peers[peer].data_mut()
    }

    /// The round trip, loss and bytes of a client's connection.
    pub fn stats(&self, peer: PeerId) -> Option<Stats> {
        Some(self.side.peers[self.side.peers.find().by_id(peer)?].stats(&self.side.connections))
    }

    /// Sets how many bytes a second a client is sent. Reliable messages are always sent. `latest` and `unreliable` ones
    /// share the rest of the budget, and get at least a quarter of it. Returns false if the client has left.
    pub fn set_budget(&mut self, peer: PeerId, bytes_per_second: u32) -> bool {
        let Some(peer) = self.side.peers.find().by_id(peer) else { return false };
        self.side.peers[peer].set_budget(bytes_per_second);
        true
    }

    /// Removes a client, after delivering the calls that were made before. The player is shown `reason`. Returns false
    /// if the client has left.
    pub fn kick(&mut self, peer: PeerId, reason: impl fmt::Display) -> bool {
        let Some(peer) = self.side.peers.find().by_id(peer) else { return false };
        self.side.peers.disconnect(peer, LeaveReason::Kicked(truncate(reason)));
        true
    }
}

// Time.
impl World<ServerSide> {
    /// Runs `task` once, in the first `poll` after `delay` has passed. The delay counts from the present `server_time`,
    /// and `wait` returns when it is over. A task cannot be cancelled, so let it check whether it still matters.
    pub fn run_after(&mut self, delay: Duration, task: impl FnOnce(&mut Scope<'_, ServerSide>) + Send + 'static) {
        self.side.scheduled.add(self.env.now().saturating_add(delay), Box::new(task));
    }

    /// How many steps the server should make now for a part whose own player has made none for over 250 ms. Call the
    /// method that has the `pace` this many times, so that a silent player keeps falling.
    ///
    /// Each step lowers the number, and asking does not. It is never more than 250 ms of steps.
    ///
    /// # Panics
    /// If `T` has no method with a `pace`.
    #[track_caller]
    pub fn steps_due<T: Remote>(&self, id: Id<T>) -> u32 {
        registry().types[type_index::<T>()].expect_step();
        let handle = self.store.handle_of(id.any(), type_index::<T>());
        handle.map_or(0, |handle| self.side.replicator.step_limits().steps_due(handle, self.env.now()) as u32)
    }
}

// Who may join.
impl World<ServerSide> {
    /// Lets the game decide on each client that has passed the built-in checks. It replaces any earlier approver.
    /// Without an approver, every such client joins.
    pub fn approve_with(&mut self, approver: impl FnMut(&mut Scope<'_, ServerSide>, JoinRequest) + Send + 'static) {
        self.side.admission.set_approver(Box::new(approver));
    }

    /// What this server tells anyone who asks for its status.
    pub fn status(&self) -> Status {
        self.side.admission.status(&self.side.config, &self.side.peers, &self.side.connections)
    }

    /// Keeps a name, an account or an address out, for a time or for good, and removes any such client that is in.
    ///
    /// It fails if the ban file cannot be written. The ban then holds until the server stops.
    pub fn ban(&mut self, who: Banned, lasting: Option<Duration>, reason: impl fmt::Display) -> Result<()> {
        let until = lasting.map(|lasting| self.env.platform().unix_time().saturating_add(lasting));
        let stored = self.side.admission.bans_mut().replace(&who, Some(Ban::new(who.clone(), until, truncate(reason))));
        self.side.enforce_ban(&who, &self.env);
        stored
    }

    /// Lifts a ban. It fails if the ban file cannot be written.
    pub fn unban(&mut self, who: &Banned) -> Result<()> {
        self.side.admission.bans_mut().replace(who, None)
    }

    /// The bans that are in force.
    pub fn bans(&self) -> impl Iterator<Item = &Ban> {
        self.side.admission.bans().in_force(self.env.platform().unix_time())
    }

    /// Holds a seat for `time`, for a player who is on the way. The seat is used up only when that player gets in.
    /// Returns `None` if the server is full.
    pub fn hold_seat(&mut self, time: Duration) -> Option<Seat> {
        let (admission, context) = self.side.admission(&self.env);
        admission.hold_seat(&context, time)
    }

    /// Frees a held seat early. Returns false if a player has taken it or is joining with it, or if its time is up.
    pub fn release_seat(&mut self, seat: &Seat) -> bool {
        self.side.admission.release_seat(seat)
    }

    /// The held seat that a client took.
    pub fn seat_of(&self, peer: PeerId) -> Option<Seat> {
        Some(Seat::new(self.side.peers.profile(peer)?.ticket?, &self.side.connections))
    }
}
