//! A surface of a fixed size that is scaled to fit the window, with its colours and its text.

use farcall::Escaped;
use macroquad::prelude::*;

pub(super) const SIZE: Vec2 = vec2(1040.0, 720.0);

pub(super) const SPACE: Color = Color::from_hex(0x080b16);
pub(super) const PANEL: Color = Color::from_hex(0x111829);
pub(super) const EDGE: Color = Color::from_hex(0x2a3858);
pub(super) const TEXT: Color = Color::from_hex(0xe2e9f7);
pub(super) const DIM: Color = Color::from_hex(0x8492b0);
pub(super) const ACCENT: Color = Color::from_hex(0x56d4ff);
pub(super) const GOOD: Color = Color::from_hex(0x6ee7a0);
pub(super) const BAD: Color = Color::from_hex(0xff6470);
pub(super) const ORE: Color = Color::from_hex(0xffcf5a);

pub(super) const SMALL: u16 = 13;
pub(super) const NORMAL: u16 = 16;
pub(super) const LARGE: u16 = 26;
pub(super) const HUGE: u16 = 56;

/// Returns a ship's colour.
pub(super) fn paint(number: u8) -> Color {
    const PAINTS: [u32; 8] = [0x56d4ff, 0x8cf27a, 0xc9a2ff, 0xfff08a, 0x5af2d2, 0x7c9cff, 0xffffff, 0xd8c0a0];
    Color::from_hex(PAINTS[usize::from(number) % PAINTS.len()])
}

pub(super) fn load_font() {
    if let Ok(font) = load_ttf_font_from_bytes(epaint_default_fonts::HACK_REGULAR) {
        set_default_font(font);
    }
}

fn camera() -> Camera2D {
    let window = vec2(screen_width(), screen_height()).max(Vec2::ONE);
    Camera2D { target: SIZE / 2.0, zoom: 2.0 * (window / SIZE).min_element() / window, ..Camera2D::default() }
}

pub(super) fn from_window(point: Vec2) -> Vec2 {
    camera().screen_to_world(point)
}

/// Starts a frame, and draws the stars.
pub(super) fn begin() {
    set_camera(&camera());
    clear_background(SPACE);
    let mut sky = fastrand::Rng::with_seed(1);
    let time = get_time() as f32;
    for _ in 0..170 {
        let at = vec2(sky.f32(), sky.f32()) * SIZE;
        let size = 1.0 + sky.f32();
        let twinkle = 0.3 + 0.2 * (time * (0.5 + sky.f32()) + at.x).sin();
        draw_rectangle(at.x, at.y, size, size, TEXT.with_alpha(twinkle));
    }
}

/// Returns the width of a letter. All letters of the font are equally wide.
pub(super) fn letter_width(size: u16) -> f32 {
    f32::from(size) * 0.602
}

/// Returns how many letters fit in a width.
pub(super) fn columns(width: f32, size: u16) -> usize {
    (width / letter_width(size)) as usize
}

/// Draws a text, with its baseline at `y`.
pub(super) fn text(words: &str, x: f32, y: f32, size: u16, color: Color) {
    draw_text(words, x.round(), y.round(), size.into(), color);
}

pub(super) fn centered(words: &str, x: f32, y: f32, size: u16, color: Color) {
    text(words, x - words.chars().count() as f32 * letter_width(size) / 2.0, y, size, color);
}

/// Escapes a peer's text, and cuts it to `max` letters.
pub(super) fn clipped(words: &str, max: usize) -> String {
    let words = Escaped(words).to_string();
    if words.chars().count() <= max { words } else { words.chars().take(max - 1).chain(['…']).collect() }
}

/// Breaks a text into lines, at spaces where it can.
pub(super) fn wrapped(words: &str, columns: usize) -> Vec<String> {
    let letters = words.chars().collect::<Vec<_>>();
    let mut lines = Vec::new();
    let mut rest = &letters[..];
    while rest.len() > columns {
        let end = rest[..columns].iter().rposition(|&letter| letter == ' ').map_or(columns, |space| space + 1);
        lines.push(rest[..end].iter().collect());
        rest = &rest[end..];
    }
    lines.push(rest.iter().collect());
    lines
}

/// Draws as much of a peer's text as fits in an area.
pub(super) fn paragraph(words: &str, area: Rect, size: u16, color: Color) {
    let height = f32::from(size) + 4.0;
    let columns = columns(area.w, size);
    let rows = (area.h / height) as usize;
    for (row, line) in wrapped(&clipped(words, rows * columns), columns).iter().take(rows).enumerate() {
        text(line, area.x, area.y + f32::from(size) + height * row as f32, size, color);
    }
}
