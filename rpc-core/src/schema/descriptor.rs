//! The static descriptions of types, fields and methods that the macros generate.

use std::{
    any::{Any, TypeId},
    ptr,
    sync::atomic::{AtomicU32, Ordering},
};

use serde::{Serialize, de::DeserializeOwned};

use super::{migration::Migration, trace::Trace};
use crate::{
    codec::{self, CodecOptions},
    invoke::{Invocation, InvokeResult, RunInvocation, RunProgress},
    types::{AnyId, Callers, Delivery, Holders, MethodIndex, Reason, Result, RunsOn, TypeIndex},
};

/// A type whose objects live on the server and are copied to clients. Use `#[derive(Remote)]`; do not implement it by
/// hand.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a remote type", label = "add `#[derive(Remote)]` to it")]
pub trait Remote: Fielded {
    #[doc(hidden)]
    fn descriptor() -> &'static TypeDescriptor;
}

/// A remote type marked `#[remote(singleton)]`. At most one object of it exists, and has the constant id `ID`.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a singleton", label = "add `#[remote(singleton)]` to it")]
pub trait Singleton: Remote {}

/// A value that can be an object's `#[remote(position)]`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a position",
    label = "use `[f32; 2]` or `[f32; 3]`, or implement `farcall::Position`"
)]
pub trait Position {
    /// Returns x, y and z. A 2D position has a z of 0, and is used with `Plane::XY`.
    fn xyz(&self) -> [f32; 3];
}

impl Position for [f32; 2] {
    fn xyz(&self) -> [f32; 3] {
        [self[0], self[1], 0.0]
    }
}

impl Position for [f32; 3] {
    fn xyz(&self) -> [f32; 3] {
        *self
    }
}

/// Access to a remote type's fields by index.
pub trait Fielded: Any + Send + Sync {
    /// Appends the encoded value of a field.
    fn encode_field(&self, index: usize, out: &mut Vec<u8>, options: CodecOptions) -> Result<(), Reason>;
    /// Decodes a value, and stores it in a field.
    fn decode_field(&mut self, index: usize, bytes: &[u8], options: CodecOptions) -> Result<(), Reason>;
    /// Sets the fields in the mask to what the type's `Default` gives them.
    fn reset_fields(&mut self, mask: u64);
    /// The value of the field marked as the position.
    fn position(&self) -> Option<[f32; 3]>;
}

/// A type's or a method's place in the registry. The registry fills it in when the program first uses farcall.
pub struct RegistryIndex(AtomicU32);

impl RegistryIndex {
    /// An index that is not known yet.
    pub const fn unset() -> Self {
        Self(AtomicU32::new(u32::MAX))
    }

    pub(super) fn set(&self, index: usize) {
        self.0.store(index as u32, Ordering::Relaxed);
    }

    #[inline]
    fn get(&self) -> usize {
        self.0.load(Ordering::Relaxed) as usize
    }
}

/// The description of one `#[derive(Remote)]` type.
#[expect(missing_docs, reason = "filled in by the macro, and documented there")]
pub struct TypeDescriptor {
    pub index: RegistryIndex,
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub defined_at: &'static str,
    pub doc: &'static str,
    pub singleton: bool,
    pub durable: bool,
    pub importance: f32,
    pub has_position: bool,
    pub size: usize,
    pub fields: &'static [FieldDescriptor],
    /// The migrations of the type and of its fields, oldest first.
    pub migrations: &'static [Migration],
    pub new: fn() -> Box<dyn Fielded>,
}

impl TypeDescriptor {
    #[inline]
    pub(crate) fn type_index(&self) -> TypeIndex {
        TypeIndex::new(self.index.get())
    }

    /// Returns the name that the type had before any rename.
    pub(crate) fn first_name(&self) -> &'static str {
        self.aliases.first().unwrap_or(&self.name)
    }

    /// Returns the index of the field that has this name, or had it before a rename.
    pub(crate) fn find_field(&self, name: &str) -> Option<usize> {
        self.fields.iter().position(|field| field.name == name || field.aliases.contains(&name))
    }

    /// Returns the id that the type has as a singleton. It comes from the first name, so a rename does not change it.
    pub(crate) fn singleton_id(&self) -> AnyId {
        AnyId::of_singleton(self.first_name())
    }
}

/// Finds out which field of `object` a reference points to. Returns `None` if it is not a whole field.
pub(crate) fn field_index<T: Remote, V: 'static>(object: &T, field: &V) -> Option<usize> {
    let offset = ptr::from_ref(field).addr().wrapping_sub(ptr::from_ref(object).addr());
    T::descriptor().fields.iter().position(|field| field.offset == offset && (field.type_id)() == TypeId::of::<V>())
}

/// The description of one field that is not `skip`.
#[expect(missing_docs, reason = "filled in by the macro, and documented there")]
pub struct FieldDescriptor {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub type_name: &'static str,
    pub doc: &'static str,
    pub holders: Holders,
    pub latest: bool,
    pub precision: Option<f64>,
    pub rewind: bool,
    pub trace: Trace,
    pub offset: usize,
    pub type_id: fn() -> TypeId,
}

impl FieldDescriptor {
    /// Returns the name that the field had before any rename.
    pub(crate) fn first_name(&self) -> &'static str {
        self.aliases.first().unwrap_or(&self.name)
    }
}

/// The description of one `#[rpc]` method. The fields that every call reads come first, within one cache line.
#[expect(missing_docs, reason = "filled in by the macro, and documented there")]
#[repr(C, align(64))]
pub struct MethodDescriptor {
    pub index: RegistryIndex,
    pub rate: Option<f32>,
    pub to: RunsOn,
    pub from: Callers,
    pub delivery: Delivery,
    pub allow_non_finite: bool,
    pub mutates: bool,
    pub predict: bool,
    pub streams: bool,
    pub priority: Option<i8>,
    pub allow_if: Option<fn(Invocation<'_>) -> bool>,
    pub invoke: Invoke,
    pub returns: Option<&'static str>,
    pub event: Option<&'static str>,
    pub type_descriptor: fn() -> &'static TypeDescriptor,
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub doc: &'static str,
    /// The name of each argument, the name of its type, and the function that traces that type.
    pub args: &'static [(&'static str, &'static str, Trace)],
    pub trace_returns: Option<Trace>,
    pub channel: Option<&'static str>,
    pub pace: Option<f32>,
    pub recode: Recode,
    /// Only an isolated method has one: see `server/isolated_runs.rs`.
    pub invoke_run: Option<fn(RunInvocation<'_>) -> RunProgress>,
}

impl MethodDescriptor {
    #[inline]
    pub(crate) fn method_index(&self) -> MethodIndex {
        MethodIndex::new(self.index.get())
    }
}

/// Decodes the arguments and runs a method.
pub(crate) type Invoke = fn(Invocation<'_>) -> InvokeResult;
/// Checks that arguments fit a method, and appends them in their exact form.
pub(crate) type Recode = fn(&[u8], &mut Vec<u8>, CodecOptions) -> Result<(), Reason>;

/// Returns the `recode` function of a method whose arguments are the tuple `A`. The closure is there only to name `A`.
pub const fn recoder<A: Serialize + DeserializeOwned>(_: fn(A)) -> Recode {
    |bytes, out, options| codec::encode(&codec::decode::<A>(bytes, options.rounding_floats())?, out, options)
}

/// A type's entry in the `inventory` crate's list.
pub struct SubmittedType(pub &'static TypeDescriptor);
/// A method's entry in the `inventory` crate's list.
pub struct SubmittedMethod(pub &'static MethodDescriptor);
