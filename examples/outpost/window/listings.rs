//! The games that can be joined, on the local network and on a matchmaker.

use std::time::{Duration, Instant};

use farcall::{Reply, Status, lan::Browser};
use farcall_lobby::matchmaker::{Filter, Finder, FinderEvent, MatchmakerError, Page};

use crate::{GAME, VERSION};

const REFRESH: Duration = Duration::from_secs(1);

/// The games, or why there are none to show.
pub(super) type Games = Result<Vec<Status>, String>;

pub(super) struct Lan(Result<Browser, String>);

impl Lan {
    pub(super) fn browse(is_on: bool) -> Self {
        Self(if is_on { Browser::start(GAME).map_err(|error| error.to_string()) } else { Err("Off: --no-lan.".into()) })
    }

    pub(super) fn games(&self) -> Games {
        self.0.as_ref().map(Browser::servers).map_err(String::clone)
    }
}

pub(super) struct Board {
    finder: Option<Finder>,
    page: Option<Reply<Result<Page, MatchmakerError>>>,
    next_request: Instant,
    games: Games,
}

impl Board {
    pub(super) fn connect(matchmaker: Option<&str>) -> Self {
        let (finder, note) = match matchmaker.map(|invite| Finder::connect(invite, GAME, VERSION)) {
            None => (None, "Give a matchmaker's invite to see its games. A game that you host is listed there.".into()),
            Some(Ok(finder)) => (Some(finder), "Asking the matchmaker…".into()),
            Some(Err(error)) => (None, error.to_string()),
        };
        Self { finder, page: None, next_request: Instant::now(), games: Err(note) }
    }

    pub(super) fn games(&mut self) -> Games {
        let Some(finder) = &mut self.finder else { return self.games.clone() };
        let events = finder.update();
        if let Some(answer) = self.page.as_ref().and_then(Reply::try_take) {
            (self.page, self.next_request) = (None, Instant::now() + REFRESH);
            match answer {
                Ok(Ok(page)) => self.games = Ok(page.listings.into_iter().map(|listing| listing.status).collect()),
                Ok(Err(refusal)) => self.games = Err(refusal.to_string()),
                // An earlier error is kept, because a lost connection (handled below) gives the better reason.
                Err(error) if self.games.is_ok() => self.games = Err(error.to_string()),
                Err(_) => {}
            }
        }
        for event in events {
            if let FinderEvent::Disconnected(reason) = event {
                self.games = Err(format!("No matchmaker: {reason}"));
            }
        }
        if self.page.is_none() && Instant::now() >= self.next_request {
            self.page = Some(finder.browse(Filter::new().game(GAME).version(VERSION).no_password()));
        }
        self.games.clone()
    }
}
