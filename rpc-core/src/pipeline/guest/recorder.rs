//! Keeps what a client receives, for a replay.

use std::{
    io::Write,
    sync::{Arc, Mutex},
    time::Duration,
};

use crate::{
    pipeline::inbound::{Batch, Source},
    reflection::registry::registry,
    state::events::Fault,
    surface::world::{ClientSide, World},
    vocabulary::{
        codec,
        id::PeerId,
        lock,
        reason::{CallError, Reason},
    },
    wire::{
        frame::Frame,
        greeting::{Greeting, Welcome, millis},
        notice::Notice,
        recording::{Carrier, write_header, write_record},
        varint::{Cursor, put},
    },
};

/// Where a recording goes.
pub type Tape = Arc<Mutex<dyn Write + Send>>;

pub(super) struct Recorder {
    tape: Tape,
    /// This poll's records. They go in one write, so a crash loses at most one frame's worth.
    unwritten: Vec<u8>,
    body: Vec<u8>,
}

impl Recorder {
    pub(super) fn new(tape: Tape) -> Self {
        let mut unwritten = Vec::new();
        write_header(&mut unwritten);
        Self { tape, unwritten, body: Vec::new() }
    }

    /// The table goes in, so that another build can play it. The token stays out, since recordings are passed around.
    pub(super) fn welcome(&mut self, now: Duration, welcome: &Welcome) {
        let table = welcome.table.clone().or_else(|| Some(registry().schema.without_docs()));
        self.body.clear();
        codec::encode_own(&Greeting::Welcome(Welcome { token: 0, table, ..welcome.clone() }), &mut self.body);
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
        header.into_iter().flatten().for_each(|number| put(&mut self.body, number));
        let mut frames = Cursor(&batch.frames);
        while let Ok((frame, rest)) = Frame::read(frames) {
            // Directions hold a pass.
            if !matches!(frame, Frame::Notice(notice) if matches!(Notice::read(notice), Some(Notice::Directions(_)))) {
                self.body.extend_from_slice(&frames.0[..frames.0.len() - rest.0.len()]);
            }
            frames = rest;
        }
        write_record(&mut self.unwritten, now, carrier, &self.body);
    }
}

impl World<ClientSide> {
    /// A recording that cannot be written ends there, and the game goes on.
    pub(super) fn write_recording(&mut self) {
        let Some(recorder) = self.side.recorder.as_mut().filter(|recorder| !recorder.unwritten.is_empty()) else {
            return;
        };
        let written = lock(&recorder.tape).write_all(&recorder.unwritten);
        recorder.unwritten.clear();
        if let Err(error) = written {
            self.side.recorder = None;
            let reason = Reason::Storage(format!("the recording ends here: {error}"));
            self.fault(PeerId::SERVER, Fault::Dropped(CallError::new("record", None, reason)));
        }
    }
}
