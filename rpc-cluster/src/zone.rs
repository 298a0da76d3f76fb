//! A zone: a server, and the order in which its work is done around each `poll`.

use std::{
    fmt,
    net::SocketAddr,
    ops::{Deref, DerefMut},
    sync::Mutex,
    thread,
    time::{Duration, Instant},
};

use farcall::{AnyId, Error, ErrorKind, LeaveReason, PeerId, Reason, Result, Server};
use farcall_core::zone::Backstage;

use crate::{
    World,
    crossings::{self, Crossings},
    desk::desk,
    ledger::Stored,
    letter::{Envelope, HandOffError, Letter},
    logins::Logins,
    post::Post,
    saving::Saving,
    scribe::{News, Scribe, Task},
};

/// How long closing waits for the ledger.
const CLOSING_TIME: Duration = Duration::from_secs(10);
const FENCED: &str = "another process has taken this zone over, or the ledger has lost a commit; stop this one";

/// A server that is one part of a larger world. It derefs to its `World`, and [`InZone`](crate::InZone) adds to that.
///
/// Each frame, call [`poll`](Self::poll), then the game's own code, then [`flush`](Self::flush). A durable object
/// that a player owns is its account's, and comes and goes with the player; any other is the zone's.
/// Dropping it is [`close`](Self::close), unless the thread is panicking: then nothing more is saved.
pub struct Zone {
    server: Server,
    /// The lock is never taken; it only makes a zone `Sync`.
    staff: Mutex<Staff>,
    /// When there is next something to do even if nothing arrives.
    next_duty: Option<Instant>,
    is_new: bool,
}

struct Staff {
    scribe: Scribe,
    post: Post,
    saving: Saving,
    logins: Logins,
    crossings: Crossings,
    is_ledger_away: bool,
    /// What `start` could not read. It is reported in the first `poll`, when the game can listen.
    unreadable: Vec<(AnyId, String)>,
    stopped: Option<(ErrorKind, String)>,
}

impl Zone {
    pub(crate) fn new(
        mut server: Server,
        scribe: Scribe,
        post: Post,
        saving: Saving,
        mut logins: Logins,
        is_new: bool,
    ) -> Self {
        logins.update_doors(&mut server);
        let crossings = Crossings::default();
        let staff =
            Staff { scribe, post, saving, logins, crossings, is_ledger_away: false, unreadable: vec![], stopped: None };
        Self { server, staff: staff.into(), next_duty: None, is_new }
    }

    fn parts(&mut self) -> (&mut Server, &mut Staff) {
        (&mut self.server, self.staff.get_mut().unwrap_or_else(std::sync::PoisonError::into_inner))
    }

    pub(crate) fn load(mut self, objects: Stored) -> Result<Self> {
        let (server, staff) = self.parts();
        for (id, bytes) in objects {
            match Backstage(server).restore(id, &bytes, PeerId::SERVER) {
                Ok(()) => {}
                // The game would spawn another under the same id, which would overwrite it.
                Err(why) if id.is_singleton() => return Err(Error::new(ErrorKind::Invalid, why)),
                Err(why) => staff.unreadable.push((id, why)),
            }
        }
        Ok(self)
    }

    /// Whether nothing had ever been saved for this zone when it started. Spawn its first durable objects only then.
    pub fn is_new(&self) -> bool {
        self.is_new
    }

    /// Runs everything that has arrived, from players and from other zones, and takes a commit if one is due.
    ///
    /// It fails, from then on, if another process has taken the zone over or an object cannot be saved. The players
    /// have then been sent to look for the zone, and this process should end.
    pub fn poll(&mut self) -> Result<()> {
        self.poll_by(Server::poll)
    }

    /// The same, lending the game's own data to handlers and listeners as `state::<R>()`.
    pub fn poll_with<R: 'static>(&mut self, state: &mut R) -> Result<()> {
        self.poll_by(|server| server.poll_with(state))
    }

    fn poll_by(&mut self, poll: impl FnOnce(&mut Server)) -> Result<()> {
        let (server, staff) = self.parts();
        staff.take_news(server);
        if staff.stopped.is_none() {
            staff.take_mail(server);
            poll(server);
            staff.follow_up(server);
        }
        if let Some((kind, why)) = staff.stopped.clone() {
            staff.saving.give_up(server);
            server.peers().for_each(|peer| Backstage(server).dismiss(peer, LeaveReason::ServerClosed));
            server.flush();
            return Err(Error::new(kind, why));
        }
        self.next_duty = staff.saving.next_due().into_iter().chain(staff.crossings.next_deadline()).min();
        Ok(())
    }

    /// Sends everything that was called or changed, to players and to other zones. It does not block.
    pub fn flush(&mut self) {
        let (server, staff) = self.parts();
        if staff.stopped.is_none() {
            staff.post.send_calls(server, &staff.scribe);
            server.flush();
        }
    }

    /// Sleeps until there is something to `poll` or `flush`, or `timeout` has passed.
    pub fn wait(&self, timeout: Duration) {
        let idle = self.next_duty.map_or(timeout, |duty| duty.saturating_duration_since(Instant::now()));
        self.server.wait(idle.min(timeout));
    }

    /// The text that a player joins with. Any zone's leads to the one that holds the player's account.
    pub fn invite(&self) -> String {
        self.server.invite()
    }

    /// The address that it listens on.
    pub fn local_addr(&self) -> SocketAddr {
        self.server.local_addr()
    }

    /// Saves everything, lets a standby take over at once, and stops. It waits up to 10 s for the ledger.
    /// Its players look for the zone until it is back.
    pub fn close(mut self) -> Result<()> {
        let (server, staff) = self.parts();
        staff.close(server)
    }
}

impl Staff {
    fn stop(&mut self, kind: ErrorKind, why: String) {
        self.stopped.get_or_insert((kind, why));
    }

    fn take_news(&mut self, world: &mut World) {
        for (id, why) in self.unreadable.drain(..) {
            Backstage(world).fault("load".into(), Some(id), Reason::Storage(why));
        }
        while let Some(news) = self.scribe.next() {
            match news {
                News::Committed => self.saving.finish(),
                News::LoggedIn { login, account, found } => self.logins.conclude(world, login, account, found),
                News::Located(to, zone) => self.post.located(world, &to, zone.as_deref()),
                News::Directory(directory) => {
                    desk(world).directory = directory;
                    self.logins.update_doors(world);
                }
                News::Trouble(why) => {
                    self.is_ledger_away = why.is_some();
                    why.into_iter().for_each(|why| Backstage(world).fault("ledger".into(), None, Reason::Storage(why)));
                }
                News::Fenced => self.stop(ErrorKind::Fenced, FENCED.into()),
                News::Resigned => {}
            }
        }
    }

    fn take_mail(&mut self, world: &mut World) {
        for Envelope { from, letter } in self.post.collect() {
            match letter {
                Letter::Call { request, account, call } => self.post.take_call(world, from, request, account, &call),
                Letter::Answer { request, outcome } => Backstage(world).answer(request, outcome),
                Letter::Reserve { crossing, name } => {
                    let outcome = crossings::reserve(world, name.as_deref());
                    let _ = self.post.sender.send(&from, &Letter::Reserved { crossing, outcome });
                }
                Letter::Reserved { crossing, outcome } => {
                    let seat = if self.is_ledger_away { Err(HandOffError::NotSaving) } else { outcome };
                    self.crossings.conclude(world, crossing, seat, &self.logins, &mut self.saving);
                }
            }
        }
    }

    /// No handler is running here, and no call is queued.
    fn follow_up(&mut self, world: &mut World) {
        self.logins.note_leavers(world, &mut self.saving);
        if let Err(why) = self.saving.commit_if_due(world, &self.scribe) {
            return self.stop(ErrorKind::Invalid, format!("the zone stops at its last commit, because {why}"));
        }
        self.logins.advance(world, &self.saving, &self.scribe);
        self.crossings.advance(world, &mut self.post, &self.scribe);
        self.post.send_calls(world, &self.scribe);
        self.scribe.set_players(desk(world).players.len());
        // The server's `poll` has silenced the bell, perhaps over something that came just before.
        if self.scribe.has_news() || self.post.has_mail() {
            desk(world).bell.ring();
        }
    }

    fn close(&mut self, world: &mut World) -> Result<()> {
        if let Some((kind, why)) = self.stopped.replace((ErrorKind::Disconnected, "the zone has closed".into())) {
            return Err(Error::new(kind, why));
        }
        let deadline = Instant::now() + CLOSING_TIME;
        self.post.send_calls(world, &self.scribe);
        let saved = self.await_commit(deadline).and_then(|()| {
            self.saving.commit(world, &self.scribe).map_err(|why| Error::new(ErrorKind::Invalid, why))?;
            self.await_commit(deadline)
        });
        self.saving.give_up(world);
        if saved.is_ok() {
            self.scribe.ask(Task::Resign);
            while self.scribe.next_before(deadline).is_some_and(|news| !matches!(news, News::Resigned)) {}
        }
        saved
    }

    fn await_commit(&mut self, deadline: Instant) -> Result<()> {
        while self.saving.is_under_way() {
            match self.scribe.next_before(deadline) {
                Some(News::Committed) => self.saving.finish(),
                Some(News::Fenced) => return Err(Error::new(ErrorKind::Fenced, FENCED)),
                Some(_) => {}
                None => return Err(Error::new(ErrorKind::Cluster, "the ledger did not take the last commit in time")),
            }
        }
        Ok(())
    }
}

impl Deref for Zone {
    type Target = World;

    fn deref(&self) -> &World {
        &self.server
    }
}

impl DerefMut for Zone {
    fn deref_mut(&mut self) -> &mut World {
        &mut self.server
    }
}

impl Drop for Zone {
    fn drop(&mut self) {
        let (server, staff) = self.parts();
        // A panic in the frame loop may have come in the middle of a trade.
        if staff.stopped.is_none()
            && !thread::panicking()
            && let Err(error) = staff.close(server)
        {
            tracing::error!("the zone closed without its last commit: {error}");
        }
    }
}

impl fmt::Debug for Zone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Zone").field("name", &self.server.status().name).finish_non_exhaustive()
    }
}
