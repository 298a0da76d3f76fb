//! Lets generated code report a type without serde at its token, and briefly.
//!
//! Every use of a field's or an argument's type goes through [`proof`]. The compiler merges those equal
//! errors, and what a proof gives has serde whether or not its type does, so that serde's long errors do not follow.

use std::marker::PhantomData;

use serde::{Serialize, de::DeserializeOwned};

/// A value that can cross the network.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot cross the network",
    label = "it needs `#[derive(serde::Serialize, serde::Deserialize)]`",
    note = "a field that each machine keeps to itself can be `#[remote(skip)]` instead"
)]
pub trait Portable: Serialize + DeserializeOwned + 'static {}

#[diagnostic::do_not_recommend]
impl<T: Serialize + DeserializeOwned + 'static> Portable for T {}

/// Converts between `T` and the same type under another name.
pub trait Proof<T> {
    /// `T`.
    type Same: Portable;
    /// For encoding.
    fn lend(self, value: &T) -> &Self::Same;
    /// For answering.
    fn give(self, value: T) -> Self::Same;
    /// For decoding.
    fn take(self, value: Self::Same) -> T;
}

impl<T: Portable> Proof<T> for PhantomData<T> {
    type Same = T;

    #[inline]
    fn lend(self, value: &T) -> &T {
        value
    }

    #[inline]
    fn give(self, value: T) -> T {
        value
    }

    #[inline]
    fn take(self, value: T) -> T {
        value
    }
}

/// The proof that `T` has serde.
#[inline]
pub fn proof<T: Portable>() -> impl Proof<T> {
    PhantomData
}
