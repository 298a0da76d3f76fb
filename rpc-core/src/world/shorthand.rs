//! Lets a handler write `cx.at(cx.id())`.
//!
//! A method that is reached through `DerefMut` borrows the context before its arguments are evaluated, so that line
//! would not compile. This file therefore repeats some of the world's methods on the context itself.

use serde::{Serialize, de::DeserializeOwned};

use super::{
    call_traits::{CallEvent, MayCall, Methods},
    context::{Context, Scope},
    ids::Ids,
    side::Side,
};
use crate::{rpc::Reply, schema::Remote, types::Id};

macro_rules! forward {
    ($(fn $name:ident$([$($generics:tt)*])?($($arg:ident: $kind:ty),*) -> $returns:ty $(where [$($bounds:tt)*])?;)*) => {$(
        #[doc(hidden)]
        #[inline]
        pub fn $name$(<$($generics)*>)?(&mut self, $($arg: $kind),*) -> $returns $(where $($bounds)*)? {
            self.scope.world.$name($($arg),*)
        }
    )*};
}

pub(crate) use forward;

impl<S: Side, T> Context<'_, S, T> {
    forward! {
        fn at[P: Methods](id: Id<P>) -> P::Proxy<'_, S>;
        fn emit[E: CallEvent](id: Id<E::Object>, event: E) -> E::Output where [S: MayCall<E::Callers>];
        fn run_when[F, R](future: F, then: impl FnOnce(&mut Scope<'_, S>, F::Output) -> R + Send + 'static) -> Reply<R>
            where [F: Future<Output: Send> + Send + 'static, R: Serialize + DeserializeOwned];
    }
}

impl<S: Side, T> Context<'_, S, T> {
    #[doc(hidden)]
    #[inline]
    pub fn get_mut<P: Remote>(&mut self, id: Id<P>) -> Option<&mut P> {
        self.scope.world.get_mut(id)
    }

    #[doc(hidden)]
    pub fn get_many_mut<I: Ids>(&mut self, ids: I) -> Option<I::Parts<'_>> {
        self.scope.world.get_many_mut(ids)
    }
}
