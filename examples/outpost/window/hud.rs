//! The panel beside the map, and the notices on top of it.

use farcall::prelude::*;
use macroquad::prelude::*;

use super::{
    canvas::{self, ACCENT, BAD, DIM, GOOD, HUGE, LARGE, NORMAL, ORE, SMALL, SPACE, TEXT},
    input::{Action, Input},
    scene::FIELD,
    session::{Choice, Toast},
    widgets,
};
use crate::rules::{self, BUILDINGS_PER_SHIP, Game, Health, Kind, Outpost, Phase, Raider, Ship, WAVES};

pub(super) const CHAT: Rect = Rect::new(LEFT, 470.0, WIDTH, 196.0);
const LEFT: f32 = 736.0;
const WIDTH: f32 = 288.0;
const MIDDLE: f32 = FIELD.w / 2.0;
const SECONDS_OF_TOAST: f64 = 3.0;

pub(super) fn frame(client: &Client, input: &Input) -> Option<Choice> {
    let game = client.get(Game::ID)?;
    widgets::panel(Rect::new(FIELD.w, 0.0, canvas::SIZE.x - FIELD.w, FIELD.h));
    progress(client, game);
    own_ship(client, game);
    scores(client);
    let again = game.phase != Phase::Playing && verdict(client, game, input);
    let copy = widgets::button(input, Rect::new(LEFT, 676.0, 160.0, 32.0), "Copy invite");
    let leave = widgets::button(input, Rect::new(LEFT + 170.0, 676.0, WIDTH - 170.0, 32.0), "Leave");
    again.then_some(Choice::Start).or(copy.then_some(Choice::CopyInvite)).or(leave.then_some(Choice::Leave))
}

/// Draws a label on the left, and a value on the right.
fn row(y: f32, size: u16, label: &str, value: &str, color: Color) {
    canvas::text(label, LEFT, y, size, color);
    canvas::text(value, LEFT + WIDTH - value.chars().count() as f32 * canvas::letter_width(size), y, size, color);
}

fn gauge(y: f32, label: &str, health: Option<&Health>, color: Color) {
    let share = health.map_or(0.0, Health::share);
    canvas::text(label, LEFT, y, SMALL, DIM);
    widgets::bar(Rect::new(LEFT + 66.0, y - 10.0, WIDTH - 66.0, 11.0), share, if share < 0.3 { BAD } else { color });
}

fn progress(client: &Client, game: &Game) {
    row(40.0, LARGE, "Wave", &format!("{}/{WAVES}", game.wave), TEXT);
    let next = if game.wave < WAVES { format!("next wave in {} s", game.countdown) } else { "the last wave".into() };
    let raiders = client.ids::<Raider>().len();
    row(64.0, SMALL, &next, &format!("raiders: {raiders}"), if raiders > 0 { BAD } else { DIM });
    gauge(92.0, "Outpost", client.ids::<Outpost>().next().and_then(|id| client.get(id.cast())), ACCENT);
    if game.phase == Phase::Playing && game.wave < WAVES && game.countdown <= 3 {
        canvas::centered(&format!("Wave {} in {}", game.wave + 1, game.countdown), MIDDLE, 110.0, LARGE, BAD);
    }
}

fn own_ship(client: &Client, game: &Game) -> Option<()> {
    let id = client.mine::<Ship>()?;
    let ship = client.get(id)?;
    gauge(114.0, "Hull", client.get(id.cast()), GOOD);
    row(156.0, LARGE, "Ore", &ship.ore.to_string(), ORE);
    for (y, label, kind) in [(184.0, "[1] Miner", Kind::Miner), (208.0, "[2] Turret", Kind::Turret)] {
        match kind.cost(client, id) {
            Some(cost) => row(y, NORMAL, label, &format!("{cost} ore"), if ship.ore >= cost { TEXT } else { DIM }),
            None => row(y, NORMAL, label, "no more", DIM),
        }
    }
    match ship.recharge {
        0 => row(232.0, NORMAL, "[Space] Pulse", "ready", TEXT),
        seconds => row(232.0, NORMAL, "[Space] Pulse", &format!("{seconds} s"), DIM),
    }
    let buildings = format!("{}/{BUILDINGS_PER_SHIP} built", rules::buildings_of(client, id).count());
    row(256.0, SMALL, "WASD or mouse: fly", &buildings, DIM);
    if game.phase == Phase::Playing && ship.rebuild > 0 {
        canvas::centered(&format!("Your ship is rebuilt in {} s", ship.rebuild), MIDDLE, 250.0, LARGE, TEXT);
    } else if game.phase == Phase::Playing && game.wave == 0 {
        canvas::centered("Fly to an asteroid to mine it. 1 and 2 build at the pointer.", MIDDLE, 620.0, NORMAL, DIM);
    }
    Some(())
}

fn scores(client: &Client) {
    let mut ships: Vec<_> = client.iter::<Ship>().collect();
    ships.sort_by_key(|&(id, ship)| (std::cmp::Reverse(ship.kills), id));
    row(294.0, SMALL, "Pilots", "kills", DIM);
    for (place, (id, ship)) in ships.into_iter().take(8).enumerate() {
        let (note, color) =
            if rules::is_piloted(client, id) { ("", canvas::paint(ship.paint)) } else { (" (away)", DIM) };
        let name = canvas::clipped(&ship.pilot, 16) + note;
        row(316.0 + 20.0 * place as f32, NORMAL, &name, &ship.kills.to_string(), color);
    }
}

/// Draws the result of the match, and returns whether the host wants another match.
fn verdict(client: &Client, game: &Game, input: &Input) -> bool {
    draw_rectangle(FIELD.x, FIELD.y, FIELD.w, FIELD.h, SPACE.with_alpha(0.7));
    let (title, detail, color) = match game.phase {
        Phase::Won => ("VICTORY", format!("The outpost stood through all {WAVES} waves."), GOOD),
        _ => ("DEFEAT", format!("The outpost fell in wave {}.", game.wave), BAD),
    };
    canvas::centered(title, MIDDLE, 270.0, HUGE, color);
    canvas::centered(&detail, MIDDLE, 306.0, NORMAL, TEXT);
    let note = match client.owner(Game::ID) {
        host if host == client.peer_id() => {
            return widgets::button(input, Rect::new(MIDDLE - 110.0, 420.0, 220.0, 46.0), "Play again");
        }
        Some(PeerId::SERVER) => "The next match starts in a moment.",
        _ => "The host can start another match.",
    };
    canvas::centered(note, MIDDLE, 448.0, NORMAL, DIM);
    false
}

pub(super) fn reconnecting() {
    widgets::panel(Rect::new(MIDDLE - 150.0, 150.0, 300.0, 60.0));
    canvas::centered("Reconnecting…", MIDDLE, 189.0, LARGE, ORE);
}

pub(super) fn toast(toast: &Toast) {
    if !toast.text.is_empty() && get_time() - toast.since < SECONDS_OF_TOAST {
        let text = canvas::clipped(&toast.text, 70);
        let width = text.chars().count() as f32 * canvas::letter_width(NORMAL) + 28.0;
        widgets::panel(Rect::new(MIDDLE - width / 2.0, 680.0, width, 32.0));
        canvas::centered(&text, MIDDLE, 702.0, NORMAL, if toast.is_refusal { BAD } else { GOOD });
    }
}

/// The connection's figures, which F3 shows and hides.
#[derive(Default)]
pub(super) struct Meter {
    is_shown: bool,
    /// The time at which the bytes were last counted, and the totals received and sent by then.
    counted: (f64, [u64; 2]),
    rates: [f64; 2],
}

impl Meter {
    pub(super) fn frame(&mut self, client: &Client, input: &Input) {
        let stats = client.stats();
        let now = get_time();
        let (then, before) = self.counted;
        let totals = [stats.bytes_received, stats.bytes_sent];
        if now - then >= 1.0 {
            self.rates = [0, 1].map(|way| totals[way].saturating_sub(before[way]) as f64 / (now - then));
            self.counted = (now, totals);
        }
        self.is_shown ^= input.is(Action::Stats);
        if !self.is_shown {
            return;
        }
        let lines = [
            format!("round trip {:.1} ms", stats.round_trip.as_secs_f64() * 1e3),
            format!("loss       {:.1} %", stats.loss * 100.0),
            format!("in  {:>5.1} kB/s {:>6} kB", self.rates[0] / 1e3, totals[0] / 1000),
            format!("out {:>5.1} kB/s {:>6} kB", self.rates[1] / 1e3, totals[1] / 1000),
        ];
        widgets::panel(Rect::new(6.0, 6.0, 208.0, 80.0));
        for (row, line) in lines.iter().enumerate() {
            canvas::text(line, 15.0, 25.0 + 17.0 * row as f32, SMALL, TEXT);
        }
    }
}
