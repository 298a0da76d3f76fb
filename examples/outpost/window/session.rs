//! A player's time on one server, and which screen it shows.

use std::fmt::Display;

use farcall::{ClientOptions, ConnectionState, Escaped, prelude::*};
use macroquad::{miniquad::window::clipboard_set, prelude::*};

use super::{
    canvas::{self, DIM, LARGE},
    chat::ChatBox,
    controls,
    effects::Effects,
    hosting::Hosting,
    hud::{self, Meter},
    input::{Action, Input},
    journal, lobby, player_key,
    scene::Scene,
    widgets,
};
use crate::{
    GAME, Outcome, VERSION,
    rules::{self, Game, Phase},
};

pub(super) enum Ending {
    Left,
    Failed(String),
}

/// What a screen's buttons can ask for.
pub(super) enum Choice {
    Start,
    CopyInvite,
    Leave,
}

/// The last refusal or confirmation, and when it came. It is kept in the client's state, so that reply callbacks can
/// set it.
#[derive(Default)]
pub(super) struct Toast {
    pub(super) text: String,
    pub(super) is_refusal: bool,
    pub(super) since: f64,
}

pub(super) struct Session {
    /// This field is dropped before the client. Otherwise a guest would briefly become the lobby's host.
    hosting: Option<Hosting>,
    client: Client,
    invite: String,
    chat: ChatBox,
    scene: Scene,
    effects: Effects,
    meter: Meter,
    screen: String,
}

impl Session {
    pub(super) fn host(name: &str, has_lan: bool, matchmaker: Option<&str>) -> Outcome<Self> {
        let (hosting, client) = Hosting::start(name, has_lan, matchmaker)?;
        Ok(Self::new(client, hosting.invite.clone(), Some(hosting)))
    }

    /// `typed` is an invite or a code. Only an invite has a colon.
    pub(super) fn join(name: &str, typed: &str, matchmaker: Option<&str>) -> Outcome<Self> {
        let options = ClientOptions::new().name(name).game(GAME, VERSION).player_key(player_key::of(name));
        let client = if typed.contains(':') {
            options.connect(typed)?
        } else {
            options.connect_by_code(matchmaker.ok_or("to join by a code, fill in the host's matchmaker too")?, typed)?
        };
        Ok(Self::new(client, typed.into(), None))
    }

    fn new(mut client: Client, invite: String, hosting: Option<Hosting>) -> Self {
        client.insert_state(Toast::default());
        journal::keep(&mut client);
        let chat = ChatBox::new(&mut client);
        let effects = Effects::new(&mut client);
        let (scene, meter, screen) = Default::default();
        Self { hosting, client, invite, chat, scene, effects, meter, screen }
    }

    /// Runs one frame. When the session is over, it returns how the session ended.
    pub(super) fn frame(&mut self, input: &Input) -> Option<Ending> {
        self.client.poll();
        let phase = self.client.get(Game::ID).map(|game| game.phase);
        let (screen, choice) = match (self.client.connection(), phase) {
            (ConnectionState::Closed(reason), _) => return Some(Ending::Failed(reason.to_string())),
            (ConnectionState::Connected, Some(phase)) => (format!("{phase:?}"), self.show(phase, input)),
            (ConnectionState::Resuming, Some(phase)) => {
                let choice = self.show(phase, input);
                hud::reconnecting();
                ("Reconnecting".into(), choice)
            }
            _ => ("Connecting".into(), connecting(input)),
        };
        hud::toast(self.client.state());
        self.meter.frame(&self.client, input);
        if screen != self.screen {
            println!("screen: {screen}");
            self.screen = screen;
        }
        match choice {
            Some(Choice::Leave) => return Some(Ending::Left),
            Some(Choice::Start) => {
                let reply = self.client.at(Game::ID).start();
                show_refusal(&mut self.client, reply);
            }
            Some(Choice::CopyInvite) => {
                clipboard_set(&self.invite);
                println!("copied: the invite");
                *self.client.state() = Toast { text: "invite copied".into(), is_refusal: false, since: get_time() };
            }
            None => {}
        }
        self.client.flush();
        None
    }

    fn show(&mut self, phase: Phase, input: &Input) -> Option<Choice> {
        if phase == Phase::Lobby {
            rules::fly_own_ship(&mut self.client);
            let code = self.hosting.as_ref().and_then(|hosting| hosting.code.get());
            let choice = lobby::frame(&mut self.client, input, &self.invite, code.map(String::as_str));
            self.chat.frame_open(&mut self.client, input, lobby::CHAT);
            return choice;
        }
        // The effects are made before the scene is updated, while the scene still knows where the destroyed objects
        // were.
        self.effects.hear(&self.scene);
        let has_controls = phase == Phase::Playing && !self.chat.is_typing();
        if has_controls {
            controls::frame(&mut self.client, input);
        }
        rules::fly_own_ship(&mut self.client);
        self.scene.update(&self.client);
        self.scene.draw(&self.client);
        self.effects.draw();
        if has_controls {
            controls::draw_site(&self.client, input, &self.scene);
        }
        let choice = hud::frame(&self.client, input);
        self.chat.frame(&mut self.client, input, hud::CHAT);
        choice
    }
}

fn connecting(input: &Input) -> Option<Choice> {
    canvas::centered("Connecting…", 520.0, 330.0, LARGE, DIM);
    let is_cancelled = widgets::button(input, Rect::new(440.0, 370.0, 160.0, 38.0), "Cancel");
    (is_cancelled || input.is(Action::Escape)).then_some(Choice::Leave)
}

/// Shows the reason if a request is refused or fails.
pub(super) fn show_refusal<T: 'static, E: Display + 'static>(client: &mut Client, reply: Reply<Result<T, E>>) {
    client.on_reply(reply, |world, answer| {
        let text = match answer {
            Ok(Ok(_)) => return,
            Ok(Err(refusal)) => refusal.to_string(),
            Err(error) => error.to_string(),
        };
        println!("refused: {}", Escaped(&text));
        *world.state() = Toast { text, is_refusal: true, since: get_time() };
    });
}
