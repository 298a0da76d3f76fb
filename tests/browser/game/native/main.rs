//! The test game's server, and its native client. Each reads commands from its input, and answers on its output.

mod server;

use std::{env, error::Error, io, path::Path, sync::mpsc, thread, time::Duration};

use browser_game::{player::Player, rules};

const FRAME: Duration = Duration::from_millis(10);

fn main() -> Result<(), Box<dyn Error + Send + Sync>> {
    match env::args().skip(1).collect::<Vec<_>>().iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["serve", settings] => server::run(serde_json::from_str(settings)?)?,
        ["play"] => play(),
        ["registrations"] => println!("{}", rules::registrations().join("\n")),
        ["build", folder] => {
            // A debug build has the most object files for the linker to lose.
            web::build_wasm("browser-game", "dev", &Path::new(folder).join("tests"))?;
            web::build_wasm("arena-page", "web", &Path::new(folder).join("arena"))?;
        }
        _ => return Err("usage: serve SETTINGS | play | registrations | build FOLDER".into()),
    }
    Ok(())
}

/// The channel disconnects at the end of the input, so that no process outlives its test.
fn input_lines() -> mpsc::Receiver<String> {
    let (sender, lines) = mpsc::channel();
    thread::spawn(move || io::stdin().lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
    lines
}

fn play() {
    let (mut player, lines) = (Player::default(), input_lines());
    loop {
        match lines.recv_timeout(FRAME) {
            Ok(command) => player.start(&command),
            Err(mpsc::RecvTimeoutError::Timeout) => {}
            Err(mpsc::RecvTimeoutError::Disconnected) => return,
        }
        if let Some(result) = player.frame() {
            println!("{result}");
        }
    }
}
