//! One player's screen and keyboard. The host's own player uses the same code as a guest.

use std::{
    fmt::Display,
    io::{self, BufRead},
    sync::mpsc::{self, Receiver, TryRecvError},
    thread,
};

use farcall::{ConnectionState, Escaped, Inbox, LeaveReason, prelude::*};
use farcall_lobby::{
    chat::{Chat, ChatError, Received},
    lobby::{Lobbies, Lobby, LobbyError, Player},
};

use crate::{FRAME, Outcome, arena::Arena};

/// The commands that run on this machine. The server lists its own.
const HELP: &str = "\
* /ready, /unready: the match starts when two or more are here and all are ready
* /quit: leaves, as the end of input does";

pub(crate) struct Terminal {
    client: Client,
    lines: Receiver<String>,
    messages: Inbox<Received>,
    /// The next line of input waits for these replies, so that none is lost when piped input ends.
    said: Option<Reply<Result<(), ChatError>>>,
    readied: Option<Reply<Result<(), LobbyError>>>,
    shown: Vec<Player>,
    is_playing: bool,
}

impl Terminal {
    pub(crate) fn new(mut client: Client) -> Self {
        let messages = client.inbox();
        Self { client, lines: read_lines(), messages, said: None, readied: None, shown: Vec::new(), is_playing: false }
    }

    /// Runs one frame, and returns false when the session is over. An error says why the player was disconnected.
    pub(crate) fn update(&mut self) -> Outcome<bool> {
        self.client.poll();
        self.show();
        match self.client.connection() {
            ConnectionState::Closed(reason @ LeaveReason::ServerClosed) => {
                println!("{reason}");
                return Ok(false);
            }
            ConnectionState::Closed(reason) => return Err(reason.into()),
            _ => {}
        }
        let stays = self.handle_line();
        self.client.flush();
        Ok(stays)
    }

    pub(crate) fn wait(&self) {
        self.client.wait(FRAME);
    }

    fn show(&mut self) {
        // A message's `Display` escapes its name and text.
        for heard in self.messages.drain() {
            println!("{}", heard.event.message);
        }
        if let Some((_, lobby)) = self.client.iter::<Lobby>().next()
            && lobby.players() != self.shown
        {
            if self.shown.is_empty() {
                println!("you are in the lobby; type to chat, or /help");
            }
            self.shown = lobby.players().to_vec();
            println!("players: {}", self.shown.iter().map(describe).collect::<Vec<_>>().join(", "));
        }
        if let Some((_, arena)) = self.client.iter::<Arena>().next()
            && !self.is_playing
        {
            self.is_playing = true;
            println!("the match has started: {}", Escaped(&arena.title));
        }
    }

    /// Handles the next line of input, once the player has a seat. Returns false if the player leaves.
    fn handle_line(&mut self) -> bool {
        let Some(revision) = self.client.iter::<Lobby>().next().map(|(_, lobby)| lobby.revision()) else { return true };
        // A refused chat message also comes back as a notice, so its error is not printed here.
        if !settle(&mut self.said, drop) || !settle(&mut self.readied, complain) {
            return true;
        }
        let line = match self.lines.try_recv() {
            Ok(line) => line,
            Err(error) => return error == TryRecvError::Empty,
        };
        match line.trim().to_lowercase().as_str() {
            "" => {}
            "/quit" => return false,
            "/ready" => self.readied = Some(self.client.at(Lobbies::ID).ready(revision)),
            "/unready" => self.readied = Some(self.client.at(Lobbies::ID).unready()),
            other => {
                if other == "/help" {
                    println!("{HELP}");
                }
                self.said = Some(self.client.at(Chat::ID).say_to_lobby(line.trim().into()));
            }
        }
        true
    }
}

fn describe(player: &Player) -> String {
    format!("{}{}", Escaped(&player.name), if player.ready { " (ready)" } else { "" })
}

fn complain(error: impl Display) {
    println!("* {}", Escaped(&error.to_string()));
}

/// Clears the reply if it has ended. Returns false while the reply is still awaited.
fn settle<E: Send + 'static>(reply: &mut Option<Reply<Result<(), E>>>, refused: fn(E)) -> bool {
    match reply.as_ref().map(Reply::try_take) {
        Some(None) => return false,
        Some(Some(Err(error))) => complain(error),
        Some(Some(Ok(Err(refusal)))) => refused(refusal),
        _ => {}
    }
    *reply = None;
    true
}

/// Reads the standard input on a thread of its own, because reading blocks. The channel closes at the end of input.
fn read_lines() -> Receiver<String> {
    let (sender, lines) = mpsc::sync_channel(16);
    thread::spawn(move || {
        let mut typed = io::stdin().lock().split(b'\n').map_while(Result::ok);
        typed.try_for_each(|line| sender.send(String::from_utf8_lossy(&line).into_owned()))
    });
    lines
}
