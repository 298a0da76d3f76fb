//! Reuses the cells of replies that have been read. Allocating and freeing one costs as much as sending its call.

use std::{collections::VecDeque, sync::Arc};

use crate::{
    codec::CodecOptions,
    invoke::{ReplyCell, RequestKey, WakeList},
    types::AnyId,
};

const MAX_CELLS: usize = 1_024;

/// The cells of answered calls, oldest first. The game may still hold some of them.
#[derive(Default)]
pub(super) struct CellPool(VecDeque<Arc<ReplyCell>>);

impl CellPool {
    /// Keeps a cell. It must hold no memory of its own, since it may stay here for long.
    #[inline]
    pub(super) fn put(&mut self, cell: Arc<ReplyCell>) {
        if self.0.len() < MAX_CELLS {
            self.0.push_back(cell);
        }
    }

    /// Returns a cell for the request with this key. `list` hears when the game cancels it, and must always be the same.
    #[inline]
    pub(super) fn take(
        &mut self,
        method: &'static str,
        target: AnyId,
        options: CodecOptions,
        list: &Arc<WakeList<RequestKey>>,
        key: RequestKey,
    ) -> Arc<ReplyCell> {
        if let Some(mut cell) = self.0.pop_front()
            && let Some(unshared) = Arc::get_mut(&mut cell)
        {
            unshared.reuse(method, target, options, key);
            return cell;
        }
        let cell = ReplyCell::new(method, Some(target), options);
        cell.set_request(list, key);
        cell
    }
}
