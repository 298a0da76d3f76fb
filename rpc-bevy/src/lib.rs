#![doc = include_str!("../README.md")]

mod app_ext;
mod components;
mod endpoints;
mod events;
mod objects;
mod parts;
mod plugin;
mod replies;
mod transforms;

pub use app_ext::FarcallAppExt;
pub use components::{InSight, Mine, ObjectId, Owner, Part, PartComponent};
pub use endpoints::{Client, Connection, Server};
pub use events::{PeerChanged, Received};
pub use objects::ObjectMap;
pub use plugin::{FarcallPlugin, FarcallSystems};
pub use replies::ReplyCommands;
pub use transforms::{DriveTransform, ServerTransform};

/// What a Bevy game needs. Use it in place of `farcall::prelude`, whose `Server` and `Client` are not resources.
pub mod prelude {
    pub use farcall::{AnyId, ClientCx, Cx, Id, PeerEvent, PeerId, PredictCx, Remote, Reply, ServerCx};

    pub use crate::{
        Client, Connection, FarcallAppExt, FarcallPlugin, FarcallSystems, InSight, Mine, ObjectId, ObjectMap, Owner,
        Part, PeerChanged, Received, ReplyCommands, Server, ServerTransform,
    };
}
