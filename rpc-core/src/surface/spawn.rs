//! An object before it exists.

use std::marker::PhantomData;

use crate::{
    reflection::descriptor::{Fielded, Remote, TypeDescriptor},
    vocabulary::id::{PeerId, Room},
};

/// An object with its owner, its room and further parts, for `spawn_with`. No client sees it otherwise.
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
    pub(crate) plan: Plan,
    first: PhantomData<fn() -> T>,
}

pub(crate) struct Plan {
    /// The first decides whether it is a singleton.
    pub(crate) parts: Vec<(&'static TypeDescriptor, Box<dyn Fielded>)>,
    pub(crate) owner: PeerId,
    pub(crate) room: Option<Room>,
    pub(crate) is_hidden: bool,
}

impl<T: Remote> Spawn<T> {
    /// An object that the server owns, in no room.
    pub fn new(value: T) -> Self {
        let plan = Plan { parts: Vec::new(), owner: PeerId::SERVER, room: None, is_hidden: false };
        Self { plan, first: PhantomData }.part(value)
    }

    /// Gives it to a client.
    pub fn owner(mut self, peer: PeerId) -> Self {
        self.plan.owner = peer;
        self
    }

    /// Puts it in a room.
    pub fn room(mut self, room: Room) -> Self {
        self.plan.room = Some(room);
        self
    }

    /// Lets only its owner see it, and those that it is revealed to, until `set_room`. It takes the place of a room.
    ///
    /// A spawn is sent at once, so hiding it afterwards is too late for a secret.
    pub fn hidden(mut self) -> Self {
        self.plan.is_hidden = true;
        self
    }

    /// Adds a part, in place of any other of its type.
    pub fn part<P: Remote>(mut self, part: P) -> Self {
        match self.plan.parts.iter_mut().find(|(of, _)| std::ptr::eq(*of, P::descriptor())) {
            Some((_, value)) => *value = Box::new(part),
            None => self.plan.parts.push((P::descriptor(), Box::new(part))),
        }
        self
    }
}
