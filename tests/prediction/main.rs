//! Prediction and lag compensation. These tests are a program of their own, so that the others show that a game
//! without `predict` sends none of its frames.

mod calls;
mod confirmations;
mod effects;
#[path = "../behaviour/framing.rs"]
mod framing;
mod game;
mod other_clients;
mod pace;
mod property;
mod rewinding;
mod rig;
mod sessions;
mod smoothing;
mod stand_ins;
