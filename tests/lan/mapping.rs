//! Port mapping, against the mock router.

use std::time::{Duration, Instant};

use farcall::{Server, ServerOptions, lan::PortMapping};

use crate::{eventually, gateway::Gateway};

struct Home {
    gateway: Gateway,
    server: Server,
    port: u16,
}

impl Home {
    fn new() -> Self {
        let server = farcall::bind("0.0.0.0:0").unwrap();
        Self { gateway: Gateway::start(), port: server.local_addr().port(), server }
    }

    fn map(&self, lease_seconds: u32) -> PortMapping {
        PortMapping::start_at(&self.server, self.gateway.address, lease_seconds).unwrap()
    }

    fn failure(&self) -> String {
        let error = outcome(&self.map(600)).unwrap_err().to_string();
        assert!(self.gateway.state().mappings.is_empty());
        error
    }
}

fn outcome(mapping: &PortMapping) -> farcall::Result<String> {
    eventually("the router's answer", || mapping.invite())
}

#[test]
fn a_port_is_mapped_until_the_handle_is_dropped() {
    let home = Home::new();
    let mapping = home.map(600);
    let port = home.port;
    let own = home.server.invite();
    let key = own.rsplit('/').next().unwrap();
    assert_eq!(outcome(&mapping).unwrap(), format!("farcall://203.0.113.7:{port}/{key}"));
    assert_eq!(home.gateway.state().mappings[&port], format!("UDP 127.0.0.1:{port} 600"));
    drop(mapping);
    assert!(home.gateway.state().mappings.is_empty());
}

#[test]
fn the_lease_is_renewed_and_a_new_address_is_noticed() {
    let home = Home::new();
    let mapping = home.map(1);
    outcome(&mapping).unwrap();
    home.gateway.state().mappings.clear();
    home.gateway.state().external_ip = "203.0.113.8";
    eventually("the new address", || outcome(&mapping).unwrap().contains("203.0.113.8").then_some(()));
    assert!(home.gateway.state().mappings.contains_key(&home.port));
}

#[test]
fn a_taken_port_and_permanent_leases_are_worked_around() {
    let home = Home::new();
    home.gateway.state().taken = Some(home.port);
    home.gateway.state().only_permanent = true;
    let mapping = home.map(600);
    let invite = outcome(&mapping).unwrap();
    let (outside, entry) = home.gateway.state().mappings.clone().pop_first().unwrap();
    assert!(outside != home.port, "{invite}");
    assert!(invite.contains(&format!(":{outside}/")), "{invite}");
    assert_eq!(entry, format!("UDP 127.0.0.1:{} 0", home.port));
    drop(mapping);
    assert!(home.gateway.state().mappings.is_empty());
}

#[test]
fn a_taken_port_with_no_alternative_is_explained() {
    let home = Home::new();
    home.gateway.state().taken = Some(home.port);
    home.gateway.state().only_same_port = true;
    assert!(home.failure().contains("start the server on another port"));
}

#[test]
fn a_refusal_is_explained_and_tried_again() {
    let home = Home::new();
    home.gateway.state().refusal = Some((501, "no\nway ".repeat(1_000)));
    let mapping = home.map(1);
    let error = outcome(&mapping).unwrap_err().to_string();
    assert!(error.contains("the router refused"), "{error}");
    assert!(error.contains("by hand"), "{error}");
    assert!(error.len() < 500, "{error}");
    assert!(!error.contains('\n'), "{error}");
    home.gateway.state().refusal = None;
    eventually("a mapping", || outcome(&mapping).ok());
}

#[test]
fn a_router_with_no_public_address_is_explained() {
    for (ip, words) in [("192.168.0.2", "double NAT"), ("100.72.0.9", "CGNAT"), ("0.0.0.0", "check its connection")] {
        let home = Home::new();
        home.gateway.state().external_ip = ip;
        let error = home.failure();
        assert!(error.contains(ip), "{error}");
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn silence_is_pending_and_then_explained() {
    let home = Home::new();
    home.gateway.state().is_silent = true;
    let mapping = home.map(600);
    assert!(mapping.invite().is_none());
    assert!(outcome(&mapping).unwrap_err().to_string().contains("no router answered; turn on UPnP"));
}

#[test]
fn a_router_that_hangs_does_not_hold_up_the_drop() {
    let home = Home::new();
    let mapping = home.map(600);
    outcome(&mapping).unwrap();
    home.gateway.state().hangs = true;
    let start = Instant::now();
    drop(mapping);
    assert!(start.elapsed() < Duration::from_secs(6));
}

#[test]
fn a_server_that_nobody_could_reach_fails_before_any_search() {
    let gateway = Gateway::start();
    let loopback = farcall::bind("127.0.0.1:0").unwrap();
    let offline = ServerOptions::new().offline().unwrap();
    for (server, words) in
        [(loopback, "loopback"), (offline, "no socket"), (farcall::sim::Net::new(1).server(), "no socket")]
    {
        let error = PortMapping::start_at(&server, gateway.address, 600).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
        assert!(error.contains("0.0.0.0"), "{error}");
    }
    assert_eq!(gateway.state().searches, 0);
}
