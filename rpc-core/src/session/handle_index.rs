//! Finds the queued calls to one part, so that removing many parts does not scan the queue for each of them.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::types::Handle;

/// The index is built only when it is first needed, since most frames remove no part with calls under way.
pub(super) struct HandleIndex<T>(Option<FxHashMap<Handle, SmallVec<[T; 2]>>>);

impl<T> HandleIndex<T> {
    pub(super) const UNBUILT: Self = Self(None);

    /// Notes a call that has been added to the queue.
    #[inline]
    pub(super) fn add(&mut self, handle: Handle, call: T) {
        if let Some(index) = &mut self.0 {
            index.entry(handle).or_default().push(call);
        }
    }

    /// Removes and returns the calls to one part. `queue` lists all calls, in case the index is not built yet.
    pub(super) fn take(&mut self, handle: Handle, queue: impl Iterator<Item = (Handle, T)>) -> SmallVec<[T; 2]> {
        if self.0.is_none() {
            self.0 = Some(FxHashMap::default());
            for (handle, call) in queue {
                self.add(handle, call);
            }
        }
        self.0.as_mut().and_then(|index| index.remove(&handle)).unwrap_or_default()
    }
}
