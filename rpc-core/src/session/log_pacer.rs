//! Decides how many bytes of data that can wait, such as snapshots, one flush may add to the main log.

/// The smallest chunk. The log also counts as backed up while this many bytes wait for the link.
const MIN_CHUNK_BYTES: usize = 8 << 10;
const MAX_CHUNK_BYTES: usize = 4 << 20;

/// The chunk doubles while the link keeps up, and halves while it does not. So the log's queue stays short.
pub(crate) struct LogPacer {
    chunk_bytes: usize,
}

impl LogPacer {
    /// For bulk data, which must not fill a slow link before the pacer has measured it.
    pub(crate) const SLOW_START: Self = Self { chunk_bytes: 2 * MIN_CHUNK_BYTES };
    /// For data that should wait only once the link has proved to be slow.
    pub(crate) const FAST_START: Self = Self { chunk_bytes: MAX_CHUNK_BYTES };

    /// Returns how many bytes this flush may add. `queued_bytes` wait for the link, and `kept_bytes` for an
    /// acknowledgement. `max_backlog` is the limit `backlog_bytes`.
    pub(crate) fn next_chunk(&mut self, queued_bytes: usize, kept_bytes: usize, max_backlog: usize) -> usize {
        let wanted = if queued_bytes == 0 { self.chunk_bytes * 2 } else { self.chunk_bytes / 2 };
        self.chunk_bytes = wanted.clamp(MIN_CHUNK_BYTES, MAX_CHUNK_BYTES).min(max_backlog / 4);
        if queued_bytes < MIN_CHUNK_BYTES && kept_bytes < max_backlog / 4 { self.chunk_bytes } else { 0 }
    }
}
