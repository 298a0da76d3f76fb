//! Hosts the arena for a browser, with bots to play against. The page's code is in `arena/`.

use std::{env, fs, path::Path, process::ExitCode};

use farcall::ServerOptions;
use web::Outcome;

const DEFAULT_BOTS: usize = 3;

fn main() -> ExitCode {
    web::exit_code(host())
}

fn host() -> Outcome {
    let bots = env::args().nth(1).map_or(Ok(DEFAULT_BOTS), |count| count.parse());
    let bots = bots.map_err(|_| "usage: web_arena [NUMBER OF BOTS]")?;
    let page = web::output_folder("arena")?;
    web::build_wasm("arena-page", "web", &page)?;
    for file in ["index.html", "main.js"] {
        fs::copy(Path::new(web::SOURCES).join("arena").join(file), page.join(file))?;
    }
    let origin = web::serve(&page)?;
    arena::serve(ServerOptions::new().browsers_from([&origin]), "127.0.0.1:0", bots, |server| {
        web::print_link(&origin, server);
    })
}
