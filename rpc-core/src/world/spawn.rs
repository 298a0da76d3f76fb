//! The description of an object that is about to be spawned.

use std::marker::PhantomData;

use crate::{
    codec::{CodecOptions, Value},
    schema::{Fielded, Remote, TypeDescriptor, registry, unknown},
    store::ChildLifetime,
    types::{AnyId, Error, ErrorKind, PeerId, Result, Room},
};

/// Describes a new object for `spawn_with`: its owner, its room and its further parts. They all apply from the start,
/// so no client sees the object without them.
///
/// ```
/// use farcall::{Spawn, prelude::*};
///
/// #[derive(Remote, Default)]
/// struct Tower;
/// #[derive(Remote, Default)]
/// struct Armour(u32);
///
/// let mut server = farcall::ServerOptions::new().offline()?;
/// let room = server.new_room();
/// let tower = server.spawn_with(Spawn::new(Tower).part(Armour(5)).room(room));
/// assert_eq!(server.get(tower.cast::<Armour>()).unwrap().0, 5);
/// # Ok::<(), farcall::Error>(())
/// ```
#[must_use = "pass it to `spawn_with`"]
pub struct Spawn<T> {
    pub(crate) data: SpawnData,
    first: PhantomData<fn() -> T>,
}

/// The content of a [`Spawn`], without its type.
#[derive(Default)]
pub(crate) struct SpawnData {
    /// The first part decides whether the object is a singleton.
    pub(crate) parts: Vec<(&'static TypeDescriptor, Box<dyn Fielded>)>,
    pub(crate) owner: PeerId,
    pub(crate) room: Option<Room>,
    pub(crate) is_hidden: bool,
    pub(crate) group: Option<Room>,
    pub(crate) parent: Option<(AnyId, ChildLifetime)>,
}

impl SpawnData {
    pub(crate) fn is_singleton(&self) -> bool {
        self.parts[0].0.singleton
    }

    /// Describes an object of the type with this wire name. Fields that are not given keep the type's `Default`.
    pub(crate) fn named(type_name: &str, fields: &[(&str, Value)], options: CodecOptions) -> Result<Self> {
        let descriptor = registry().types[registry().schema.type_index(type_name)?].descriptor;
        let names = || descriptor.fields.iter().map(|field| field.name);
        let mut value = (descriptor.new)();
        for (name, bytes) in fields {
            let index = names().position(|known| known == *name).ok_or_else(|| unknown("field", name, names()))?;
            value.decode_field(index, &bytes.0, options.rounding_floats()).map_err(|reason| {
                let field_type = descriptor.fields[index].type_name;
                Error::new(ErrorKind::Invalid, format!("`{}.{name}` is a `{field_type}`: {reason}", descriptor.name))
            })?;
        }
        Ok(Self { parts: vec![(descriptor, value)], ..Self::default() })
    }
}

impl<T: Remote> Spawn<T> {
    /// Describes an object that the server owns, and that is in no room.
    pub fn new(value: T) -> Self {
        Self { data: SpawnData::default(), first: PhantomData }.part(value)
    }

    /// Makes a client the object's owner.
    pub fn owner(mut self, peer: PeerId) -> Self {
        self.data.owner = peer;
        self
    }

    /// Puts the object in a room.
    pub fn room(mut self, room: Room) -> Self {
        self.data.room = Some(room);
        self
    }

    /// Hides the object from everyone except its owner and the peers that you `reveal` it to. This replaces any
    /// [`room`](Self::room), and a later `set_room` ends the hiding.
    ///
    /// A spawn is sent at once, so calling `hide` afterwards is too late to keep the object secret.
    pub fn hidden(mut self) -> Self {
        self.data.is_hidden = true;
        self
    }

    /// Sends the object's `group_only` fields to the peers in this room.
    pub fn group(mut self, group: Room) -> Self {
        self.data.group = Some(group);
        self
    }

    /// Makes the object a child from the start, as `set_parent` does. If the parent has gone already, the object is
    /// treated as that parent's children were. It has no effect on a singleton.
    pub fn parent(mut self, parent: impl Into<AnyId>, lifetime: ChildLifetime) -> Self {
        self.data.parent = Some((parent.into(), lifetime));
        self
    }

    /// Adds a part. It replaces any other part of the same type.
    pub fn part<P: Remote>(mut self, part: P) -> Self {
        match self.data.parts.iter_mut().find(|(descriptor, _)| std::ptr::eq(*descriptor, P::descriptor())) {
            Some((_, value)) => *value = Box::new(part),
            None => self.data.parts.push((P::descriptor(), Box::new(part))),
        }
        self
    }
}
