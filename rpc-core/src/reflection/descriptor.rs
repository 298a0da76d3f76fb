//! What the macros submit.

use std::{
    any::{Any, TypeId},
    sync::atomic::{AtomicU32, Ordering},
    time::Duration,
};

use serde::{Serialize, de::DeserializeOwned};

use crate::vocabulary::{
    codec::{self, Rules},
    id::{AnyId, PeerId},
    reason::Reason,
    route::{Callers, Delivery, Holders, RunsOn},
};

/// A type whose objects live on the server and are copied to clients. Derive it; do not write it.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a remote type", label = "add `#[derive(Remote)]` to it")]
pub trait Remote: Fielded {
    #[doc(hidden)]
    fn descriptor() -> &'static TypeDescriptor;
}

/// A remote type marked `#[remote(singleton)]`: at most one exists, under the constant id `ID`.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a singleton", label = "add `#[remote(singleton)]` to it")]
pub trait Singleton: Remote {}

/// A value that can be an object's `#[remote(position)]`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a position",
    label = "use `[f32; 2]` or `[f32; 3]`, or implement `farcall::Position`"
)]
pub trait Position {
    /// Its x, y and z. A flat position has a z of 0, and is used with `Plane::XY`.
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

/// A remote type's fields, by index.
pub trait Fielded: Any + Send + Sync {
    /// Appends the value of a field.
    fn encode_field(&self, index: usize, out: &mut Vec<u8>, rules: Rules) -> Result<(), Reason>;
    /// Sets a field.
    fn decode_field(&mut self, index: usize, bytes: &[u8], rules: Rules) -> Result<(), Reason>;
    /// Sets the fields in the mask to what the type's `Default` gives them.
    fn reset_fields(&mut self, mask: u64);
    /// The value of the field marked as the position.
    fn position(&self) -> Option<[f32; 3]>;
}

/// An item's place in the registry, which fills it in.
pub struct Index(AtomicU32);

impl Index {
    /// Not yet known.
    pub const fn unset() -> Self {
        Self(AtomicU32::new(u32::MAX))
    }

    pub(super) fn set(&self, index: usize) {
        self.0.store(index as u32, Ordering::Relaxed);
    }

    #[inline]
    pub(crate) fn get(&self) -> usize {
        self.0.load(Ordering::Relaxed) as usize
    }
}

/// One `#[derive(Remote)]`.
#[expect(missing_docs, reason = "filled in by the macro, and documented there")]
pub struct TypeDescriptor {
    pub index: Index,
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub defined_at: &'static str,
    pub doc: &'static str,
    pub singleton: bool,
    pub durable: bool,
    pub importance: f32,
    pub size: usize,
    pub fields: &'static [FieldDescriptor],
    pub new: fn() -> Box<dyn Fielded>,
}

impl TypeDescriptor {
    /// The name that it had before any rename.
    pub(crate) fn first_name(&self) -> &'static str {
        self.aliases.first().unwrap_or(&self.name)
    }

    /// A rename keeps it.
    pub(crate) fn singleton_id(&self) -> AnyId {
        AnyId::of_singleton(self.first_name())
    }
}

/// One field that is not `skip`.
#[expect(missing_docs, reason = "filled in by the macro, and documented there")]
pub struct FieldDescriptor {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub type_name: &'static str,
    pub doc: &'static str,
    pub holders: Holders,
    pub latest: bool,
    pub offset: usize,
    pub type_id: fn() -> TypeId,
}

/// One `#[rpc]` method. What every call reads comes first, within one cache line.
#[expect(missing_docs, reason = "filled in by the macro, and documented there")]
#[repr(C, align(64))]
pub struct MethodDescriptor {
    pub index: Index,
    pub rate: Option<f32>,
    pub to: RunsOn,
    pub from: Callers,
    pub delivery: Delivery,
    pub allow_non_finite: bool,
    pub mutates: bool,
    pub priority: Option<i8>,
    pub allow_if: Option<fn(Invocation<'_>) -> bool>,
    pub invoke: Invoke,
    pub returns: Option<&'static str>,
    pub event: Option<&'static str>,
    pub of: fn() -> &'static TypeDescriptor,
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub doc: &'static str,
    /// Each name and type.
    pub args: &'static [(&'static str, &'static str)],
    pub channel: Option<&'static str>,
    pub recode: Recode,
}

/// How a method's run ended. The reason is boxed, so that a success comes back in a register.
pub(crate) type Ran = Result<(), Box<Reason>>;
/// Decodes the arguments and runs a method.
pub(crate) type Invoke = fn(Invocation<'_>) -> Ran;
/// Checks that arguments fit a method, and appends them in their exact form.
pub(crate) type Recode = fn(&[u8], &mut Vec<u8>, Rules) -> Result<(), Reason>;

/// The `recode` of a method whose arguments are the tuple `A`, which the closure only serves to name.
pub const fn recoder<A: Serialize + DeserializeOwned>(_: fn(A)) -> Recode {
    |bytes, out, rules| codec::encode(&codec::decode::<A>(bytes, rules.rounding_floats())?, out, rules)
}

/// A type, as inventory holds it.
pub struct SubmittedType(pub &'static TypeDescriptor);
/// A method, as inventory holds it.
pub struct SubmittedMethod(pub &'static MethodDescriptor);

/// What a frame loop has lent to one `poll`.
pub(crate) type Lent<'a> = Option<&'a mut dyn Any>;

/// Who called what, and when.
#[derive(Clone, Copy)]
pub(crate) struct Occasion {
    pub(crate) target: AnyId,
    pub(crate) caller: PeerId,
    pub(crate) sent: Duration,
}

/// All that one run of a method needs. The types of later rows are erased.
pub struct Invocation<'a> {
    pub(crate) object: &'a mut dyn Any,
    pub(crate) world: &'a mut dyn Any,
    pub(crate) lent: Lent<'a>,
    pub(crate) occasion: &'a Occasion,
    pub(crate) args: &'a [u8],
    pub(crate) rules: Rules,
    pub(crate) answer: &'a mut dyn Any,
}
