//! Records what a client receives, for a replay.

use std::{
    io::{self, Write},
    sync::{Arc, Mutex},
    time::Duration,
};

use crate::{
    codec,
    schema::registry,
    session::{Batch, Source},
    types::lock,
    wire::{Carrier, Cursor, Frame, HandshakeResponse, Notice, Welcome, millis, put, write_header, write_record},
};

/// Where a recording goes.
pub type RecordingSink = Arc<Mutex<dyn Write + Send>>;

pub(super) struct Recorder {
    sink: RecordingSink,
    /// The records of the current poll. They are written together, so a crash loses at most the records of one frame.
    unwritten: Vec<u8>,
    body: Vec<u8>,
}

impl Recorder {
    pub(super) fn new(sink: RecordingSink) -> Self {
        let mut unwritten = Vec::new();
        write_header(&mut unwritten);
        Self { sink, unwritten, body: Vec::new() }
    }

    /// Records the welcome. The schema is included, so that another build can play the recording. The resume token is
    /// left out, because people share recordings.
    pub(super) fn welcome(&mut self, now: Duration, welcome: &Welcome) {
        let table = welcome.table.clone().or_else(|| Some(registry().schema.without_docs()));
        self.body.clear();
        codec::encode_own(&HandshakeResponse::Welcome(Welcome { token: 0, table, ..welcome.clone() }), &mut self.body);
        write_record(&mut self.unwritten, now, Carrier::Welcome, &self.body);
    }

    pub(super) fn batch(&mut self, now: Duration, batch: &Batch) {
        let (carrier, header) = match batch.source {
            Source::Lane(0) => (Carrier::Lane(0), [None, None]),
            Source::Lane(lane) => (Carrier::Lane(lane), [Some(batch.after), None]),
            Source::Datagram { stamp, arrived } => (Carrier::Datagram(arrived), [Some(batch.after), Some(stamp)]),
        };
        self.body.clear();
        put(&mut self.body, millis(batch.sent));
        for number in header.into_iter().flatten() {
            put(&mut self.body, number);
        }
        let mut frames = Cursor(&batch.frames);
        while let Ok((frame, rest)) = Frame::read(frames) {
            // A redirect notice is left out, because its `pass` is a secret.
            if !matches!(frame, Frame::Notice(notice) if matches!(Notice::read(notice), Some(Notice::Redirect(_)))) {
                self.body.extend_from_slice(&frames.0[..frames.0.len() - rest.0.len()]);
            }
            frames = rest;
        }
        write_record(&mut self.unwritten, now, carrier, &self.body);
    }

    /// Writes the records of this poll.
    pub(super) fn flush(&mut self) -> io::Result<()> {
        if !self.unwritten.is_empty() {
            lock(&self.sink).write_all(&self.unwritten)?;
            self.unwritten.clear();
        }
        Ok(())
    }
}
