//! Tests of the command against zones, which may send it to another server.

use std::{
    net::UdpSocket,
    path::Path,
    sync::mpsc,
    thread::{self, JoinHandle},
    time::Duration,
};

use farcall::prelude::*;
use farcall_cluster::{HandOffError, InZone, ZoneOptions};

use crate::rig::{RunResult, Running, command, run};

#[derive(Remote, Default)]
#[remote(singleton)]
struct Signpost;

#[farcall::methods]
impl Signpost {
    #[rpc(to = server, from = anyone)]
    fn zone(&self, cx: &mut ServerCx<Self>) -> String {
        cx.zone_name().into()
    }

    #[rpc(to = server, from = anyone)]
    fn travel(&self, cx: &mut ServerCx<Self>, to: String) -> Reply<Result<(), HandOffError>> {
        cx.hand_off(cx.caller(), &to)
    }
}

fn options(folder: &Path, name: &str) -> ZoneOptions {
    // With this lease, no zone counts as down because the test machine is busy.
    ZoneOptions::new(name).ledger(folder.join("world.db").to_str().unwrap()).lease(Duration::from_secs(60))
}

struct TestZone {
    invite: String,
    address: String,
    running: Option<(mpsc::Sender<()>, JoinHandle<()>)>,
}

impl TestZone {
    fn start(options: ZoneOptions) -> Self {
        let mut zone = options.start("127.0.0.1:0").unwrap();
        zone.spawn_singleton(Signpost);
        let (invite, address) = (zone.invite(), zone.local_addr().to_string());
        let (running, ended) = mpsc::channel();
        let thread = thread::spawn(move || {
            while ended.recv_timeout(Duration::from_millis(5)) == Err(mpsc::RecvTimeoutError::Timeout) {
                zone.poll().unwrap();
                zone.flush();
            }
            zone.close().unwrap();
        });
        Self { invite, address, running: Some((running, thread)) }
    }

    fn call(&self, more: &[&str]) -> RunResult {
        run(&[&["call", &self.invite, "Signpost", "zone", "--player-key", "ada"], more].concat())
    }
}

impl Drop for TestZone {
    fn drop(&mut self) {
        let (running, thread) = self.running.take().unwrap();
        drop(running);
        let _ = thread.join();
    }
}

#[test]
fn it_says_which_zone_ran_a_call_and_gives_up_on_a_zone_that_is_down() {
    let folder = tempfile::tempdir().unwrap();
    let south = TestZone::start(options(folder.path(), "south"));
    let north = TestZone::start(options(folder.path(), "north"));
    assert_eq!(south.call(&[]).exits(0).prints("south").err, "");

    let note = format!("`Signpost.zone` ran on `south` at {}, instead of {}", south.address, north.address);
    assert_eq!(north.call(&["--json"]).says(&note).json(), "south");
    run(&["objects", &north.invite, "--player-key", "ada"]).exits(0).says("this player was sent to `south`");

    let mut console = Running::start(&mut command(&["console", &north.invite, "--player-key", "ada"]));
    console.type_in("call Signpost zone\n");
    console.finish().exits(0).says(&note);

    // Without the time-out, the client would keep trying for longer than the harness waits.
    drop(south);
    north.call(&["--timeout", "2s"]).exits(3).says("the zone `south`, which did not let it in within 2s");
}

#[test]
fn a_console_says_so_after_a_hand_off() {
    let folder = tempfile::tempdir().unwrap();
    let _west = TestZone::start(options(folder.path(), "west"));
    let east = TestZone::start(options(folder.path(), "east"));
    let mut console = Running::start(&mut command(&["console", &east.invite, "--player-key", "ada"]));
    console.type_in("call Signpost travel west\n");
    assert_eq!(console.next_line(), r#"{"Ok":null}"#);
    // The player moves only after the commit, so a call may still run here, or fail. `objects` always prints one line.
    let has_arrived = |_| {
        console.type_in("call Signpost zone\nobjects Signpost\n");
        let lines = std::iter::repeat_with(|| console.next_line());
        lines.take_while(|line| !line.starts_with("Signpost")).last().is_some_and(|zone| zone.contains("west"))
    };
    assert!((0..5_000).any(has_arrived));
    let result = console.finish().says("`Signpost.zone` ran on `west`");
    assert!(!result.err.contains("`Signpost.travel` ran on"), "{}", result.err);
}

#[test]
fn status_works_on_a_zone_and_on_its_standby() {
    let folder = tempfile::tempdir().unwrap();
    let zone = TestZone::start(options(folder.path(), "north"));
    assert_eq!(run(&["status", &zone.invite, "--json"]).json()["name"], "north");

    let address = UdpSocket::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
    let (standby, standby_address) = (options(folder.path(), "north").standby(), address.clone());
    // The thread is left waiting, because a standby cannot be stopped before it takes over.
    thread::spawn(move || standby.start(standby_address).map(drop));
    let status = run(&["status", &address, "--json", "--timeout", "30s"]).json();
    assert_eq!(status["name"], "north");
    assert_ne!(status["invite"], *zone.invite);
}
