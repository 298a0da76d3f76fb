//! The components of an object's entity.

use std::ops::{Deref, DerefMut};

use bevy_ecs::{component::Mutable, prelude::*};
use farcall::{AnyId, Id, PeerId, Remote};

/// The id of the object that this entity stands for. [`ObjectMap`](crate::ObjectMap) leads the other way.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
#[component(immutable, clone_behavior = Ignore, on_remove = crate::objects::forget)]
pub struct ObjectId(pub(crate) AnyId);

impl ObjectId {
    /// Returns the id of the object's part of type `T`, for a call: `client.at(id.cast::<Ship>())`.
    pub fn cast<T>(self) -> Id<T> {
        self.0.cast()
    }
}

impl From<ObjectId> for AnyId {
    fn from(id: ObjectId) -> Self {
        id.0
    }
}

/// The object's owner. On the server, insert it to give the object to a player.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
#[component(immutable)]
pub struct Owner(pub PeerId);

/// Marks the objects that this app's client owns.
#[derive(Component, Debug)]
#[component(clone_behavior = Ignore)]
#[non_exhaustive]
pub struct Mine;

/// Marks the objects that this app's client sees. Only a server has entities without it.
#[derive(Component, Debug)]
#[component(clone_behavior = Ignore)]
#[non_exhaustive]
pub struct InSight;

/// The component for a remote type that is not a component itself, because its crate does not know Bevy.
#[derive(Component, Clone, Debug, Default, PartialEq)]
pub struct Part<T: Remote>(pub T);

impl<T: Remote> Deref for Part<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: Remote> DerefMut for Part<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

/// A component that holds a part: a remote type that is a component, or a [`Part`]. The trait is sealed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be replicated",
    label = "derive `Component, Remote, Default, Clone, PartialEq`, or wrap a remote type in `Part<..>`"
)]
pub trait PartComponent: Component<Mutability = Mutable> + sealed::Holder {}

impl<C: Component<Mutability = Mutable> + sealed::Holder> PartComponent for C {}

pub(crate) mod sealed {
    use super::{Part, Remote};

    pub trait Holder {
        type Value: Remote + Clone + PartialEq;

        fn new(value: Self::Value) -> Self;
        fn value(&self) -> &Self::Value;
        fn value_mut(&mut self) -> &mut Self::Value;
    }

    impl<T: Remote + Clone + PartialEq> Holder for T {
        type Value = T;

        fn new(value: T) -> Self {
            value
        }

        fn value(&self) -> &T {
            self
        }

        fn value_mut(&mut self) -> &mut T {
            self
        }
    }

    impl<T: Remote + Clone + PartialEq> Holder for Part<T> {
        type Value = T;

        fn new(value: T) -> Self {
            Self(value)
        }

        fn value(&self) -> &T {
            &self.0
        }

        fn value_mut(&mut self) -> &mut T {
            &mut self.0
        }
    }
}

/// A part's value when it and its component last agreed. Comparing with it shows which of the two has changed.
#[derive(Component)]
#[component(clone_behavior = Ignore)]
pub(crate) struct Agreed<T: Remote>(pub(crate) T);
