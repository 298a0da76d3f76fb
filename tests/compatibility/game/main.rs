//! A small game that is built twice: on the released farcall, and on this checkout. So it uses only the released API.

mod older;
mod session;
mod zones;

use std::{
    env, io, process, thread,
    time::{Duration, Instant},
};

use farcall::Client;

const FRAME: Duration = Duration::from_millis(5);
const TIMEOUT: Duration = Duration::from_secs(30);

fn main() -> farcall::Result<()> {
    let args: Vec<String> = env::args().skip(1).collect();
    match args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["server"] => session::serve(),
        ["client", invite] => session::play(invite),
        ["older", invite] => older::play(invite),
        [role @ ("zone" | "standby"), name, ledger, bus] => zones::serve(name, ledger, bus, role == "standby"),
        ["travel", north] => zones::travel(north),
        ["audit", north, south] => zones::audit(north, south),
        _ => panic!("unknown arguments: {args:?}"),
    }
}

/// Prints the invite for the test, and ends this process when the test closes the standard input.
fn announce(invite: &str) {
    println!("{invite}");
    thread::spawn(|| process::exit(io::read_to_string(io::stdin()).is_err().into()));
}

/// Runs the client's frames until `condition` holds. A time-out panics with the caller's line.
#[track_caller]
fn run_until(client: &mut Client, mut condition: impl FnMut(&mut Client) -> bool) {
    let deadline = Instant::now() + TIMEOUT;
    while !condition(client) {
        assert!(Instant::now() < deadline, "timed out; the connection is {:?}", client.connection());
        client.flush();
        thread::sleep(FRAME);
        client.poll();
    }
}
