//! Tests of `console`, with piped input.

use std::{thread, time::Duration};

use crate::rig::{Running, TestServer};

#[test]
fn lines_share_one_player_and_json_needs_no_quotes() {
    let lines = "\u{feff}# a comment\r\n\ncall Ship jump [1.5, -2]\r\ncall Ship dig mass=8\nobjects --mine\nlist Rock\n\
                 call Museum echo 'two words' -1\ncall Museum echo text=\"a \\\" ]\" 2\ncall Museum echo it's 3\n\
                 watch --method flash --count 1 --json\nprofile --for 200ms\nhelp call\nquit\ncall Nothing at_all\n";
    (TestServer::start().console(&[], lines).exits(0))
        .prints("center=[1.5,-2.0] ore=42")
        .prints("  mass: u32")
        .prints(r#"["two words",-1,null]"#)
        .prints(r#"["a \" ]",2,null]"#)
        .prints(r#"["it's",3,null]"#)
        .prints(r#""event":"Flashed""#)
        .prints("Beacon.flash")
        .prints("NAME=VALUE");
}

#[test]
fn the_first_line_that_fails_gives_the_exit_code_and_the_rest_still_run() {
    let lines = "call Ship dig 99\ncal Ship\ncall Ship jump [1,\ncall Museum kind Miner\n";
    TestServer::start()
        .console(&[], lines)
        .exits(5)
        .says("'call'")
        .says("not closed")
        .says("line 1 ")
        .prints("\"Miner\"");
}

#[test]
fn it_ends_when_the_connection_does() {
    let result = TestServer::start().console(&[], "call Museum kick_me\nwatch --for 20s --type Rock\nlist\n");
    assert!(!result.exits(3).says(r"kicked: \u{1b}").out.contains("singleton"));
}

#[test]
fn it_keeps_up_while_it_waits_for_a_line() {
    // `objects` does not poll. So the console can only know the rock if it polled while it waited for a line.
    let server = TestServer::start();
    let mut console = Running::start(&mut server.command("console", &[]));
    console.type_in("objects --mine\n");
    assert!(console.next_line().contains("ore=50"));
    server.run("call", &["Ship", "dig", "33"]).exits(0);
    thread::sleep(Duration::from_secs(1));
    console.type_in("objects Rock\n");
    console.finish().exits(0).prints("mass=33");
}
