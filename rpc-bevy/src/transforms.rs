//! Lets a field drive a `Transform`.

use bevy_ecs::prelude::*;
use bevy_math::{Quat, Vec2, Vec3, Vec3A};
use bevy_transform::components::Transform;
use farcall::{Angle, Interpolate, Remote};
use serde::de::DeserializeOwned;

use crate::{Client, ObjectId, Server, components::Agreed};

/// A value that sets some of a `Transform`. Implement it for a type of your own, such as a pose.
pub trait DriveTransform: Interpolate + DeserializeOwned + 'static {
    /// Writes the value into the transform.
    fn drive(&self, transform: &mut Transform);
}

macro_rules! drives {
    ($($($kind:ty),+ => |$value:ident, $transform:ident| $body:expr;)*) => {$($(
        impl DriveTransform for $kind {
            fn drive(&self, $transform: &mut Transform) {
                let $value = *self;
                $body;
            }
        }
    )+)*};
}

drives! {
    // A 2D game orders its sprites by z, so that is kept.
    Vec2, [f32; 2] => |place, transform| transform.translation = Vec3::new(place[0], place[1], transform.translation.z);
    Vec3, Vec3A, [f32; 3] => |place, transform| transform.translation = Vec3::new(place[0], place[1], place[2]);
    Quat => |rotation, transform| transform.rotation = rotation;
    Angle => |angle, transform| transform.rotation = Quat::from_rotation_z(angle.0);
}

/// Marks an entity whose `Transform` the server's own systems write, as a physics plugin does. In an app with a server,
/// no field then drives it. On a client the marker does nothing, so a part can require it.
#[derive(Component, Clone, Copy, Debug, Default)]
pub struct ServerTransform;

type Sides<'a> = (Option<Res<'a, Server>>, Option<Res<'a, Client>>);
type Driven<'a, T> = (&'a ObjectId, Ref<'a, Agreed<T>>, &'a mut Transform, Has<ServerTransform>);

pub(crate) fn drive<T: Remote, V: DriveTransform>(field: fn(&T) -> &V) -> impl FnMut(Sides<'_>, Query<Driven<'_, T>>) {
    move |(server, client), mut entities| {
        for (id, agreed, mut transform, is_the_servers) in &mut entities {
            // Without a client nothing is interpolated, so only a change can move an entity.
            if (is_the_servers && server.is_some()) || (client.is_none() && !agreed.is_changed()) {
                continue;
            }
            let mut driven = *transform;
            match client.as_ref().and_then(|client| client.interpolated(id.cast(), field)) {
                Some(drawn) => drawn.drive(&mut driven),
                None => field(&agreed.0).drive(&mut driven),
            }
            transform.set_if_neq(driven);
        }
    }
}
