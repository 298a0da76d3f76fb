//! Tests with an HTTP/3 client that does what no browser would. tests/browser has the tests with real browsers.

use std::{sync::Arc, time::Duration};

use farcall_core::{
    Limits,
    internal::link::{Link, LinkEvent, ServerLink},
};
use quinn::{
    ClientConfig, Connection, ConnectionError, Endpoint, RecvStream, SendStream, crypto::rustls::QuicClientConfig,
};
use rustls::pki_types::CertificateDer;
use tokio::time::{sleep, timeout};
use web_transport_proto::{Capsule, ConnectRequest, ConnectResponse, Http3CapsuleReader};

use crate::{
    Invite, ListenConfig, QuicLink, listen,
    trust::{
        tls,
        verifier::{Rule, Verifier},
    },
    web_key::WebKey,
    web_wire,
};

fn run(test: impl Future<Output = ()>) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async { timeout(Duration::from_secs(60), test).await.unwrap() });
}

fn serve(change: impl FnOnce(&mut Limits)) -> QuicLink {
    let mut config = ListenConfig { accepts_browsers: true, ..ListenConfig::default() };
    change(&mut config.limits);
    listen("127.0.0.1:0", config).unwrap()
}

async fn connect(server: &QuicLink) -> Result<Connection, ConnectionError> {
    let tls = tls::client(Arc::new(Verifier::new(Rule::Anyone)), "h3").unwrap();
    let config = ClientConfig::new(Arc::new(QuicClientConfig::try_from(tls).unwrap()));
    let endpoint = Endpoint::client("127.0.0.1:0".parse().unwrap()).unwrap();
    endpoint.connect_with(config, server.local_addr(), "localhost").unwrap().await
}

fn request(path: &str) -> ConnectRequest {
    ConnectRequest::new(url::Url::parse(&format!("https://localhost{path}")).unwrap())
}

fn encoded(request: ConnectRequest) -> Vec<u8> {
    let mut bytes = Vec::new();
    request.encode(&mut bytes).unwrap();
    bytes
}

async fn open_session(server: &QuicLink) -> (Connection, SendStream, RecvStream) {
    let connection = connect(server).await.unwrap();
    let (mut send, mut receive) = connection.open_bi().await.unwrap();
    request(web_wire::PATH).write(&mut send).await.unwrap();
    ConnectResponse::read(&mut receive).await.unwrap();
    (connection, send, receive)
}

#[test]
fn a_server_accepts_no_browser_unless_it_is_asked_to() {
    run(async {
        let server = listen("127.0.0.1:0", ListenConfig::default()).unwrap();
        assert!(connect(&server).await.is_err());
        assert_eq!(server.web_invite(None), None);
    });
}

#[test]
fn a_request_that_is_late_too_large_or_for_another_path_is_refused_and_never_reaches_the_game() {
    let whole = encoded(request(web_wire::PATH));
    // A HEADERS frame that claims a gigabyte.
    let large = [1, 0xbf, 0xff, 0xff, 0xff];
    // 0x21 is a frame type that a receiver must skip.
    let padding = [0x21, 0].repeat(10_000);
    let cases = [
        (&[][..], "hello_timeout"),
        (&whole[..whole.len() - 1], "hello_timeout"),
        (&large, "large"),
        (&padding, "larger than 16384 bytes"),
        (&encoded(request("/admin")), "only the path /farcall/1"),
        (b"\0\x01x", "not a request for WebTransport"),
    ];
    for (bytes, expected) in cases {
        run(async {
            let seconds = if expected == "hello_timeout" { 1 } else { 50 };
            let mut server = serve(|limits| limits.hello_timeout = Duration::from_secs(seconds));
            let connection = connect(&server).await.unwrap();
            let (mut send, _receive) = connection.open_bi().await.unwrap();
            let _ = send.write_all(bytes).await;
            let why = connection.closed().await.to_string();
            assert!(why.contains(expected), "{why}");
            let mut events = Vec::new();
            server.receive(&mut events);
            assert!(events.is_empty());
        });
    }
}

#[test]
fn unfinished_handshakes_count_against_the_limit_on_connections() {
    run(async {
        let server =
            serve(|limits| (limits.connections_per_address, limits.hello_timeout) = (1, Duration::from_secs(50)));
        let mut silent = Vec::new();
        while let Ok(connection) = connect(&server).await {
            silent.push(connection);
            assert!(silent.len() < 40);
        }
    });
}

#[test]
fn a_stream_that_breaks_the_rules_ends_the_session() {
    let cases: [(&[u8], &str); 3] = [
        (&[0x21; 20_000], "streams that are not lanes"),
        (&[0x40, 0x54, 4, 0], "another session"),
        (&[0x40, 0x54, 0, 16], "out of range"),
    ];
    for (bytes, expected) in cases {
        run(async {
            let server = serve(|_| {});
            let (connection, _request, response) = open_session(&server).await;
            let mut stream = connection.open_uni().await.unwrap();
            stream.write_all(bytes).await.unwrap();
            let close = Http3CapsuleReader::new(response).read().await.unwrap();
            let Some(Capsule::CloseWebTransportSession { code: 1, reason }) = close else { panic!("{close:?}") };
            assert!(reason.contains(expected), "{reason}");
        });
    }
}

#[test]
fn endless_capsules_end_the_session() {
    run(async {
        let server = serve(|_| {});
        let (connection, mut request, _response) = open_session(&server).await;
        // Each is a DATA frame with an empty capsule of a reserved type.
        let _ = request.write_all(&[0, 2, 0x17, 0].repeat(5_000)).await;
        assert!(matches!(connection.closed().await, ConnectionError::ApplicationClosed(_)));
    });
}

#[test]
fn a_header_may_use_long_numbers_and_arrive_in_pieces() {
    run(async {
        let mut server = serve(|_| {});
        let (connection, _request, _response) = open_session(&server).await;
        let mut stream = connection.open_uni().await.unwrap();
        for byte in [0x80, 0, 0, 0x54, 0x40, 0, 3, b'x'] {
            stream.write_all(&[byte]).await.unwrap();
            sleep(Duration::from_millis(2)).await;
        }
        let mut events = Vec::new();
        while events.len() < 2 {
            sleep(Duration::from_millis(2)).await;
            server.receive(&mut events);
        }
        assert!(matches!(&events[..], [LinkEvent::Opened(_), LinkEvent::Stream(_, 3, bytes)] if bytes == "x"));
    });
}

#[test]
fn the_server_presents_a_certificate_that_its_web_invite_predicts() {
    run(async {
        let server = serve(|_| {});
        let key = server.web_invite(None).unwrap().parse::<Invite>().unwrap().web_key.unwrap();
        let chain = connect(&server).await.unwrap().peer_identity().unwrap().downcast::<Vec<CertificateDer>>().unwrap();
        let week = web_wire::week_of(std::time::UNIX_EPOCH.elapsed().unwrap());
        assert!([week - 1, week].iter().any(|&week| web_wire::certificate(&key, week) == *chain[0]));
    });
}

/// A page that was built today must still compute the certificates of every later server.
#[test]
fn the_certificates_stay_as_they_are_in_the_sample() {
    let mut lines =
        include_str!("../../../tests/samples/web-invite-1.txt").lines().filter(|line| !line.starts_with('#'));
    let key: WebKey = lines.next().unwrap().parse::<Invite>().unwrap().web_key.unwrap();
    let weeks: Vec<_> = lines.map(|line| line.split_once(' ').unwrap()).collect();
    assert_eq!(weeks.len(), 3);
    for (week, expected) in weeks {
        assert_eq!(data_encoding::BASE64.encode(&web_wire::certificate(&key, week.parse().unwrap())), expected);
    }
}
