//! Positions in this machine's tables. Each table has its own index type, so the compiler catches a mix-up.
//!
//! An index means nothing to another machine. Ids, which do travel, are in `id.rs`.

use std::{
    marker::PhantomData,
    ops::{Deref, Index, IndexMut},
};

macro_rules! index_types {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub(crate) struct $name(u32);

        impl $name {
            #[inline]
            pub(crate) fn new(index: usize) -> Self {
                Self(index as u32)
            }

            #[inline]
            pub(crate) fn get(self) -> usize {
                self.0 as usize
            }
        }

        impl TableIndex for $name {
            #[inline]
            fn position(self) -> usize {
                self.get()
            }
        }
    )*};
}

index_types! {
    /// A client's place in the server's table of peers. It is reused after the client has left.
    PeerKey,
    /// An object's place in the store. It is reused after the object has gone.
    ObjectKey,
    /// A view's place in the table of all peers' views. It is reused after the view has gone.
    ViewKey,
    /// A remote type's place in a schema.
    TypeIndex,
    /// A method's place in this build's registry.
    MethodIndex,
    /// The place of a replacement that waits for its handler to return. It is reused after that.
    ReplacementKey,
}

/// One of the index types above.
pub(crate) trait TableIndex: Copy {
    fn position(self) -> usize;
}

/// A `Vec` that only one index type can index. It derefs to a slice for iteration.
#[derive(Clone)]
pub(crate) struct Table<K, V>(Vec<V>, PhantomData<fn(K)>);

impl<K: TableIndex, V: Default> Table<K, V> {
    /// Returns the entry, after growing the table with default values if it is too short.
    #[inline]
    pub(crate) fn entry(&mut self, key: K) -> &mut V {
        grown(&mut self.0, key.position())
    }
}

impl<K, V> Table<K, V> {
    pub(crate) fn as_mut_slice(&mut self) -> &mut [V] {
        &mut self.0
    }
}

impl<K, V> Default for Table<K, V> {
    fn default() -> Self {
        Self(Vec::new(), PhantomData)
    }
}

impl<K, V> FromIterator<V> for Table<K, V> {
    fn from_iter<I: IntoIterator<Item = V>>(values: I) -> Self {
        Self(values.into_iter().collect(), PhantomData)
    }
}

impl<K, V> Deref for Table<K, V> {
    type Target = [V];

    #[inline]
    fn deref(&self) -> &[V] {
        &self.0
    }
}

impl<K: TableIndex, V> Index<K> for Table<K, V> {
    type Output = V;

    #[inline]
    fn index(&self, key: K) -> &V {
        &self.0[key.position()]
    }
}

impl<K: TableIndex, V> IndexMut<K> for Table<K, V> {
    #[inline]
    fn index_mut(&mut self, key: K) -> &mut V {
        &mut self.0[key.position()]
    }
}

/// Returns the item at `index`, after growing the list with default values if it is too short.
#[inline]
pub fn grown<T: Default>(items: &mut Vec<T>, index: usize) -> &mut T {
    if items.len() <= index {
        // The first allocation is exact, because every connection has several lists that hold a single lane.
        if items.capacity() <= index {
            items.reserve_exact((index + 1 - items.len()).max(items.len()));
        }
        items.resize_with(index + 1, T::default);
    }
    &mut items[index]
}
