//! A slow link to PostgreSQL only delays a zone, and a dead one never hangs it.

use std::{
    sync::mpsc::{Receiver, channel},
    thread,
};

use farcall::prelude::*;
use farcall_cluster::{InZone, Zone, ZoneOptions};

use crate::{
    game::*,
    relay::Relay,
    rig::*,
    servers::{self, Certificates},
};

#[derive(Remote, Default)]
#[remote(durable)]
struct Mural {
    #[remote(server_only)]
    text: String,
}

/// Returns a mural whose text does not repeat, so that pieces in the wrong order would show.
fn mural(bytes: usize) -> Mural {
    Mural { text: (0..bytes / 8).map(|number| format!("{number:7},")).collect() }
}

fn murals(zone: &Zone) -> Vec<String> {
    let mut texts: Vec<_> = zone.iter::<Mural>().map(|(_, mural)| mural.text.clone()).collect();
    texts.sort_unstable();
    texts
}

fn through(relay: &Relay, url: &str, port: u16) -> String {
    url.replace(&format!(":{port}/"), &format!(":{}/", relay.port))
}

fn start_in_background(options: ZoneOptions) -> Receiver<farcall::Result<Zone>> {
    let (sender, outcome) = channel();
    thread::spawn(move || sender.send(options.start("127.0.0.1:0")).is_ok());
    outcome
}

/// Returns a rig on the shared servers, and the options of a zone that reaches the ledger through a relay.
fn relayed() -> (Rig, Relay, ZoneOptions) {
    let rig = Rig::on_servers();
    let port = servers::shared().0.port;
    let relay = Relay::to(port);
    let options = rig.options("north").ledger(through(&relay, &rig.ledger, port));
    (rig, relay, options)
}

#[test]
#[ignore = "needs PostgreSQL and NATS installed"]
fn a_large_commit_and_a_large_load_finish_on_a_slow_link_and_the_standby_waits() {
    let certificates = Certificates::new();
    let postgres = certificates.start_postgres();
    let relay = Relay::slow(postgres.port, 1_000_000);
    let mut rig = Rig::at(postgres.new_database(), String::new());
    let slow = format!("{}?sslrootcert={}", through(&relay, &rig.ledger, postgres.port), certificates.path("ca.pem"));

    let faults = rig.start_with("north", rig.options("north").ledger(&slow)).inbox::<Fault>();
    let standby = start_in_background(rig.options("north").standby());
    // The one large value and the many small ones each take longer than the lease.
    for bytes in [3_000_000].into_iter().chain([1_000; 3_000]) {
        rig.zone("north").spawn(mural(bytes));
    }
    let saved = murals(rig.zone("north"));
    rig.commit("north");
    rig.commit("north");
    assert_eq!(faults.drain().len(), 0);
    assert!(standby.try_recv().is_err());

    rig.crash("north");
    let _replaced = standby.recv().unwrap().unwrap();
    let standby = start_in_background(rig.options("north").standby());
    assert!(murals(rig.start_with("north", rig.options("north").ledger(&slow))) == saved);
    rig.commit("north");
    assert!(standby.try_recv().is_err());
    rig.zones.clear();
    standby.recv().unwrap().unwrap();
}

#[test]
#[ignore = "needs PostgreSQL and NATS installed"]
fn values_of_any_size_are_saved_replaced_and_deleted() {
    let mut rig = Rig::on_servers();
    let zone = rig.start("north");
    let sizes = (32_704..32_800).step_by(8).chain([200_000, 65_536, 0, 100_000]);
    let ids: Vec<_> = sizes.map(|bytes| zone.spawn(mural(bytes))).collect();
    let items: Vec<_> = (0..3_000).map(|item| zone.spawn(loot(item))).collect();
    rig.commit("north");
    let zone = rig.zone("north");
    *zone.get_mut(ids[0]).unwrap() = mural(70_000);
    for &item in &items[1..] {
        zone.despawn(item);
    }
    let saved = murals(zone);
    assert!(murals(rig.restart("north")) == saved);
    assert_eq!(rig.items(), [0]);
}

#[test]
#[ignore = "needs PostgreSQL and NATS installed"]
fn a_commit_on_a_link_that_goes_silent_fails_and_is_repeated() {
    let (mut rig, relay, options) = relayed();
    let faults = rig.start_with("north", options).inbox::<Fault>();
    relay.go_silent_after(100_000);
    rig.zone("north").spawn(mural(200_000));
    let saved = rig.zone("north").committed();
    rig.until(|_| relay.is_silent().then_some(()));
    relay.resume();
    let fault = rig.until(|_| faults.drain().next()).event.to_string();
    assert!(fault.contains("has not answered"), "{fault}");
    assert_eq!(rig.outcome(saved), Ok(()));
    assert_eq!(rig.sql().count("farcall_objects"), 1);
}

#[test]
#[ignore = "needs PostgreSQL and NATS installed"]
fn a_zone_that_freezes_in_a_large_commit_does_not_block_its_successor() {
    let (mut rig, relay, options) = relayed();
    rig.start_with("north", options.lease(NEVER)).spawn(loot(1));
    rig.commit("north");
    relay.go_silent_after(100_000);
    rig.zone("north").spawn(mural(200_000));
    let _unsaved = rig.zone("north").committed();
    rig.until(|_| relay.is_silent().then_some(()));
    rig.crash("north");
    assert_eq!(murals(rig.start("north")).len(), 0);
    assert_eq!(rig.items(), [1]);
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs PostgreSQL and NATS installed"]
fn a_zone_that_freezes_in_a_large_load_does_not_block_its_successor() {
    let (mut rig, relay, options) = relayed();
    // This is more than the sockets' buffers hold, so the database is still sending when the link stops.
    rig.start("north").spawn(Mural { text: "x".repeat(15_000_000) });
    rig.zones.clear();
    relay.go_silent_after(100_000);
    let _frozen = start_in_background(options);
    rig.until(|_| relay.is_silent().then_some(()));
    assert_eq!(rig.start("north").iter::<Mural>().count(), 1);
}

#[test]
#[ignore = "needs PostgreSQL and NATS installed"]
fn a_lock_that_is_never_released_is_reported() {
    let mut rig = Rig::on_servers();
    let faults = rig.start("north").inbox::<Fault>();
    let mut operator = rig.sql();
    operator.run("BEGIN; LOCK TABLE farcall_objects");
    let starting = start_in_background(rig.options("south"));
    rig.zone("north").spawn(loot(1));
    let saved = rig.zone("north").committed();
    let fault = rig.until(|_| faults.drain().next()).event.to_string();
    assert!(fault.contains("holds the lock"), "{fault}");
    let error = starting.recv().unwrap().unwrap_err().to_string();
    assert!(error.contains("holds the lock"), "{error}");
    operator.run("COMMIT");
    assert_eq!(rig.outcome(saved), Ok(()));
}

#[test]
#[ignore = "needs PostgreSQL and NATS installed"]
fn a_host_that_goes_silent_while_connecting_is_given_up_for_the_next() {
    let (mut rig, relay, _) = relayed();
    let port = servers::shared().0.port;
    let silent = format!("{}?connect_timeout=1", through(&relay, &rig.ledger, port));
    // The first stops before TLS has begun, and the second in the middle of logging in.
    for (url, bytes) in [(format!("{silent}&sslmode=require"), 0), (silent, 100)] {
        relay.go_silent_after(bytes);
        let error = rig.options("north").ledger(url).start("127.0.0.1:0").unwrap_err().to_string();
        assert!(error.contains("has not answered for 1 s"), "{error}");
    }
    let both = rig.ledger.replace("@127", &format!("@127.0.0.1:{},127", relay.port));
    rig.start_with("north", rig.options("north").ledger(format!("{both}?connect_timeout=3")));
    rig.commit("north");
}
