//! Hosts lobbies and chat for a browser. The page's code is in `lobby/`.

use std::{
    path::Path,
    process::{Command, ExitCode},
    time::Duration,
};

use farcall::ServerOptions;
use farcall_lobby::{
    chat::{ChatService, Posted},
    lobby::LobbyService,
};
use web::Outcome;

fn main() -> ExitCode {
    web::exit_code(host())
}

fn host() -> Outcome {
    let page = web::output_folder("lobby")?;
    let client = "../../clients/typescript";
    npm(client, &["install"])?;
    npm(client, &["run", "build"])?;
    npm("lobby", &["install"])?;
    npm("lobby", &["run", "build", "--", "--outDir", &page.to_string_lossy()])?;
    let origin = web::serve(&page)?;

    let mut server = ServerOptions::new().browsers_from([&origin]).bind("127.0.0.1:0")?;
    LobbyService::new().open(&mut server);
    ChatService::new().open(&mut server);
    server.on_any::<Posted>(|_, heard| println!("{}", heard.event.message));
    web::print_link(&origin, &server);
    loop {
        server.poll();
        server.flush();
        server.wait(Duration::from_secs(1));
    }
}

fn npm(folder: &str, args: &[&str]) -> Outcome {
    let mut npm = Command::new(if cfg!(windows) { "npm.cmd" } else { "npm" });
    npm.current_dir(Path::new(web::SOURCES).join(folder)).args(["--no-audit", "--no-fund"]).args(args);
    web::run(&mut npm, "Node.js 20.19 or later, with npm")
}
