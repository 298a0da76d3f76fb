//! The first screen: a name, and a game to host or join.

use std::collections::BTreeSet;

use farcall::Escaped;
use macroquad::prelude::*;

use super::{
    Options,
    canvas::{self, ACCENT, BAD, DIM, HUGE, NORMAL, SMALL},
    input::{Action, Input},
    listings::{Board, Games, Lan},
    session::{Ending, Session},
    sprites,
    widgets::{self, Field},
};
use crate::Outcome;

const NAME: usize = 0;
const INVITE: usize = 1;
const MATCHMAKER: usize = 2;
/// Each field's label, its hint, and the button beside it. Enter presses that button.
const ROWS: [[&str; 3]; 3] = [
    ["Your name", "type a name", "Host a game"],
    ["Invite", "a code, or farcall://…  (Ctrl+V pastes)", "Join"],
    ["Matchmaker", "farcall://…  (optional)", "List games"],
];
const GAMES_SHOWN: usize = 5;

pub(super) struct Menu {
    fields: [Field; 3],
    focus: usize,
    has_lan: bool,
    /// The lists of games. They exist only while the menu is on screen.
    lists: Option<(Lan, Board)>,
    /// What the lists showed in the last frame.
    shown: BTreeSet<String>,
    error: String,
}

impl Menu {
    pub(super) fn new(Options { name, matchmaker, has_lan }: Options) -> Self {
        let fields = [Field::new(&name, 16), Field::new("", 400), Field::new(&matchmaker, 400)];
        Self { fields, focus: NAME, has_lan, lists: None, shown: BTreeSet::new(), error: String::new() }
    }

    pub(super) fn reopen(&mut self, ending: Ending) {
        if let Ending::Failed(reason) = ending {
            self.complain(reason);
        }
    }

    /// Runs one frame, and returns a session once the player has picked a game.
    pub(super) fn frame(&mut self, input: &Input) -> Option<Session> {
        sprites::outpost(vec2(330.0, 92.0), 1.0);
        canvas::text("OUTPOST", 400.0, 112.0, HUGE, ACCENT);
        canvas::centered("Mine, build, and hold off ten waves of raiders together.", 520.0, 160.0, NORMAL, DIM);
        canvas::paragraph(&self.error, Rect::new(220.0, 352.0, 700.0, 60.0), NORMAL, BAD);

        let started = match (self.form(input), self.lists(input)) {
            (_, Some(invite)) => self.name().and_then(|name| Session::join(name, &invite, None)),
            (Some(NAME), _) => self.name().and_then(|name| Session::host(name, self.has_lan, self.value(MATCHMAKER))),
            (Some(INVITE), _) => self.name().and_then(|name| {
                let typed = self.value(INVITE).ok_or("type a code or paste an invite first, or pick a game below")?;
                Session::join(name, typed, self.value(MATCHMAKER))
            }),
            (Some(_), _) => {
                self.lists = None;
                return None;
            }
            (None, None) => return None,
        };
        let session = started.map_err(|error| self.complain(error.to_string())).ok()?;
        (self.lists, self.error) = (None, String::new());
        Some(session)
    }

    fn value(&self, field: usize) -> Option<&str> {
        Some(self.fields[field].text.trim()).filter(|text| !text.is_empty())
    }

    fn name(&self) -> Outcome<&str> {
        Ok(self.value(NAME).ok_or("type your name first")?)
    }

    fn complain(&mut self, error: String) {
        println!("error: {}", Escaped(&error));
        self.error = error;
    }

    /// Draws the form, and returns the row whose button was pressed.
    fn form(&mut self, input: &Input) -> Option<usize> {
        // An invite is pasted whole, so a second one replaces the first.
        if input.is(Action::Paste) && self.focus != NAME {
            self.fields[self.focus].text.clear();
        }
        self.fields[self.focus].edit(input);
        if input.is(Action::Paste) {
            println!("pasted: {}", Escaped(&self.fields[self.focus].text));
        }
        if input.is(Action::Tab) {
            self.focus = (self.focus + 1) % ROWS.len();
        }
        let mut pressed = input.is(Action::Enter).then_some(self.focus);
        for (row, [label, hint, verb]) in ROWS.into_iter().enumerate() {
            let area = Rect::new(220.0, 200.0 + 50.0 * row as f32, 550.0, 38.0);
            if input.clicked(area) {
                self.focus = row;
            }
            canvas::text(label, 100.0, area.y + 25.0, NORMAL, DIM);
            self.fields[row].draw(area, NORMAL, hint, self.focus == row);
            if widgets::button(input, Rect::new(780.0, area.y, 160.0, area.h), verb) {
                pressed = Some(row);
            }
        }
        pressed
    }

    /// Draws the lists of games, and returns the invite of the game that was clicked.
    fn lists(&mut self, input: &Input) -> Option<String> {
        if self.lists.is_none() {
            self.lists = Some((Lan::browse(self.has_lan), Board::connect(self.value(MATCHMAKER))));
        }
        let (lan, board) = self.lists.as_mut()?;
        let lists = [("On the local network", 100.0, lan.games()), ("On the matchmaker", 530.0, board.games())];

        let mut picked = None;
        let mut shown = BTreeSet::new();
        for (title, x, games) in lists {
            picked = picked.or(list(input, Rect::new(x, 420.0, 410.0, 260.0), title, &games));
            shown.extend(games.iter().flatten().map(|game| format!("{title}: {}", Escaped(&game.name))));
        }
        for game in shown.difference(&self.shown) {
            println!("found: {game}");
        }
        self.shown = shown;
        picked
    }
}

fn list(input: &Input, area: Rect, title: &str, games: &Games) -> Option<String> {
    widgets::panel(area);
    canvas::text(title, area.x + 14.0, area.y + 26.0, NORMAL, ACCENT);
    let body = Rect::new(area.x + 14.0, area.y + 40.0, area.w - 28.0, area.h - 50.0);
    match games {
        Err(why) => canvas::paragraph(why, body, SMALL, DIM),
        Ok(games) if games.is_empty() => canvas::paragraph("No games yet.", body, SMALL, DIM),
        Ok(games) if games.len() > GAMES_SHOWN => {
            canvas::text(&format!("and {} more", games.len() - GAMES_SHOWN), body.x, body.bottom(), SMALL, DIM);
        }
        Ok(_) => {}
    }
    let mut picked = None;
    for (row, game) in games.iter().flatten().take(GAMES_SHOWN).enumerate() {
        let label = format!("{:<25} {:>2} playing", canvas::clipped(&game.name, 25), game.players.min(99));
        if widgets::button(input, Rect::new(body.x, body.y + 39.0 * row as f32, body.w, 34.0), &label) {
            picked = Some(game.invite.clone());
        }
    }
    picked
}
