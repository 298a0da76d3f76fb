//! The rules of farcall, with no I/O. Use it through the `farcall` crate.
//!
//! Each module uses only those before it: vocabulary, reflection, wire, state, surface, pipeline, wiring.

mod pipeline;
mod reflection;
mod state;
mod surface;
mod vocabulary;
mod wire;
mod wiring;

pub use pipeline::{
    guest::connection::ConnectionState,
    host::{approval::JoinRequest, moderation::Seat},
    session::Stats,
};
pub use reflection::{
    descriptor::{Position, Remote, Singleton},
    registry::schema,
    schema::{ArgInfo, FieldInfo, MethodInfo, Schema, TypeInfo},
};
pub use state::{
    bans::{Ban, Banned},
    events::{ChangedFields, Event, Fault, GoneReason, Heard, Lifecycle, PeerEvent},
    grid::{Plane, View},
    interpolate::{Angle, Interpolate},
    listeners::{Inbox, Listener},
    reply::{Reply, Responder},
};
pub use surface::{
    calling::{Bodiless, CallEvent, Caller, Methods},
    context::{ClientCx, Context, Cx, Scope, ServerCx},
    objects::Objects,
    spawn::Spawn,
    world::{ClientSide, ServerSide, Side, World},
};
pub use vocabulary::{
    codec::Value,
    error::{Error, ErrorKind, Result},
    id::{AnyId, Id, PeerId, Room},
    limits::{Limit, Limits},
    reason::{CallError, LeaveReason, Reason, Refusal},
    route::{Callers, Delivery, Holders, RunsOn},
    text::Escaped,
};
pub use wire::{call::Call, greeting::Status};
pub use wiring::{
    client::Client,
    server::{Server, Usage},
};

/// What a network implements, and what starts a world on one. It is not part of the public API.
#[doc(hidden)]
pub mod link {
    pub use crate::{
        pipeline::{
            guest::{ClientConfig, recorder::Tape},
            host::config::ServerConfig,
        },
        state::bans::BanStore,
        vocabulary::lock,
        wire::{
            link::{
                Bell, CloseCause, ConnId, DATAGRAM_BYTES, DATAGRAM_SHELF_LIFE, LANES, LINGER, Lane, Link, LinkEvent,
                LinkStats, Platform, Pressure, WIRE_VERSION,
            },
            local::LocalLink,
            recording::{Carrier, Record, read_recording},
        },
    };
}

/// What `farcall-cluster` builds zones on. It is not part of the public API.
#[doc(hidden)]
pub mod zone {
    pub use crate::{
        pipeline::host::{
            abroad::{Export, ForeignCall},
            backstage::Backstage,
            gate::{Applicant, PassReader},
            journal::{Changes, Written},
        },
        state::{jobs::Abroad, reply::fail_responder},
        vocabulary::id::{id_from_bits, id_to_bits},
        wire::notice::Directions,
    };

    /// In a call to an account: its first object of the method's type.
    pub const THEIRS: crate::AnyId = crate::AnyId::THEIRS;
}

/// What the `farcall` command is built on. It is not part of the public API.
#[doc(hidden)]
pub mod tools {
    pub use crate::{
        pipeline::guest::{
            inspector::Inspector,
            observer::{Seen, SeenField, SeenObject, SeenPart, Sighting},
        },
        reflection::{
            compare::{Aliased, Comparison, pair},
            schema::{SCHEMA_VERSION, unknown},
        },
        vocabulary::id::{id_from_bits, id_to_bits},
    };
}

/// What the macros' output names. It is not part of the public API.
#[doc(hidden)]
pub mod __private {
    pub use inventory;

    /// The arguments of a method that takes none: an empty array, where `()` would be nil.
    pub type NoArgs = [(); 0];
    /// Their value.
    pub const NO_ARGS: NoArgs = [];

    pub use crate::{
        Bodiless, CallEvent, Callers, ClientSide, Delivery, Event, Holders, Id, Methods, Position, Reason, Remote,
        Reply, RunsOn, ServerSide, Side, Singleton,
        reflection::descriptor::{
            FieldDescriptor, Fielded, Index, MethodDescriptor, SubmittedMethod, SubmittedType, TypeDescriptor, recoder,
        },
        reflection::portable::{Proof, proof},
        state::{
            events::{News, Topic},
            reply::Answering,
        },
        surface::{
            calling::{Aimed, BothSides, MayCall, OnlyClients, OnlyServer},
            glue::{run_guard, run_on, run_on_either, run_supplied},
        },
        vocabulary::{
            codec::{Rules, decode, encode, encoder},
            id::singleton_id,
        },
    };
}
