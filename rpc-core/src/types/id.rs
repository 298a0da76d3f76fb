//! The ids of objects, peers and rooms.

use std::{any::type_name, cmp::Ordering, fmt, hash, marker::PhantomData};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::error::Result;

const SINGLETON_BIT: u64 = 1 << 63;
/// The ids from here up to those of singletons belong to stand-ins. No server counts this far.
const FIRST_STAND_IN: u64 = SINGLETON_BIT - (1 << 48);

/// The id of an object of any type. No two objects ever have the same id, even across restarts of the server.
///
/// An id prints as `#` and its whole number, which the `farcall` command accepts.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(transparent)]
pub struct AnyId(pub(crate) u64);

impl AnyId {
    /// Returns the id of the object's part of type `T`. Whether that part exists is checked only when the id is used.
    pub const fn cast<T>(self) -> Id<T> {
        Id(self, PhantomData)
    }

    /// As the target of a call to an account, this means the account's oldest object of the method's type. No object
    /// has this id.
    pub(crate) const THEIRS: Self = Self(0);

    pub(crate) const fn of_singleton(name: &str) -> Self {
        Self(fnv1a(name.as_bytes()) | SINGLETON_BIT)
    }

    /// The id of a stand-in: the object that a client makes for a spawn of its predicted call number `serial`.
    pub(crate) fn of_stand_in(serial: u32, place: u16) -> Self {
        Self(FIRST_STAND_IN | u64::from(serial) << 16 | u64::from(place))
    }

    #[inline]
    pub(crate) fn is_stand_in(self) -> bool {
        (FIRST_STAND_IN..SINGLETON_BIT).contains(&self.0)
    }

    /// Returns whether this is the constant id of a singleton.
    pub fn is_singleton(self) -> bool {
        self.0 & SINGLETON_BIT != 0
    }
}

/// The constant id of the singleton with this wire name.
pub const fn singleton_id<T>(name: &str) -> Id<T> {
    AnyId::of_singleton(name).cast()
}

/// Converts an id to the number that a database stores.
pub const fn id_to_bits(id: AnyId) -> u64 {
    id.0
}

/// The reverse of [`id_to_bits`].
pub const fn id_from_bits(bits: u64) -> AnyId {
    AnyId(bits)
}

/// Returns the first id that the process with this start number would give an object.
pub fn first_id_of_start(start: u64) -> AnyId {
    IdBase::of_start(start).object(1)
}

/// The FNV-1a hash. It is the same in every build, and can be computed at compile time.
pub(crate) const fn fnv1a(bytes: &[u8]) -> u64 {
    let mut hash = 0xcbf2_9ce4_8422_2325_u64;
    let mut index = 0;
    while index < bytes.len() {
        hash = (hash ^ bytes[index] as u64).wrapping_mul(0x0100_0000_01b3);
        index += 1;
    }
    hash
}

impl fmt::Debug for AnyId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{}", self.0)
    }
}

/// The id of an object's part of type `T`. An id is small, and can be an argument or a field.
pub struct Id<T>(AnyId, PhantomData<fn() -> T>);

impl<T> Id<T> {
    /// Returns the id of another part of the same object. Whether that part exists is checked only when the id is used.
    pub const fn cast<P>(self) -> Id<P> {
        self.0.cast()
    }

    /// Returns the same id without its type.
    pub const fn any(self) -> AnyId {
        self.0
    }
}

impl<T> From<Id<T>> for AnyId {
    fn from(id: Id<T>) -> Self {
        id.0
    }
}

// These traits are implemented by hand, because a derive would require `T` to implement them too.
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

/// The id of a machine in the game: the server, or one client from joining until leaving. An id is never reused.
///
/// The default is [`PeerId::SERVER`].
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(transparent)]
pub struct PeerId(pub(crate) u64);

impl PeerId {
    /// The server.
    pub const SERVER: Self = Self(0);
}

/// Reads an id as a `u64`. A derived `Deserialize` would not do, because tracing finds ids by their visitor's type.
struct IdVisitor<T>(fn(u64) -> T);

impl<T> de::Visitor<'_> for IdVisitor<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an id, which is a u64")
    }

    fn visit_u64<E>(self, bits: u64) -> Result<T, E> {
        Ok(self.0(bits))
    }

    fn visit_i64<E: de::Error>(self, bits: i64) -> Result<T, E> {
        u64::try_from(bits).map(self.0).map_err(|_| E::invalid_value(de::Unexpected::Signed(bits), &self))
    }
}

impl<'de> Deserialize<'de> for AnyId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_u64(IdVisitor(Self))
    }
}

impl<'de> Deserialize<'de> for PeerId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_u64(IdVisitor(Self))
    }
}

impl fmt::Debug for PeerId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if *self == Self::SERVER { f.write_str("server") } else { write!(f, "peer#{}", self.0) }
    }
}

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

/// A group of objects that only the peers in the room see. The server creates a room with `new_room`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Room(pub(crate) u64);

/// The number of one part on the wire. A part that is created again gets a new handle, so a late call cannot reach it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Handle(pub(crate) u64);

/// The number at which one run of a server starts counting ids. An id travels as its offset from this base.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct IdBase(u64);

impl IdBase {
    pub(crate) fn from_random(bits: u64) -> Self {
        Self((bits >> 34).max(1) << 32)
    }

    /// Returns the base for run number `start`, counted over all servers of a world. There are 2^27 bases, and each has
    /// room for 2^36 ids.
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

/// Returns whether one stamp (a sequence number) is newer than another, even if the counter has wrapped around.
pub(crate) fn is_newer(stamp: u64, than: u64) -> bool {
    stamp.wrapping_sub(than).cast_signed() > 0
}
