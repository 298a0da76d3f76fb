//! The arena in a web page. It has the same rules as the native game. `index.html` passes the input in, calls
//! [`Game::frame`], and shows the texts.
#![cfg(target_family = "wasm")]

mod scene;

use std::f32::consts::TAU;

use arena_rules::{Fighter, GAME, Point, VERSION};
use farcall::{ClientOptions, ConnectionState, Escaped, prelude::*};
use wasm_bindgen::prelude::*;
use web_sys::CanvasRenderingContext2d;

use self::scene::Scene;

/// One player's game.
#[wasm_bindgen]
pub struct Game {
    client: Client,
    scene: Scene,
}

#[wasm_bindgen]
impl Game {
    /// Starts to join. It throws if the invite is damaged.
    #[wasm_bindgen(constructor)]
    pub fn new(invite: &str, name: &str, canvas: CanvasRenderingContext2d) -> Result<Self, JsError> {
        let mut client = ClientOptions::new().game(GAME, VERSION).name(name).connect(invite)?;
        Ok(Self { scene: Scene::new(&mut client, canvas), client })
    }

    /// Plays and draws one frame. The pointer's place is a share of the canvas, and `buttons` is that of a mouse event.
    pub fn frame(&mut self, right: i8, down: i8, pointer_x: f32, pointer_y: f32, buttons: u8) {
        self.client.poll();
        let aim = scene::to_world([pointer_x, pointer_y]);
        if let Some(me) = self.client.mine() {
            self.play(me, [right, down], aim, buttons);
        }
        self.client.flush();
        self.scene.draw(&self.client);
    }

    /// Says what the player is waiting for, or why the game has ended. It is empty while all is well.
    pub fn status(&self) -> String {
        match self.client.connection() {
            ConnectionState::Connected => String::new(),
            ConnectionState::Resuming => "The connection was lost. Reconnecting…".into(),
            ConnectionState::Closed(reason) => format!("Disconnected: {reason}"),
            _ => "Connecting…".into(),
        }
    }

    /// Whether the player must join again.
    #[wasm_bindgen(js_name = hasEnded)]
    pub fn has_ended(&self) -> bool {
        matches!(self.client.connection(), ConnectionState::Closed(_))
    }

    /// The player's own health, place and ping.
    pub fn vitals(&self) -> Option<String> {
        let Fighter { health, position: [x, y], .. } = self.client.get(self.client.mine()?)?;
        Some(format!("Health {health}\nAt {x:.1}, {y:.1}\nPing {} ms", self.client.stats().round_trip.as_millis()))
    }

    /// One line for each fighter, the best first.
    pub fn scores(&self) -> String {
        let line = |it: &Fighter| format!("{:>2} / {:<2} {}\n", it.kills, it.deaths, Escaped(&it.name));
        arena_rules::scoreboard(&self.client).into_iter().map(line).collect()
    }
}

impl Game {
    fn play(&mut self, me: Id<Fighter>, stick: [i8; 2], aim: Point, buttons: u8) -> Option<()> {
        let from = self.client.get(me)?.position;
        let turns = (aim[1] - from[1]).atan2(aim[0] - from[0]) / TAU;
        for _ in 0..self.client.steps_due(me) {
            self.client.at(me).step(stick, Some((turns * 256.0).round() as i32 as u8));
        }
        if self.client.get(me)?.can_fire() && self.client.connection() == ConnectionState::Connected {
            match buttons {
                0 => {}
                1 => drop(self.client.at(me).shoot(aim)),
                _ => self.client.at(me).launch(aim),
            }
        }
        Some(())
    }
}
