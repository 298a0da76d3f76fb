//! Plays a recording as fast as it can be read.

use std::{fs, path::Path, time::Duration};

use farcall::{Client, ClientOptions, ConnectionState, PeerEvent, Playback};
use farcall_core::internal::link::read_recording;

use crate::{
    failure::{Failure, Outcome},
    output::Output,
    world::World,
};

pub(crate) struct Recording {
    playback: Playback,
    client: Client,
    joins: farcall::Inbox<PeerEvent>,
    /// The time of each record. Playback advances from one to the next. Longer steps would reorder records and lose
    /// datagrams, and short fixed steps would be slow.
    record_times: std::vec::IntoIter<Duration>,
}

impl Recording {
    pub(crate) fn open(path: &Path) -> Outcome<Self> {
        let playback = Playback::open(path).map_err(Failure::file)?;
        let (records, _) = read_recording(&fs::read(path)?.into()).map_err(Failure::file)?;
        let record_times: Vec<_> = records.iter().map(|record| record.taken - records[0].taken).collect();
        playback.set_paused(true);
        let mut client = playback.client_with(ClientOptions::new().observe())?;
        let joins = client.inbox();
        Ok(Self { playback, client, joins, record_times: record_times.into_iter() })
    }

    /// Plays the next record, and returns whether it began a new world. Returns `None` at the end of the recording.
    pub(crate) fn step(&mut self) -> Option<bool> {
        let time = self.record_times.next().filter(|_| self.damage().is_none())?;
        self.playback.advance(time.saturating_sub(self.playback.position()));
        self.client.poll();
        Some(self.joins.drain().filter(|heard| matches!(heard.event, PeerEvent::Joined { .. })).count() > 0)
    }

    fn damage(&self) -> Option<Failure> {
        let ConnectionState::Closed(reason) = self.client.connection() else { return None };
        let seconds = self.position().as_secs_f64();
        Some(Failure::file(format_args!("the recording is damaged after {seconds:.3} s: {reason}")))
    }

    pub(crate) fn world(&mut self) -> Outcome<World<'_>> {
        let damage = self.damage();
        World::new(&mut self.client).map_err(|_| damage.unwrap_or_else(|| Failure::file("the recording has no table")))
    }

    pub(crate) fn position(&self) -> Duration {
        self.playback.position()
    }

    /// Prints a note if the recording is cut short, and fails if it is damaged.
    pub(crate) fn finish(&self, output: Output) -> Outcome {
        if self.playback.is_cut_short() {
            let seconds = self.playback.length().as_secs_f64();
            output.note(format_args!("the recording is cut short; it plays up to the cut, after {seconds:.3} s"));
        }
        self.damage().map_or(Ok(()), Err)
    }
}
