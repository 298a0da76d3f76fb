//! Two zones, a dungeon and a chat service, with bots that trade, drop, pick up and cross over.

mod admin;
mod audit;
mod bots;
mod command_line;
mod game;
mod record;
mod server;

fn main() -> std::process::ExitCode {
    command_line::main()
}
