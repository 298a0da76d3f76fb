//! What the test page calls.

use std::time::Duration;

use farcall::{BadNetwork, ClientOptions, ServerOptions};
use wasm_bindgen::prelude::*;

use crate::{player::Player, rules::Board};

#[wasm_bindgen]
#[derive(Default)]
pub struct WasmPlayer(Player);

#[wasm_bindgen]
impl WasmPlayer {
    #[wasm_bindgen(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    pub fn start(&mut self, command: &str) {
        self.0.start(command);
    }

    pub fn frame(&mut self) -> Option<String> {
        self.0.frame()
    }
}

/// Returns every registered type and method.
#[wasm_bindgen]
pub fn registrations() -> Vec<String> {
    crate::rules::registrations()
}

/// Tries all that a page cannot do, and returns the errors.
#[wasm_bindgen]
pub fn impossible_things(invite: &str) -> Vec<String> {
    let mut client = farcall::connect(invite).unwrap();
    let reply = client.at(Board::ID).add(0);
    vec![
        client.block_on(reply).unwrap_err().to_string(),
        client.block_until_connected().unwrap_err().to_string(),
        client.into_handle().unwrap_err().to_string(),
        farcall::status(invite).unwrap_err().to_string(),
        farcall::bind("127.0.0.1:0").unwrap_err().to_string(),
        ClientOptions::new().bad_network(BadNetwork::default()).connect(invite).unwrap_err().to_string(),
        ClientOptions::new().trust_on_first_use("servers.txt").connect(invite).unwrap_err().to_string(),
        ClientOptions::new().record("match.farcall").connect(invite).unwrap_err().to_string(),
    ]
}

#[wasm_bindgen]
pub fn wait() {
    ServerOptions::new().offline().unwrap().wait(Duration::from_secs(1));
}

/// Plays against a server in the page itself, and returns the answer to one call.
#[wasm_bindgen]
pub fn play_offline() -> i32 {
    let mut server = ServerOptions::new().offline().unwrap();
    server.spawn_singleton(Board::default());
    let mut client = server.local_client();
    let reply = client.at(Board::ID).add(7);
    for _ in 0..5 {
        server.poll();
        server.flush();
        client.poll();
        client.flush();
    }
    reply.try_take().unwrap().unwrap()
}
