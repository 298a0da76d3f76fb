//! The chat box, in the lobby and in the match.

use std::{collections::VecDeque, mem};

use farcall::{Escaped, Inbox, prelude::*};
use farcall_lobby::chat::{Chat, Message, Received};
use macroquad::prelude::*;

use super::{
    canvas::{self, DIM, SMALL, TEXT},
    input::{Action, Input},
    session::show_refusal,
    widgets::{self, Field},
};

const MESSAGES_KEPT: usize = 30;
const LINE_HEIGHT: f32 = 17.0;

pub(super) struct ChatBox {
    inbox: Inbox<Received>,
    /// The messages, newest first.
    messages: VecDeque<Message>,
    draft: Field,
    is_typing: bool,
}

impl ChatBox {
    pub(super) fn new(client: &mut Client) -> Self {
        Self { inbox: client.inbox(), messages: VecDeque::new(), draft: Field::new("", 200), is_typing: false }
    }

    pub(super) fn is_typing(&self) -> bool {
        self.is_typing
    }

    /// Runs a frame in which the chat box takes all keys. It suits a screen that has no other use for them.
    pub(super) fn frame_open(&mut self, client: &mut Client, input: &Input, area: Rect) {
        self.edit(client, input);
        self.draw(area, "say something", true);
        // A line that is half typed when the match starts can be finished.
        self.is_typing = !self.draft.text.is_empty();
    }

    /// Runs a frame in which the chat box takes keys only from one Enter to the next.
    pub(super) fn frame(&mut self, client: &mut Client, input: &Input, area: Rect) {
        if self.is_typing {
            self.edit(client, input);
        }
        self.is_typing = match input.action {
            Some(Action::Enter) => !self.is_typing,
            Some(Action::Escape) => false,
            Some(Action::Click(at)) => area.contains(at),
            _ => self.is_typing,
        };
        self.draw(area, if self.is_typing { "" } else { "Enter to chat" }, self.is_typing);
    }

    fn edit(&mut self, client: &mut Client, input: &Input) {
        self.draft.edit(input);
        if input.is(Action::Enter) && !self.draft.text.trim().is_empty() {
            let reply = client.at(Chat::ID).say(mem::take(&mut self.draft.text));
            show_refusal(client, reply);
        }
    }

    fn draw(&mut self, area: Rect, hint: &str, has_focus: bool) {
        for heard in self.inbox.drain() {
            println!("chat: {}", heard.event.message);
            self.messages.push_front(heard.event.message);
        }
        self.messages.truncate(MESSAGES_KEPT);

        widgets::panel(area);
        self.draft.draw(Rect::new(area.x, area.bottom() - 30.0, area.w, 30.0), SMALL, hint, has_focus);
        let lines = self.messages.iter().flat_map(|message| {
            // Notices have a colour of their own, so that a player cannot fake one by choosing a name.
            let (line, color) = match &message.sender {
                Some(sender) => (format!("{}: {}", Escaped(&sender.name), Escaped(&message.text)), TEXT),
                None => (message.to_string(), DIM),
            };
            canvas::wrapped(&line, canvas::columns(area.w - 16.0, SMALL))
                .into_iter()
                .rev()
                .map(move |line| (line, color))
        });
        for (row, (line, color)) in lines.take(((area.h - 38.0) / LINE_HEIGHT) as usize).enumerate() {
            canvas::text(&line, area.x + 8.0, area.bottom() - 39.0 - LINE_HEIGHT * row as f32, SMALL, color);
        }
    }
}
