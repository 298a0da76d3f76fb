//! Keys and clicks, in the order in which they came.

use std::collections::VecDeque;

use macroquad::{
    input::utils::{register_input_subscriber, repeat_all_miniquad_input},
    miniquad::{EventHandler, KeyMods},
    prelude::*,
};

use super::canvas;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Action {
    Enter,
    Escape,
    Tab,
    Backspace,
    Clear,
    Paste,
    Stats,
    Click(Vec2),
}

/// The input of one frame: either letters or one action. So even on a slow frame, no letter lands in the wrong field.
#[derive(Default)]
pub(super) struct Input {
    pub(super) typed: String,
    /// The typed letters, without the repeats of a held key.
    pub(super) pressed: String,
    pub(super) action: Option<Action>,
    pub(super) pointer: Vec2,
}

impl Input {
    pub(super) fn is(&self, action: Action) -> bool {
        self.action == Some(action)
    }

    pub(super) fn clicked(&self, area: Rect) -> bool {
        matches!(self.action, Some(Action::Click(at)) if area.contains(at))
    }
}

enum Event {
    Letter { letter: char, is_repeat: bool },
    Action(Action),
}

pub(super) struct InputQueue {
    subscriber: usize,
    events: VecDeque<Event>,
}

impl InputQueue {
    pub(super) fn new() -> Self {
        Self { subscriber: register_input_subscriber(), events: VecDeque::new() }
    }

    pub(super) fn next_frame(&mut self) -> Input {
        repeat_all_miniquad_input(self, self.subscriber);
        // Nothing reads macroquad's own queue of letters, so it would grow for ever.
        clear_input_queue();
        let mut input = Input { pointer: canvas::from_window(mouse_position().into()), ..Input::default() };
        while let Some(&Event::Letter { letter, is_repeat }) = self.events.front() {
            self.events.pop_front();
            input.typed.push(letter);
            input.pressed.extend((!is_repeat).then_some(letter));
        }
        if input.typed.is_empty()
            && let Some(Event::Action(action)) = self.events.pop_front()
        {
            input.action = Some(action);
        }
        input
    }
}

/// Returns whether a key is meant as a shortcut. Control with Alt is not one: that is AltGr, which types letters.
fn is_shortcut(mods: KeyMods) -> bool {
    (mods.ctrl && !mods.alt) || mods.logo
}

impl EventHandler for InputQueue {
    fn update(&mut self) {}

    fn draw(&mut self) {}

    fn char_event(&mut self, letter: char, mods: KeyMods, is_repeat: bool) {
        if !letter.is_control() && !is_shortcut(mods) {
            self.events.push_back(Event::Letter { letter, is_repeat });
        }
    }

    fn key_down_event(&mut self, key: KeyCode, mods: KeyMods, is_repeat: bool) {
        self.events.push_back(Event::Action(match key {
            KeyCode::Backspace if is_shortcut(mods) => Action::Clear,
            KeyCode::Backspace => Action::Backspace,
            _ if is_repeat => return,
            KeyCode::Enter | KeyCode::KpEnter => Action::Enter,
            KeyCode::Escape => Action::Escape,
            KeyCode::Tab => Action::Tab,
            KeyCode::F3 => Action::Stats,
            KeyCode::V if is_shortcut(mods) => Action::Paste,
            _ => return,
        }));
    }

    fn mouse_button_down_event(&mut self, button: MouseButton, x: f32, y: f32) {
        if button == MouseButton::Left {
            let at = canvas::from_window(vec2(x, y) / screen_dpi_scale());
            self.events.push_back(Event::Action(Action::Click(at)));
        }
    }
}
