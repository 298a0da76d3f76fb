//! Plays a recording back.

use std::{fmt, fs, path::Path, sync::Arc, time::Duration};

use farcall_core::{
    Client, Error, ErrorKind, Result,
    link::{ClientConfig, read_recording},
};
use farcall_transport::{replay::Playhead, system_platform};

use crate::ClientOptions;

/// A recording, and the controls of its playing. Clones control the same one.
///
/// Its [`client`](Self::client) goes through what the recorded one did, as it is polled: the same objects, calls
/// and events, at the same pace. Calls made on it fail.
///
/// ```no_run
/// let playback = farcall::Playback::open("match.farcall")?;
/// let mut client = playback.client()?;
/// playback.set_speed(2.0);
/// while !playback.is_finished() {
///     client.poll();
///     client.wait(std::time::Duration::from_millis(16));
/// }
/// client.poll();
/// # Ok::<(), farcall::Error>(())
/// ```
#[derive(Clone)]
pub struct Playback {
    playhead: Arc<Playhead>,
    is_cut_short: bool,
}

impl Playback {
    /// Reads a file that [`ClientOptions::record`] made, whole, into memory. One that a crash cut short plays up
    /// to the cut.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let failed = |kind, cause: &dyn fmt::Display| {
            Error::new(kind, format!("cannot play {}: {cause}", path.as_ref().display()))
        };
        let file = fs::read(&path).map_err(|error| failed(ErrorKind::Io, &error))?;
        let (records, is_cut_short) = read_recording(&file.into()).map_err(|error| failed(error.kind(), &error))?;
        Ok(Self { playhead: Playhead::new(records, system_platform()), is_cut_short })
    }

    /// A client that follows the playback. The clock starts at its first `poll`.
    pub fn client(&self) -> Result<Client> {
        self.client_with(ClientOptions::new())
    }

    /// The same, with options. Only the limits matter here.
    pub fn client_with(&self, options: ClientOptions) -> Result<Client> {
        Client::over(Box::new(self.playhead.link()), ClientConfig { is_replay: true, ..options.config })
    }

    /// Stops the clock, or lets it run again.
    pub fn set_paused(&self, is_paused: bool) {
        self.playhead.set_paused(is_paused);
    }

    /// Whether the clock is stopped.
    pub fn is_paused(&self) -> bool {
        self.playhead.is_paused()
    }

    /// Plays so many times as fast. A negative speed, or NaN, counts as 0.
    pub fn set_speed(&self, speed: f32) {
        self.playhead.set_speed(speed.max(0.0).into());
    }

    /// Jumps, forward or back. The next `poll` brings the objects to that moment, and the calls in between do not
    /// run. After a jump back, every object goes and appears again.
    pub fn seek(&self, position: Duration) {
        self.playhead.seek(position, false);
    }

    /// Moves forward at once, and the next `poll` runs every call in between. For stepping frame by frame while paused.
    pub fn advance(&self, time: Duration) {
        self.playhead.seek(self.position().saturating_add(time), true);
    }

    /// How far it has played.
    pub fn position(&self) -> Duration {
        self.playhead.position()
    }

    /// How long it is.
    pub fn length(&self) -> Duration {
        self.playhead.length()
    }

    /// Whether the clock has reached the end. The next `poll` runs the last of it.
    pub fn is_finished(&self) -> bool {
        self.position() == self.length()
    }

    /// Whether the file ends in the middle of a message, or is damaged from there on.
    pub fn is_cut_short(&self) -> bool {
        self.is_cut_short
    }
}

impl fmt::Debug for Playback {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Playback").field("position", &self.position()).field("length", &self.length()).finish()
    }
}
