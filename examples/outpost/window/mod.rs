//! The game in a window.

mod canvas;
mod chat;
mod controls;
mod effects;
mod hosting;
mod hud;
mod input;
mod journal;
mod listings;
mod lobby;
mod menu;
mod player_key;
mod scene;
mod session;
mod sprites;
mod widgets;

use std::{
    env, panic,
    sync::atomic::{AtomicBool, Ordering},
    thread,
    time::{Duration, Instant},
};

use macroquad::prelude::*;

use self::{input::InputQueue, menu::Menu, session::Session};
use crate::Outcome;

/// This limits the frame rate on displays that do not limit it themselves.
const MIN_FRAME: Duration = Duration::from_millis(7);

static IS_OPEN: AtomicBool = AtomicBool::new(false);

#[derive(Default)]
pub(crate) struct Options {
    name: String,
    matchmaker: String,
    has_lan: bool,
}

impl Options {
    pub(crate) fn parse(flags: &[&str]) -> Option<Self> {
        let mut options = Self { has_lan: true, ..Self::default() };
        let mut flags = flags.iter().copied();
        while let Some(flag) = flags.next() {
            match flag {
                "--name" => options.name = flags.next()?.into(),
                "--matchmaker" => options.matchmaker = flags.next()?.into(),
                "--no-lan" => options.has_lan = false,
                _ => return None,
            }
        }
        Some(options)
    }
}

pub(crate) fn run(options: Options) -> Outcome {
    open(options).map_err(|why| {
        let advice = "To see the game run without one: cargo run --example outpost -- demo";
        format!("there is no display to open a window on ({why}).\n{advice}").into()
    })
}

fn open(options: Options) -> Result<(), String> {
    if cfg!(target_os = "linux") && env::var_os("DISPLAY").is_none_or(|display| display.is_empty()) {
        return Err("DISPLAY is not set".into());
    }
    // macroquad can report only by a panic that it could not open a window.
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        if IS_OPEN.load(Ordering::Relaxed) {
            report(info);
        }
    }));
    let window_width = canvas::SIZE.x as i32;
    let window_height = canvas::SIZE.y as i32;
    let conf = Conf { window_title: "Outpost".into(), window_width, window_height, sample_count: 4, ..Conf::default() };
    panic::catch_unwind(|| macroquad::Window::from_config(conf, frames(options))).map_err(|cause| {
        if IS_OPEN.load(Ordering::Relaxed) {
            panic::resume_unwind(cause);
        }
        let text = cause.downcast_ref::<String>().map(String::as_str).or(cause.downcast_ref::<&str>().copied());
        text.unwrap_or("no reason was given").into()
    })
}

async fn frames(options: Options) {
    IS_OPEN.store(true, Ordering::Relaxed);
    // The game handles the quit itself, so that the session is dropped and disconnects cleanly.
    prevent_quit();
    canvas::load_font();
    let mut inputs = InputQueue::new();
    let mut menu = Menu::new(options);
    let mut session = None::<Session>;
    println!("screen: Menu");
    while !is_quit_requested() {
        let began = Instant::now();
        let input = inputs.next_frame();
        canvas::begin();
        match &mut session {
            None => session = menu.frame(&input),
            Some(running) => {
                if let Some(ending) = running.frame(&input) {
                    session = None;
                    menu.reopen(ending);
                    println!("screen: Menu");
                }
            }
        }
        next_frame().await;
        thread::sleep(MIN_FRAME.saturating_sub(began.elapsed()));
    }
}
