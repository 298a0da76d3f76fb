//! What `Zone::health`, the log and the metrics say about the ledger.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    process::{Command, Stdio},
    time::Duration,
};

use crate::{
    chaos::process::{Process, program},
    game::*,
    logs,
    rig::*,
};

on_both!(a_stall_and_its_end_show_in_the_health_and_the_log);

fn a_stall_and_its_end_show_in_the_health_and_the_log(mut rig: Rig) {
    logs::record();
    // The log is shared by all tests, so the zone has a name of its own.
    let name = if rig.bus.is_empty() { "stalled-file" } else { "stalled-server" };
    let count = |words: &str| logs::lines_with(name).iter().filter(|line| line.contains(words)).count();
    rig.start_with(name, rig.options(name).commit_every(Duration::from_millis(50)));
    assert_eq!(rig.zone(name).health().ledger_problem, None);
    assert_eq!(rig.zone(name).health().bus_problem, None);

    let mut sql = rig.sql();
    sql.run("BEGIN IMMEDIATE; UPDATE farcall_zones SET players = players");
    rig.zone(name).spawn(loot(1));
    rig.until(|_| (count("play is not being saved") > 0).then_some(()));
    let stalled = rig.zone(name).health();
    assert!(stalled.ledger_problem.is_some());
    assert!(stalled.commit_age > LEASE / 2, "{stalled:?}");

    sql.run("COMMIT");
    rig.until(|_| (count("the ledger works again") > 0).then_some(()));
    assert_eq!(rig.zone(name).health().ledger_problem, None);
    assert_eq!(count("play is not being saved"), 1);
    // The zone is idle from here on, and its age must stay low all the same.
    rig.run(LEASE / 2);
    rig.until(|rig| (rig.zone(name).health().commit_age < LEASE / 4).then_some(()));
}

#[test]
#[ignore = "needs the built examples"]
fn the_example_exports_to_prometheus() {
    let mut rig = Rig::embedded();
    let [metrics, no_bus] =
        [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap()).map(|it| it.local_addr().unwrap());
    let mut command = Command::new(program("zones"));
    command.args(["north", "--leashed", "--ledger", &rig.ledger, "--bus", &format!("nats://{no_bus}")]);
    command.args(["--metrics", &metrics.to_string()]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut zone = Process(command.spawn().unwrap());
    BufReader::new(zone.0.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    let page = rig.until(|_| {
        let mut stream = TcpStream::connect(metrics).ok()?;
        stream.write_all(b"GET /metrics HTTP/1.0\r\n\r\n").unwrap();
        let mut page = String::new();
        stream.read_to_string(&mut page).unwrap();
        page.contains("farcall_bus_up").then_some(page)
    });
    for line in
        [r#"farcall_ledger_up{zone="north"} 1"#, r#"farcall_bus_up{zone="north"} 0"#, "farcall_commit_age_seconds{"]
    {
        assert!(page.contains(line), "{page}");
    }
}
