//! Gives a short compile error, at the right token, when a field or an argument does not implement serde's traits.
//!
//! Generated code passes every use of such a type through [`witness`], and the compiler merges the equal errors into
//! one. The type that a witness returns always implements serde's traits, even if the original type does not. So
//! serde's own long errors do not follow.

use std::marker::PhantomData;

use serde::{Serialize, de::DeserializeOwned};

/// A value that can cross the network.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot cross the network",
    label = "it needs `#[derive(serde::Serialize, serde::Deserialize)]`",
    note = "a field that each machine keeps to itself can be `#[remote(skip)]`, and one of a foreign type `#[remote(with = path)]`"
)]
pub trait NetSerde: Serialize + DeserializeOwned + 'static {}

#[diagnostic::do_not_recommend]
impl<T: Serialize + DeserializeOwned + 'static> NetSerde for T {}

/// The same for a type that is written with an array which may be too long. Only its error differs.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot cross the network",
    label = "serde takes an array of at most 32 items that have serde; use a `Vec`, or an array of arrays",
    note = "a field can also name a module that encodes it, with `#[remote(with = path)]`"
)]
pub trait NetArray: Serialize + DeserializeOwned + 'static {}

#[diagnostic::do_not_recommend]
impl<T: Serialize + DeserializeOwned + 'static> NetArray for T {}

/// Converts between `T` and the same type under another name.
pub trait SerdeWitness<T> {
    /// This is `T` itself, but the compiler knows only that it implements `NetSerde`.
    type Same: NetSerde;
    /// Converts a reference, in order to encode it.
    fn by_ref(self, value: &T) -> &Self::Same;
    /// Converts a return value, in order to send it as the answer.
    fn by_value(self, value: T) -> Self::Same;
    /// Converts a decoded value back to `T`.
    fn restore(self, value: Self::Same) -> T;
}

impl<T: NetSerde> SerdeWitness<T> for PhantomData<T> {
    type Same = T;

    #[inline]
    fn by_ref(self, value: &T) -> &T {
        value
    }

    #[inline]
    fn by_value(self, value: T) -> T {
        value
    }

    #[inline]
    fn restore(self, value: T) -> T {
        value
    }
}

/// Returns a witness that `T` implements serde's traits.
#[inline]
pub fn witness<T: NetSerde>() -> impl SerdeWitness<T> {
    PhantomData
}

/// Works like [`witness`], with an error that speaks of arrays.
#[inline]
pub fn array_witness<T: NetArray>() -> impl SerdeWitness<T> {
    PhantomData
}
