//! Tests for what the public API cannot reach on loopback: the stricter trust policies, and peers that break the rules.

use std::{fs, path::Path, sync::Arc, time::Duration};

use farcall_core::internal::link::{CloseCause, Link, LinkContext, LinkEvent};
use quinn::crypto::rustls::QuicServerConfig;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use rustls::sign::{CertifiedKey, SingleCertAndKey};

use super::{connector::Connector, dial, driver::Driver, link::QuicLink, route::Route};
use crate::{
    DialConfig, Identity, ListenConfig,
    address::Address,
    listen,
    trust::{
        certificate,
        key_ring::KeyRing,
        known_servers,
        policy::{Policy, read_roots},
        tls,
    },
};

fn start(server: Address, policy: Policy) -> QuicLink {
    let (driver, config) = (Driver::shared().unwrap(), DialConfig::default());
    let (endpoint, bound) = dial::new_endpoint(&driver, &server, &server.known_targets(), &config).unwrap();
    dial::start(driver, Route::Straight(Connector::new(endpoint, server, policy, &config.limits).into()), bound, config)
}

fn first_event(link: &mut QuicLink, wanted: fn(&LinkEvent) -> bool) -> LinkEvent {
    let mut events = Vec::new();
    loop {
        let LinkContext { platform, wake } = link.context();
        platform.park(&wake, Duration::from_secs(30));
        assert!(wake.is_notified());
        wake.reset();
        link.receive(&mut events);
        if let Some(event) = events.drain(..).find(wanted) {
            return event;
        }
    }
}

/// Dials a server, and returns the reason if the client rejects it.
fn rejection(server: Address, policy: Policy) -> Option<String> {
    match first_event(&mut start(server, policy), |_| true) {
        LinkEvent::Opened(_) => None,
        LinkEvent::Closed(_, CloseCause::Rejected(why)) => Some(why),
        other => panic!("{other:?}"),
    }
}

/// Starts a plain QUIC server with no farcall logic, and passes its first connection to `with`.
fn bare_server(
    config: rustls::ServerConfig,
    with: impl FnOnce(quinn::Connection) + Send + 'static,
) -> (Arc<Driver>, Address) {
    let driver = Driver::start("impostor").unwrap();
    let _inside = driver.handle.enter();
    let config = quinn::ServerConfig::with_crypto(Arc::new(QuicServerConfig::try_from(config).unwrap()));
    let endpoint = quinn::Endpoint::server(config, "127.0.0.1:0".parse().unwrap()).unwrap();
    let address = Address::Ip(endpoint.local_addr().unwrap());
    tokio::spawn(async move { endpoint.accept().await.unwrap().await.map(with) });
    (driver.clone(), address)
}

fn honest_tls() -> rustls::ServerConfig {
    tls::server(Arc::new(KeyRing::new(&Identity::Ephemeral.load().unwrap()).unwrap())).unwrap()
}

fn issue(folder: &Path, name: &str) -> Identity {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let authority = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
    let key = KeyPair::generate().unwrap();
    let certificate = CertificateParams::new([name.to_owned()]).unwrap().signed_by(&key, &authority).unwrap();
    fs::write(folder.join("ca.pem"), authority.pem()).unwrap();
    fs::write(folder.join("chain.pem"), certificate.pem() + &authority.pem()).unwrap();
    fs::write(folder.join("key.pem"), key.serialize_pem()).unwrap();
    Identity::Pem { chain: folder.join("chain.pem"), key: folder.join("key.pem") }
}

#[test]
fn a_host_name_needs_a_certificate_for_that_name_from_a_trusted_authority() {
    for (name, trusted, accepted) in
        [("localhost", true, true), ("localhost", false, false), ("other.test", true, false)]
    {
        let folder = tempfile::tempdir().unwrap();
        let server =
            listen("127.0.0.1:0", ListenConfig { identity: issue(folder.path(), name), ..Default::default() }).unwrap();
        let roots =
            if trusted { read_roots(&folder.path().join("ca.pem")).unwrap() } else { rustls::RootCertStore::empty() };
        let policy = Policy::CaOrKnown { extra_roots: Some(roots), known_servers: None };
        let why = rejection(Address::Name("localhost".into(), server.local_addr().port()), policy);
        assert_eq!(why.is_none(), accepted, "{why:?}");
    }
}

#[test]
fn the_first_key_is_remembered_and_a_changed_one_is_rejected() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("known");
    let policy = || Policy::CaOrKnown { extra_roots: None, known_servers: Some(file.clone()) };
    let server = listen("127.0.0.1:0", ListenConfig::default()).unwrap();
    let address = Address::Ip(server.local_addr());
    assert_eq!(rejection(address.clone(), policy()), None);
    let edited = fs::read_to_string(&file).unwrap().to_uppercase().replace('\n', "  # mine\r\n\r\n ");
    fs::write(&file, &edited).unwrap();
    assert_eq!(rejection(address.clone(), policy()), None);

    drop(server);
    let _server = listen(&address.to_string(), ListenConfig::default()).unwrap();
    let why = rejection(address.clone(), policy()).unwrap();
    assert!(why.contains("has changed"), "{why}");
    assert!(why.contains(file.to_str().unwrap()), "{why}");
    assert_eq!(fs::read_to_string(&file).unwrap(), edited);

    fs::write(&file, "farcall known-servers 1\n\nnonsense\n").unwrap();
    assert!(rejection(address, policy()).unwrap().contains("line 3"));
}

#[test]
fn a_version_1_list_of_known_servers_is_read() {
    let sample = Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/samples/known-servers-1.txt"));
    let key = |server: &str| known_servers::look_up(sample, &Address::parse(server, None).unwrap()).unwrap();
    assert!(key("192.0.2.7:4433").unwrap().to_string().starts_with("aaaqeaye"));
    assert!(key("play.example.org:4433").unwrap().to_string().starts_with("eaqseize"));
    assert!(key("192.0.2.7:1").is_none());
}

#[test]
fn a_copied_certificate_without_its_key_is_rejected() {
    let real = Identity::Ephemeral.load().unwrap();
    let other = Identity::Ephemeral.load().unwrap();
    let pin = Policy::Pinned(certificate::fingerprint(&real.chain[0]).unwrap());
    let key = tls::provider().key_provider.load_private_key(other.key).unwrap();
    let mut config = honest_tls();
    config.cert_resolver = Arc::new(SingleCertAndKey::from(CertifiedKey::new(real.chain, key)));
    let (_driver, address) = bare_server(config, drop);
    assert!(rejection(address, pin).is_some());
}

#[test]
fn a_server_of_another_protocol_is_rejected_by_name() {
    let mut config = honest_tls();
    config.alpn_protocols = vec![b"farcall/999".into()];
    let (_driver, address) = bare_server(config, drop);
    assert!(rejection(address, Policy::Anyone).unwrap().contains("does not speak farcall/1"));
}

#[test]
fn a_repeated_or_unknown_lane_ends_the_connection() {
    for lanes in [[1, 1], [2, 16], [2, 255]] {
        let (_driver, address) = bare_server(honest_tls(), move |connection| {
            tokio::spawn(async move {
                for lane in lanes {
                    connection.open_uni().await.unwrap().write_all(&[lane]).await.unwrap();
                }
                connection.closed().await
            });
        });
        let mut client = start(address, Policy::Anyone);
        let end = first_event(&mut client, |event| matches!(event, LinkEvent::Closed(..)));
        assert!(matches!(end, LinkEvent::Closed(_, CloseCause::Lost)));
    }
}

#[test]
fn a_client_that_dials_a_host_name_gets_the_renewed_certificate() {
    let folder = tempfile::tempdir().unwrap();
    let identity = issue(folder.path(), "localhost");
    let server = listen("127.0.0.1:0", ListenConfig { identity, ..Default::default() }).unwrap();
    let address = Address::Name("localhost".into(), server.local_addr().port());
    let file = folder.path().join("known");
    let first_use = || Policy::CaOrKnown { extra_roots: None, known_servers: Some(file.clone()) };
    assert_eq!(rejection(address.clone(), first_use()), None);

    // Only the renewed certificate is signed by the new authority.
    issue(folder.path(), "localhost");
    let roots = read_roots(&folder.path().join("ca.pem")).unwrap();
    let by_name = || Policy::CaOrKnown { extra_roots: Some(roots.clone()), known_servers: None };
    let is_accepted = |_| {
        std::thread::sleep(Duration::from_millis(100));
        rejection(address.clone(), by_name()).is_none()
    };
    assert!((0..600).any(is_accepted));
    assert_eq!(rejection(address, first_use()), None);
}
