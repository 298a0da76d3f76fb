//! What the program's remote types are, and how they compare with those of another build.

mod compat;
mod constructors;
mod descriptor;
mod forms;
mod info;
mod map;
mod merge;
mod migration;
mod registry;
mod shape;
mod trace;
mod witness;

pub use self::{
    compat::{Aliased, Comparison, pair},
    constructors::run_constructors,
    descriptor::{
        FieldDescriptor, Fielded, MethodDescriptor, Position, RegistryIndex, Remote, Singleton, SubmittedMethod,
        SubmittedType, TypeDescriptor, recoder,
    },
    info::{ArgInfo, FieldInfo, MethodInfo, SCHEMA_VERSION, Schema, TypeInfo, unknown},
    merge::merge_fields,
    migration::{Migration, migrate},
    registry::schema,
    shape::{Definitions, Member, Shape, Variant},
    trace::{Probe, Stop, Trace, tracer},
    witness::{SerdeWitness, array_witness, witness},
};
pub(crate) use self::{
    descriptor::field_index,
    forms::ValueForms,
    map::{Incompatibility, SchemaMap},
    registry::{Method, TypeEntry, registry, type_index},
};
