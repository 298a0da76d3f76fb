//! Tests of `discover`. It uses multicast, so the test runs in a network namespace that reaches nothing else.

use std::{env, process::Command};

use farcall::{ServerOptions, lan::Announcer};

use crate::rig::{TestServer, run};

const INSIDE: &str = "FARCALL_TEST_IS_ISOLATED";
const SET_UP: &str = "ip link set lo up && ip link add farcall0 type veth peer name farcall1 \
    && ip address add 10.77.0.1/24 dev farcall0 && ip link set farcall1 up && ip link set farcall0 up && exec \"$@\"";

#[test]
#[ignore = "needs root, `unshare` and `ip`"]
fn an_announced_server_is_found_and_its_invite_works() {
    if env::var_os(INSIDE).is_none() {
        let mut again = Command::new("unshare");
        again
            .args(["--net", "sh", "-c", SET_UP, "sh"])
            .arg(env::current_exe().unwrap())
            .args(["--ignored", "discover::"]);
        let result = again.env(INSIDE, "1").output().unwrap();
        return assert!(String::from_utf8_lossy(&result.stdout).contains("ok. 1 passed"), "{result:?}");
    }
    let server = ServerOptions::new().name("Ada\u{1b}").game("museum", "2").max_players(4).bind("0.0.0.0:0").unwrap();
    let _announcer = Announcer::start(&server).unwrap();
    let _server = TestServer::serve(server);
    let found = run(&["discover", "museum", "--for", "5s", "--json"]).json();
    run(&["list", found[0]["invite"].as_str().unwrap()]).exits(0).prints("Museum");
    run(&["discover", "museum"]).exits(0).prints("Ada").prints("0/4").prints("farcall://10.77.0.1:");
    run(&["discover", "chess", "--for", "1s"]).exits(1).says("found no server of `chess`");

    // Trust is tested here, because no other test has an address that is not loopback.
    let address = found[0]["invite"].as_str().unwrap().split('/').nth(2).unwrap();
    let folder = tempfile::tempdir().unwrap();
    run(&["list", address]).exits(3).says("--trust-on-first-use");
    run(&["list", address, "--trust-on-first-use", folder.path().join("known").to_str().unwrap()]).exits(0);
}
