//! How a game tells the plugin of its types.

use std::any::type_name;

use bevy_app::{App, PostUpdate};
use bevy_ecs::prelude::*;
use bevy_transform::components::Transform;
use farcall::{CallEvent, Remote};

use crate::{
    DriveTransform, FarcallSystems, PartComponent, components::Agreed, events::EventTypes, parts::PartTypes, transforms,
};

/// Adds farcall's methods to Bevy's `App`. Call them before the app runs. The trait is sealed.
pub trait FarcallAppExt: sealed::Sealed {
    /// Makes each part of this type a component of its object's entity. Write `Part<T>` if the remote type `T` is not a
    /// component itself.
    fn replicate<C: PartComponent>(&mut self) -> &mut Self;

    /// Triggers [`Received<E>`](crate::Received) each time that the event's method runs in this app.
    fn receive<E: CallEvent + Sync>(&mut self) -> &mut Self;

    /// Lets a `latest` field set its entity's `Transform`: `drive_transform(|ship: &Ship| &ship.position)`. A client
    /// uses the interpolated or predicted value.
    ///
    /// # Panics
    /// If the type has not been passed to [`replicate`](Self::replicate) before. A client panics later if the closure
    /// does not return one whole field that is marked `#[remote(latest)]`.
    fn drive_transform<T: Remote, V: DriveTransform>(&mut self, field: fn(&T) -> &V) -> &mut Self;
}

mod sealed {
    pub trait Sealed {}

    impl Sealed for bevy_app::App {}
}

impl FarcallAppExt for App {
    fn replicate<C: PartComponent>(&mut self) -> &mut Self {
        self.world_mut().get_resource_or_init::<PartTypes>().add::<C>();
        self
    }

    fn receive<E: CallEvent + Sync>(&mut self) -> &mut Self {
        self.world_mut().get_resource_or_init::<EventTypes>().add::<E>();
        self
    }

    #[track_caller]
    fn drive_transform<T: Remote, V: DriveTransform>(&mut self, field: fn(&T) -> &V) -> &mut Self {
        let is_replicated = self.world_mut().get_resource_or_init::<PartTypes>().has::<T>();
        assert!(is_replicated, "call `replicate` for `{}` before `drive_transform`", type_name::<T>());
        // This fails only if another field of the type has asked for it already.
        let _ = self.try_register_required_components::<Agreed<T>, Transform>();
        self.add_systems(PostUpdate, transforms::drive(field).in_set(FarcallSystems::DriveTransforms))
    }
}
