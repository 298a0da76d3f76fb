//! One player's screen and keyboard. The host's own player uses it as a guest does.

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
    /// The next line waits for these answers, so that the end of piped input loses none.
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

    /// One frame. False once it is over; an error gives the reason why the player was put out.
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
        let stays = self.take_line();
        self.client.flush();
        Ok(stays)
    }

    pub(crate) fn wait(&self) {
        self.client.wait(FRAME);
    }

    fn show(&mut self) {
        // A message's `Display` escapes its name and text.
        self.messages.drain().for_each(|heard| println!("{}", heard.event.message));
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

    /// Acts on the next line, once the player is seated. False if the player leaves.
    fn take_line(&mut self) -> bool {
        let Some(revision) = self.client.iter::<Lobby>().next().map(|(_, lobby)| lobby.revision()) else { return true };
        // Chat's refusals come as notices too.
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

/// Clears a reply that has ended. False while it is awaited.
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

/// Reading blocks, so it has a thread of its own. The channel closes at the end of input.
fn read_lines() -> Receiver<String> {
    let (sender, lines) = mpsc::sync_channel(16);
    thread::spawn(move || {
        let mut typed = io::stdin().lock().split(b'\n').map_while(Result::ok);
        typed.try_for_each(|line| sender.send(String::from_utf8_lossy(&line).into_owned()))
    });
    lines
}
