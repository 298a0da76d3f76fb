//! A guest, who finds the host on the LAN or has its invite.

use std::{
    thread,
    time::{Duration, Instant},
};

use farcall::{ClientOptions, Escaped, lan::Browser};

use crate::{FRAME, GAME, Outcome, VERSION, terminal::Terminal};

const SEARCH: Duration = Duration::from_secs(5);

pub(crate) fn run(name: &str, invite: Option<&str>) -> Outcome {
    let invite = match invite {
        Some(invite) => invite.to_owned(),
        None => find_host()?,
    };
    let mut terminal = Terminal::new(ClientOptions::new().name(name).game(GAME, VERSION).connect(invite)?);
    while terminal.update()? {
        terminal.wait();
    }
    Ok(())
}

/// Returns the invite of the first host that answers.
fn find_host() -> Outcome<String> {
    println!("looking for a host on the local network");
    let browser = Browser::start(GAME)?;
    let began = Instant::now();
    while began.elapsed() < SEARCH {
        if let Some(host) = browser.servers().into_iter().find(|host| host.version == VERSION) {
            println!("found {}", Escaped(&host.name));
            return Ok(host.invite);
        }
        thread::sleep(FRAME);
    }
    Err(format!(
        "found no host on the local network in {SEARCH:?}. Start one with `host`, let UDP port 5353 through the \
         firewall, or paste the host's invite: `join NAME INVITE`"
    )
    .into())
}
