//! The screen before the first match.

use farcall::prelude::*;
use farcall_lobby::lobby::{Lobbies, Lobby};
use macroquad::prelude::*;

use super::{
    canvas::{self, ACCENT, DIM, GOOD, LARGE, NORMAL, ORE, SMALL, TEXT},
    input::Input,
    session::{Choice, show_refusal},
    sprites, widgets,
};
use crate::rules::{Game, Ship};

pub(super) const CHAT: Rect = Rect::new(450.0, 160.0, 530.0, 290.0);

const BRIEFING: [(&str, &str); 5] = [
    ("Goal", "Keep the outpost standing through ten waves. Red arrows show where the next comes from."),
    ("Fly", "WASD, the arrow keys, or the mouse button. Your ship mines and shoots what is near."),
    ("1 and 2", "Build a miner or a turret at the pointer. Each makes the next dearer."),
    ("Space", "A pulse that hurts every raider around you. The outpost repairs ships nearby."),
    ("Enter, F3", "Chat, and the connection's figures."),
];

pub(super) fn frame(client: &mut Client, input: &Input, invite: &str, code: Option<&str>) -> Option<Choice> {
    canvas::text("Lobby", 60.0, 66.0, LARGE, ACCENT);
    if let Some(code) = code {
        canvas::text(&format!("Code {code}"), 450.0, 66.0, LARGE, ORE);
    }
    widgets::panel(Rect::new(60.0, 90.0, 750.0, 50.0));
    canvas::paragraph(invite, Rect::new(72.0, 105.0, 730.0, 34.0), SMALL, TEXT);
    roster(client);
    for (row, (topic, advice)) in BRIEFING.into_iter().enumerate() {
        canvas::text(topic, 60.0, 490.0 + 24.0 * row as f32, SMALL, ORE);
        canvas::text(advice, 160.0, 490.0 + 24.0 * row as f32, SMALL, TEXT);
    }

    let main = Rect::new(760.0, 630.0, 220.0, 46.0);
    let mut choice = None;
    if client.owner(Game::ID) == client.peer_id() {
        choice = widgets::button(input, main, "Start").then_some(Choice::Start);
    } else {
        canvas::text("The host starts the match.", 490.0, 659.0, NORMAL, DIM);
        ready_button(client, input, main);
    }
    let copy = widgets::button(input, Rect::new(820.0, 90.0, 160.0, 50.0), "Copy invite");
    let leave = widgets::button(input, Rect::new(60.0, 630.0, 160.0, 46.0), "Leave");
    choice.or(copy.then_some(Choice::CopyInvite)).or(leave.then_some(Choice::Leave))
}

fn roster(client: &Client) -> Option<()> {
    widgets::panel(Rect::new(60.0, 160.0, 370.0, 290.0));
    let (id, lobby) = client.iter::<Lobby>().next()?;
    for (row, player) in lobby.players().iter().take(8).enumerate() {
        let y = 188.0 + 34.0 * row as f32;
        let ship = client.owned_by::<Ship>(player.peer).next().and_then(|ship| client.get(ship));
        let color = ship.map_or(DIM, |ship| canvas::paint(ship.paint));
        sprites::ship(vec2(88.0, y - 5.0), Vec2::X, color, false);
        canvas::text(&canvas::clipped(&player.name, 22), 114.0, y, NORMAL, color);
        if client.owner(id) == Some(player.peer) {
            canvas::text("host", 360.0, y, NORMAL, ORE);
        } else if player.ready {
            canvas::text("ready", 360.0, y, NORMAL, GOOD);
        }
    }
    Some(())
}

fn ready_button(client: &mut Client, input: &Input, area: Rect) -> Option<()> {
    let (_, lobby) = client.iter::<Lobby>().next()?;
    let is_ready = lobby.players().iter().any(|player| Some(player.peer) == client.peer_id() && player.ready);
    let revision = lobby.revision();
    if widgets::button(input, area, if is_ready { "Not ready" } else { "Ready" }) {
        let lobbies = client.at(Lobbies::ID);
        let reply = if is_ready { lobbies.unready() } else { lobbies.ready(revision) };
        show_refusal(client, reply);
    }
    Some(())
}
