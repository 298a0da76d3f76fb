//! The rules of farcall, with no I/O. Use it through the `farcall` crate.
//!
//! The modules are layers, and each uses only those before it: types, codec, invoke, schema, wire, link, session, store,
//! interest, events, rpc, world, client, server. docs/architecture.md says what each one holds.

mod client;
mod codec;
mod events;
mod interest;
mod invoke;
mod link;
mod rpc;
mod schema;
mod server;
mod session;
mod store;
#[cfg(test)]
mod testing;
mod types;
mod wire;
mod world;

pub use client::{Client, ConnectionState};
pub use codec::Value;
pub use events::{ChangedFields, Event, Fault, GoneReason, Heard, Inbox, Lifecycle, Listener, PeerEvent};
pub use interest::{Plane, View};
pub use rpc::{Call, Reply, ReplyStream, Responder, StreamSender};
pub use schema::{ArgInfo, FieldInfo, MethodInfo, Position, Remote, Schema, Singleton, TypeInfo, merge_fields, schema};
pub use server::{Ban, Banned, JoinRequest, Seat, Server, Usage};
pub use session::Stats;
pub use store::ChildLifetime;
pub use types::{
    AnyId, CallError, Callers, Delivery, Error, ErrorKind, Escaped, Holders, Id, LeaveReason, Limit, Limits, PeerId,
    Reason, Refusal, Result, Room, RunsOn, is_blank,
};
pub use wire::Status;
pub use world::{
    Angle, AsyncHandle, Bodiless, CallEvent, Caller, ClientCx, ClientSide, Context, Cx, Ids, Interpolate, Methods,
    Objects, PredictCx, Scope, ServerCx, ServerSide, Side, Spawn, World,
};

/// What farcall's own crates are built on. It is not part of the public API, and may change in any release.
#[doc(hidden)]
pub mod internal {
    /// What a network implements, and what starts a server or a client on one.
    pub mod link {
        pub use crate::{
            client::{ClientConfig, RecordingSink},
            link::{
                Backpressure, ClientLink, CloseCause, ConnId, DATAGRAM_BYTES, DATAGRAM_TTL, LINGER, Link, LinkCloser,
                LinkContext, LinkEvent, LinkStats, Platform, ServerLink, ThreadBody, ThreadJoiner, WIRE_VERSION,
                WakeSignal, no_matchmaker, plain_invite, plain_invite_ticket,
            },
            schema::run_constructors,
            server::{BanStore, ServerConfig},
            types::{LANES, Lane, address_group, grown, lock, prefetch_whole, truncate},
            wire::{Carrier, Record, read_recording, write_goodbye},
        };
    }

    /// What `farcall-cluster` builds zones on.
    pub mod zone {
        pub use crate::{
            codec::{CodecOptions, decode, encode},
            link::WakeSignal,
            rpc::{ZoneTarget, fail_responder},
            server::{Changes, OutgoingZoneCall, PassReader, PendingLogin, Written, ZoneCall, ZoneHooks},
            store::saved::SaveNeeds,
            types::{first_id_of_start, id_from_bits, id_to_bits},
            wire::RedirectTargets,
        };

        /// Reads stored objects without a world.
        pub mod saved {
            pub use crate::store::saved::{MIGRATIONS_FIELD, VERSION, check, part, value};
        }

        /// As the target of a call to an account, it means that account's oldest object of the method's type.
        pub const THEIRS: crate::AnyId = crate::AnyId::THEIRS;
    }

    /// What the `farcall` command is built on.
    pub mod inspect {
        pub use crate::{
            client::{Inspector, JoinProgress, Observed, ObservedEvent, ObservedField, ObservedObject, ObservedPart},
            schema::{Aliased, Comparison, Definitions, Member, SCHEMA_VERSION, Shape, Variant, pair, unknown},
            types::{id_from_bits, id_to_bits},
        };
    }
}

/// What the macros' output refers to. It is not part of the public API.
#[doc(hidden)]
pub mod __private {
    pub use inventory;
    pub use serde;

    /// The arguments of a method that takes none. They encode as an empty array, whereas `()` would encode as nil.
    pub type NoArgs = [(); 0];
    /// The only value of [`NoArgs`].
    pub const NO_ARGS: NoArgs = [];

    pub use crate::{
        Bodiless, CallEvent, Callers, ClientSide, Delivery, Event, Holders, Id, Methods, Position, Reason, Remote,
        Reply, ReplyStream, RunsOn, ServerSide, Side, Singleton,
        codec::{CodecOptions, decode, decode_field, encode, encoder},
        events::{EventRecord, Topic},
        rpc::AnswerWriter,
        schema::{
            FieldDescriptor, Fielded, MethodDescriptor, Migration, Probe, RegistryIndex, SerdeWitness, Stop,
            SubmittedMethod, SubmittedType, Trace, TypeDescriptor, array_witness, migrate, recoder, tracer, witness,
        },
        server::run_isolated,
        types::singleton_id,
        world::{
            BothSides, Broadcast, CallTarget, EachFurtherMethodsBlockNeedsTheKeyExtends, MayCall, OnlyClients,
            OnlyServer, run_dynamic_handler, run_guard, run_on, run_on_either, run_predicted,
        },
    };
}
