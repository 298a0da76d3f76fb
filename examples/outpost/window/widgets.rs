//! Panels, buttons, bars and text fields.

use macroquad::{miniquad::window::clipboard_get, prelude::*};

use super::{
    canvas::{self, ACCENT, DIM, EDGE, NORMAL, PANEL, SPACE, TEXT},
    input::{Action, Input},
};

fn frame(area: Rect, fill: Color, edge: Color) {
    draw_rectangle(area.x, area.y, area.w, area.h, fill);
    draw_rectangle_lines(area.x, area.y, area.w, area.h, 2.0, edge);
}

pub(super) fn panel(area: Rect) {
    frame(area, PANEL, EDGE);
}

/// Draws a button, and returns whether it was clicked.
pub(super) fn button(input: &Input, area: Rect, label: &str) -> bool {
    let glow = if area.contains(input.pointer) { 0.35 } else { 0.14 };
    frame(area, ACCENT.with_alpha(glow), ACCENT.with_alpha(0.7));
    canvas::centered(label, area.center().x, area.center().y + 6.0, NORMAL, TEXT);
    input.clicked(area)
}

pub(super) fn bar(area: Rect, share: f32, color: Color) {
    draw_rectangle(area.x, area.y, area.w, area.h, EDGE);
    draw_rectangle(area.x, area.y, area.w * share, area.h, color);
}

/// One line of text that the player edits at its end.
pub(super) struct Field {
    pub(super) text: String,
    max_letters: usize,
}

impl Field {
    pub(super) fn new(text: &str, max_letters: usize) -> Self {
        let mut field = Self { text: String::new(), max_letters };
        field.append(text);
        field
    }

    fn append(&mut self, more: &str) {
        let room = self.max_letters - self.text.chars().count();
        self.text.extend(more.chars().filter(|letter| !letter.is_control()).take(room));
    }

    pub(super) fn edit(&mut self, input: &Input) {
        self.append(&input.typed);
        match input.action {
            Some(Action::Backspace) => _ = self.text.pop(),
            Some(Action::Clear) => self.text.clear(),
            Some(Action::Paste) => self.append(clipboard_get().unwrap_or_default().trim()),
            _ => {}
        }
    }

    pub(super) fn draw(&self, area: Rect, size: u16, hint: &str, has_focus: bool) {
        frame(area, SPACE, if has_focus { ACCENT } else { EDGE });
        let x = area.x + 8.0;
        let y = area.center().y + f32::from(size) * 0.36;
        let letters = self.text.chars().count();
        let shown = letters.min(canvas::columns(area.w - 18.0, size));
        match letters {
            0 => canvas::text(hint, x + 4.0, y, size, DIM),
            _ => canvas::text(&self.text.chars().skip(letters - shown).collect::<String>(), x, y, size, TEXT),
        }
        if has_focus && get_time().fract() < 0.6 {
            draw_rectangle(x + shown as f32 * canvas::letter_width(size), area.y + 7.0, 2.0, area.h - 14.0, ACCENT);
        }
    }
}
