#![doc = include_str!("../README.md")]

mod address;
mod ban_file;
mod client_options;
#[cfg(feature = "lan")]
pub mod lan;
mod playback;
mod server_options;
pub mod sim;

pub use address::Address;
pub use client_options::{ClientOptions, connect, status};
pub use farcall_core::{
    Angle, AnyId, ArgInfo, AsyncHandle, Ban, Banned, Bodiless, Call, CallError, CallEvent, Caller, Callers,
    ChangedFields, ChildLifetime, Client, ClientCx, ClientSide, ConnectionState, Context, Cx, Delivery, Error,
    ErrorKind, Escaped, Event, Fault, FieldInfo, GoneReason, Heard, Holders, Id, Ids, Inbox, Interpolate, JoinRequest,
    LeaveReason, Lifecycle, Limit, Limits, Listener, MethodInfo, Methods, Objects, PeerEvent, PeerId, Plane, Position,
    PredictCx, Reason, Refusal, Remote, Reply, ReplyStream, Responder, Result, Room, RunsOn, Schema, Scope, Seat,
    Server, ServerCx, ServerSide, Side, Singleton, Spawn, Stats, Status, StreamSender, TypeInfo, Usage, Value, View,
    World, is_blank, merge_fields, schema,
};
pub use farcall_derive::{Remote, methods};
pub use farcall_transport::{BadNetwork, Conditions};
pub use playback::Playback;
pub use server_options::{ServerOptions, bind};

#[doc(hidden)]
pub use farcall_core::__private;

/// The names that nearly every game needs: `use farcall::prelude::*;`.
pub mod prelude {
    pub use crate::{
        AnyId, Client, ClientCx, Cx, Fault, Heard, Id, Lifecycle, PeerEvent, PeerId, PredictCx, Remote, Reply, Server,
        ServerCx,
    };
}
