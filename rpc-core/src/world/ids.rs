//! The lists of ids that `get_many_mut` takes.

use std::any::Any;

use crate::{
    schema::{Remote, type_index},
    store::Store,
    types::Id,
};

/// An array of ids of one type, or a tuple of two to six ids of any types. It is sealed.
pub trait Ids {
    /// An array or a tuple of `&mut` references, one for each id.
    type Parts<'a>;
    #[doc(hidden)]
    fn borrow(self, store: Lender<'_>) -> Option<Self::Parts<'_>>;
}

/// No other crate can name this type, which seals [`Ids`].
pub struct Lender<'a>(pub(super) &'a mut Store);

impl<T: Remote, const N: usize> Ids for [Id<T>; N] {
    type Parts<'a> = [&'a mut T; N];

    fn borrow(self, Lender(store): Lender<'_>) -> Option<Self::Parts<'_>> {
        store.get_many_mut(self.map(|id| (id.any(), type_index::<T>()))).map(|parts| parts.map(downcast))
    }
}

fn downcast<T: Remote>(part: &mut dyn Any) -> &mut T {
    part.downcast_mut().expect("a part is found by its type")
}

macro_rules! tuples {
    ($(($($part:ident: $kind:ident),*))*) => {$(
        impl<$($kind: Remote),*> Ids for ($(Id<$kind>,)*) {
            type Parts<'a> = ($(&'a mut $kind,)*);

            fn borrow(self, Lender(store): Lender<'_>) -> Option<Self::Parts<'_>> {
                let ($($part,)*) = self;
                let [$($part),*] = store.get_many_mut([$(($part.any(), type_index::<$kind>())),*])?;
                Some(($(downcast($part),)*))
            }
        }
    )*};
}

tuples! {
    (a: A, b: B)
    (a: A, b: B, c: C)
    (a: A, b: B, c: C, d: D)
    (a: A, b: B, c: C, d: D, e: E)
    (a: A, b: B, c: C, d: D, e: E, f: F)
}
