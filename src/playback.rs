//! Plays a recording back.

use std::{fmt, fs, path::Path, sync::Arc, time::Duration};

use farcall_core::{
    Client, Error, ErrorKind, Result,
    internal::link::{ClientConfig, LinkContext, read_recording},
};
use farcall_transport::{replay::Playhead, system_platform};

use crate::ClientOptions;

/// A recording, with controls to pause it, change its speed and seek in it. All clones control the same playback.
///
/// As you poll its [`client`](Self::client), that client sees the same objects, calls and events as the recorded client
/// did, at the same pace. Calls that you make on that client fail.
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
    /// Reads a whole file that [`ClientOptions::record`] made into memory. If a crash cut the file short, it plays up
    /// to that point.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let failed = |kind, cause: &dyn fmt::Display| {
            Error::new(kind, format!("cannot play {}: {cause}", path.as_ref().display()))
        };
        let file = fs::read(&path).map_err(|error| failed(ErrorKind::Io, &error))?;
        let (records, is_cut_short) = read_recording(&file.into()).map_err(|error| failed(error.kind(), &error))?;
        Ok(Self { playhead: Playhead::new(records, system_platform()), is_cut_short })
    }

    /// Creates a client that plays the recording. The playback's clock starts at the client's first `poll`.
    pub fn client(&self) -> Result<Client> {
        self.client_with(ClientOptions::new())
    }

    /// Like [`client`](Self::client), with options. Only the limits in the options have an effect.
    pub fn client_with(&self, options: ClientOptions) -> Result<Client> {
        let context = LinkContext::new(self.playhead.clone());
        let link = self.playhead.link(context.wake.clone());
        Client::over(context, Box::new(link), ClientConfig { is_replay: true, ..options.config })
    }

    /// Pauses or resumes the playback.
    pub fn set_paused(&self, is_paused: bool) {
        self.playhead.set_paused(is_paused);
    }

    /// Returns whether the playback is paused.
    pub fn is_paused(&self) -> bool {
        self.playhead.is_paused()
    }

    /// Sets the speed: 1 is normal, and 2 is twice as fast. A negative speed or NaN counts as 0.
    pub fn set_speed(&self, speed: f32) {
        self.playhead.set_speed(speed.max(0.0).into());
    }

    /// Jumps forward or back to `position`. The next `poll` brings the objects to their state at that moment, without
    /// running the calls in between. After a jump back, every object is removed and then appears again.
    pub fn seek(&self, position: Duration) {
        self.playhead.seek(position, false);
    }

    /// Moves forward by `time` at once. The next `poll` runs every call in between. Use it to step frame by frame while
    /// the playback is paused.
    pub fn advance(&self, time: Duration) {
        self.playhead.seek(self.position().saturating_add(time), true);
    }

    /// Returns how much of the recording has been played.
    pub fn position(&self) -> Duration {
        self.playhead.position()
    }

    /// Returns the length of the recording.
    pub fn length(&self) -> Duration {
        self.playhead.length()
    }

    /// Returns whether the playback has reached the end. Call `poll` once more to run the last messages.
    pub fn is_finished(&self) -> bool {
        self.position() == self.length()
    }

    /// Returns whether the end of the recording is missing, because the file stops in the middle of a message or is
    /// damaged from some point on.
    pub fn is_cut_short(&self) -> bool {
        self.is_cut_short
    }
}

impl fmt::Debug for Playback {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Playback").field("position", &self.position()).field("length", &self.length()).finish()
    }
}
