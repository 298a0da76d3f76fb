//! The next build of the game. It differs from `main.rs` only in a struct that it saves.

mod admin;
mod audit;
mod bots;
mod command_line;
mod game;
#[path = "next_record.rs"]
mod record;
mod server;

fn main() -> std::process::ExitCode {
    command_line::main()
}
