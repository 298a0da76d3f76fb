//! The thread that talks to the ledger, so that the game's never waits. It does one thing at a time, in order.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU32, Ordering::Relaxed},
        mpsc::{Receiver, RecvTimeoutError, Sender, channel},
    },
    thread,
    time::{Duration, Instant},
};

use farcall_core::{link::Bell, zone::Abroad};

use crate::{
    directory::Directory,
    ledger::{Commit, Fenced, Ledger, Outcome, Tenure, Whereabouts},
};

pub(crate) const BEATS_PER_LEASE: u32 = 6;
const BETWEEN_TRIES: Duration = Duration::from_millis(100);
/// The directory is read less often as it grows, since every zone reads all of it.
const PER_LISTED_ZONE: Duration = Duration::from_millis(5);

pub(crate) enum Task {
    Commit(Commit),
    LogIn {
        login: u64,
        account: String,
    },
    /// Reads the directory, and where an account is.
    Locate(Abroad),
    Resign,
}

pub(crate) enum News {
    Committed,
    /// `None` if the ledger could not say.
    LoggedIn {
        login: u64,
        account: String,
        found: Option<Whereabouts>,
    },
    /// For an account, its zone.
    Located(Abroad, Option<String>),
    Directory(Directory),
    /// The ledger has stopped answering, for this reason; or with `None`, it answers again.
    Trouble(Option<String>),
    Fenced,
    Resigned,
}

/// The game's end. Dropping it stops the thread, which then writes nothing more.
pub(crate) struct Scribe {
    tasks: Sender<Task>,
    news: Receiver<News>,
    peeked: Option<News>,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    players: AtomicU32,
    is_dropped: AtomicBool,
}

impl Scribe {
    pub(crate) fn start(
        ledger: Ledger,
        tenure: Tenure,
        lease: Duration,
        takes_players: bool,
        bell: Arc<Bell>,
    ) -> std::io::Result<Self> {
        let ((tasks, inbox), (outbox, news), shared) = (channel(), channel(), Arc::<Shared>::default());
        let (period, now) = (lease / BEATS_PER_LEASE, Instant::now());
        let mut writer = Writer {
            ledger,
            tenure,
            takes_players,
            outbox,
            bell,
            shared: shared.clone(),
            period,
            next_beat: now + period,
            next_listing: now,
            is_in_trouble: false,
        };
        thread::Builder::new().name("farcall-ledger".into()).spawn(move || {
            if let Err(Fenced) = writer.run(&inbox) {
                writer.tell(News::Fenced);
            }
        })?;
        Ok(Self { tasks, news, peeked: None, shared })
    }

    pub(crate) fn ask(&self, task: Task) {
        let _ = self.tasks.send(task);
    }

    pub(crate) fn next(&mut self) -> Option<News> {
        self.peeked.take().or_else(|| self.news.try_recv().ok())
    }

    pub(crate) fn next_before(&mut self, deadline: Instant) -> Option<News> {
        self.next().or_else(|| self.news.recv_timeout(deadline.saturating_duration_since(Instant::now())).ok())
    }

    pub(crate) fn has_news(&mut self) -> bool {
        self.peeked = self.next();
        self.peeked.is_some()
    }

    pub(crate) fn set_players(&self, players: usize) {
        self.shared.players.store(players as u32, Relaxed);
    }
}

impl Drop for Scribe {
    fn drop(&mut self) {
        self.shared.is_dropped.store(true, Relaxed);
    }
}

struct Writer {
    ledger: Ledger,
    tenure: Tenure,
    takes_players: bool,
    outbox: Sender<News>,
    bell: Arc<Bell>,
    shared: Arc<Shared>,
    period: Duration,
    next_beat: Instant,
    next_listing: Instant,
    is_in_trouble: bool,
}

impl Writer {
    fn run(&mut self, tasks: &Receiver<Task>) -> Result<(), Fenced> {
        loop {
            match tasks.recv_timeout(self.next_beat.saturating_duration_since(Instant::now())) {
                _ if self.shared.is_dropped.load(Relaxed) => return Ok(()),
                Ok(Task::Commit(commit)) => self.commit(&commit)?,
                Ok(Task::LogIn { login, account }) => self.log_in(login, account)?,
                Ok(Task::Locate(to)) => self.locate(to),
                Ok(Task::Resign) => {
                    let _ = self.ledger.resign(&self.tenure);
                    self.tell(News::Resigned);
                    return Ok(());
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Ok(()),
            }
            if Instant::now() >= self.next_beat {
                self.beat()?;
            }
        }
    }

    fn tell(&self, news: News) {
        let _ = self.outbox.send(news);
        self.bell.ring();
    }

    /// Tells of the first failure of a spell, and of its end.
    fn check<T>(&mut self, outcome: Outcome<T>) -> Option<T> {
        if std::mem::replace(&mut self.is_in_trouble, outcome.is_err()) != outcome.is_err() {
            let why = outcome.as_ref().err().map(|why| format!("the ledger {} fails: {why}", self.ledger.name()));
            self.tell(News::Trouble(why));
        }
        outcome.ok()
    }

    /// Nothing else happens until the commit is known to have been made, or never to be.
    fn commit(&mut self, commit: &Commit) -> Result<(), Fenced> {
        while !self.shared.is_dropped.load(Relaxed) {
            let outcome = self.ledger.commit(&self.tenure, commit);
            if let Some(held) = self.check(outcome) {
                return held.map(|()| self.tell(News::Committed));
            }
            thread::sleep(BETWEEN_TRIES);
        }
        Ok(())
    }

    fn log_in(&mut self, login: u64, account: String) -> Result<(), Fenced> {
        let outcome = self.ledger.log_in(&self.tenure, &account, self.takes_players);
        let found = self.check(outcome).transpose()?;
        if matches!(found, Some(Whereabouts::Elsewhere(_) | Whereabouts::Nowhere)) {
            self.list();
        }
        self.tell(News::LoggedIn { login, account, found });
        Ok(())
    }

    fn locate(&mut self, to: Abroad) {
        let zone = match &to {
            Abroad::Account(account) => self.ledger.zone_of(account),
            Abroad::Zone(_) | Abroad::AllZones => {
                self.list();
                Ok(None)
            }
        };
        self.tell(News::Located(to, zone.ok().flatten()));
    }

    fn beat(&mut self) -> Result<(), Fenced> {
        let outcome = self.ledger.beat(&self.tenure, self.shared.players.load(Relaxed));
        self.next_beat = Instant::now() + self.period;
        if self.check(outcome).transpose()?.is_some() && Instant::now() >= self.next_listing {
            self.list();
        }
        Ok(())
    }

    fn list(&mut self) {
        let outcome = self.ledger.directory();
        if let Some(entries) = self.check(outcome) {
            self.next_listing = Instant::now() + PER_LISTED_ZONE * entries.len() as u32;
            self.tell(News::Directory(Directory(entries)));
        }
    }
}
