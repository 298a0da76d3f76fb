//! The names of objects, peers and rooms.

use std::{any::type_name, cmp::Ordering, fmt, hash, marker::PhantomData};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

const SINGLETON_BIT: u64 = 1 << 63;

/// An object of any type. No two objects ever have the same one, even across restarts of the server.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct AnyId(pub(crate) u64);

impl AnyId {
    /// Names the object's part of type `T`. Whether it has one shows when the id is used.
    pub const fn cast<T>(self) -> Id<T> {
        Id(self, PhantomData)
    }

    /// In a call to an account: its first object of the method's type. No object has this id.
    pub(crate) const THEIRS: Self = Self(0);

    pub(crate) const fn of_singleton(name: &str) -> Self {
        Self(fnv1a(name.as_bytes()) | SINGLETON_BIT)
    }

    /// Whether it is the constant id of a singleton.
    pub fn is_singleton(self) -> bool {
        self.0 & SINGLETON_BIT != 0
    }
}

/// The constant id of the singleton with this wire name.
pub const fn singleton_id<T>(name: &str) -> Id<T> {
    AnyId::of_singleton(name).cast()
}

/// An id as a database holds it.
pub const fn id_to_bits(id: AnyId) -> u64 {
    id.0
}

/// The reverse of [`id_to_bits`].
pub const fn id_from_bits(bits: u64) -> AnyId {
    AnyId(bits)
}

/// A hash that is the same in every build, and at compile time.
pub(crate) const fn fnv1a(bytes: &[u8]) -> u64 {
    let (mut hash, mut at) = (0xcbf2_9ce4_8422_2325_u64, 0);
    while at < bytes.len() {
        hash = (hash ^ bytes[at] as u64).wrapping_mul(0x0100_0000_01b3);
        at += 1;
    }
    hash
}

impl fmt::Debug for AnyId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The high half only tells one run of the server from another.
        if self.is_singleton() { f.write_str("#singleton") } else { write!(f, "#{}", self.0 as u32) }
    }
}

/// An object, seen as its part of type `T`. It is small, and can be an argument or a field.
pub struct Id<T>(AnyId, PhantomData<fn() -> T>);

impl<T> Id<T> {
    /// Names another part of the same object. Whether it has one shows when the id is used.
    pub const fn cast<P>(self) -> Id<P> {
        self.0.cast()
    }

    /// The same id without its type.
    pub const fn any(self) -> AnyId {
        self.0
    }
}

impl<T> From<Id<T>> for AnyId {
    fn from(id: Id<T>) -> Self {
        id.0
    }
}

// Written out, because deriving would demand the same of `T`.
impl<T> Copy for Id<T> {}
impl<T> Eq for Id<T> {}

impl<T> Clone for Id<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> PartialEq for Id<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> PartialOrd for Id<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T> Ord for Id<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.cmp(&other.0)
    }
}

impl<T> hash::Hash for Id<T> {
    fn hash<H: hash::Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

impl<T> fmt::Debug for Id<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{:?}", type_name::<T>().rsplit("::").next().unwrap_or_default(), self.0)
    }
}

impl<T> Serialize for Id<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}

impl<'de, T> Deserialize<'de> for Id<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        AnyId::deserialize(deserializer).map(AnyId::cast)
    }
}

/// A machine in the game: the server, or one client for as long as it stays. It is never reused.
///
/// The default is [`PeerId::SERVER`].
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct PeerId(pub(crate) u64);

impl PeerId {
    /// The server.
    pub const SERVER: Self = Self(0);
}

impl fmt::Debug for PeerId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if *self == Self::SERVER { f.write_str("server") } else { write!(f, "peer#{}", self.0 as u32) }
    }
}

// The short form is for people. To store or compare an id, use the id itself.
impl fmt::Display for AnyId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}"))
    }
}

impl<T> fmt::Display for Id<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}"))
    }
}

impl fmt::Display for PeerId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}"))
    }
}

/// A set of objects that only the peers in it see. The server makes one with `new_room`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Room(pub(crate) u64);

/// One part for one lifetime. Calls travel to a handle, so that none reaches a successor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Handle(pub(crate) u64);

/// Where one run of a server starts counting ids. They travel as their distance from it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Origin(u64);

impl Origin {
    pub(crate) fn from_random(bits: u64) -> Self {
        Self((bits >> 34).max(1) << 32)
    }

    /// That of the `start`-th run of any server of a world. Each has room for 2^36 ids, and there are 2^27.
    pub(crate) fn of_start(start: u64) -> Self {
        Self(start << 36)
    }

    pub(crate) fn object(self, number: u64) -> AnyId {
        AnyId(self.0.wrapping_add(number))
    }

    pub(crate) fn object_number(self, id: AnyId) -> u64 {
        id.0.wrapping_sub(self.0)
    }

    pub(crate) fn peer(self, number: u64) -> PeerId {
        if number == 0 { PeerId::SERVER } else { PeerId(self.0.wrapping_add(number)) }
    }

    pub(crate) fn peer_number(self, peer: PeerId) -> u64 {
        if peer == PeerId::SERVER { 0 } else { peer.0.wrapping_sub(self.0) }
    }

    pub(crate) fn room(self, number: u64) -> Room {
        Room(self.0.wrapping_add(number))
    }
}

/// Whether a stamp comes after another. It stays right when the counter wraps.
pub(crate) fn is_newer(stamp: u64, than: u64) -> bool {
    stamp.wrapping_sub(than).cast_signed() > 0
}
