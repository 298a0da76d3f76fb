//! What an operator sees: logs and counters. It is a binary of its own, because both are global.

use std::{
    collections::HashMap,
    io,
    sync::{
        Arc, Mutex,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use farcall::{ClientOptions, ServerOptions, Stats, Value, prelude::*, sim::Net};
use metrics::{Counter, Gauge, Histogram, HistogramFn, Key, KeyName, Metadata, Recorder, SharedString, Unit};

#[derive(Remote, Default)]
#[remote(singleton)]
struct Vault;

#[farcall::methods]
impl Vault {
    #[rpc(to = server)]
    fn open(&self) {}

    #[rpc(to = all, from = anyone)]
    fn knock(&self, _code: Code) {}
}

/// Its error quotes what it was given, as serde's own do.
#[derive(serde::Serialize, serde::Deserialize)]
#[serde(try_from = "String")]
struct Code(String);

impl TryFrom<String> for Code {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text.len() == 4 { Ok(Self(text)) } else { Err(format!("{text} is no code")) }
    }
}

#[derive(Clone, Default)]
struct Page(Arc<Mutex<Vec<u8>>>);

impl io::Write for Page {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[derive(Default)]
struct Board(Mutex<HashMap<String, Arc<AtomicU64>>>);

struct Samples(Arc<AtomicU64>);

impl HistogramFn for Samples {
    fn record(&self, _: f64) {
        self.0.fetch_add(1, Ordering::Relaxed);
    }
}

impl Board {
    fn cell(&self, key: &Key) -> Arc<AtomicU64> {
        let name = key.labels().fold(key.name().to_owned(), |name, label| format!("{name} {}", label.value()));
        self.0.lock().unwrap().entry(name).or_default().clone()
    }

    fn read(&self, name: &str) -> u64 {
        self.0.lock().unwrap()[name].load(Ordering::Relaxed)
    }
}

impl Recorder for Board {
    fn describe_counter(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}
    fn describe_gauge(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}
    fn describe_histogram(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}

    fn register_counter(&self, key: &Key, _: &Metadata<'_>) -> Counter {
        Counter::from_arc(self.cell(key))
    }

    fn register_gauge(&self, key: &Key, _: &Metadata<'_>) -> Gauge {
        Gauge::from_arc(self.cell(key))
    }

    fn register_histogram(&self, key: &Key, _: &Metadata<'_>) -> Histogram {
        Histogram::from_arc(Arc::new(Samples(self.cell(key))))
    }
}

#[test]
fn faults_are_counted_and_not_logged_one_by_one_and_secrets_stay_out() {
    let page = Page::default();
    let board = Board::default();
    let writer = page.clone();
    tracing_subscriber::fmt().with_max_level(tracing::Level::TRACE).with_writer(move || writer.clone()).init();
    let _recording = metrics::set_default_local_recorder(&board);

    let net = Net::new(1);
    let server_options = ServerOptions::new().password("hunter2");
    let options =
        ClientOptions::new().password("hunter2").player_key("hunter2").credentials(Value::new("hunter2").unwrap());
    tracing::info!("{server_options:?} {options:?}");
    let mut server = net.server_with(server_options).unwrap();
    server.approve_with(|_, request| {
        tracing::info!("{request:?} {:?}", request.credentials::<u32>());
        request.accept();
    });
    let seat = server.hold_seat(Duration::from_secs(9)).unwrap();
    let mut clients =
        [options, ClientOptions::new().password("hunter22")].map(|options| net.client_with(options).unwrap());
    server.spawn(Vault);
    for _ in 0..500 {
        clients[0].at(Vault::ID).open();
    }
    for code in ["1234", "hunter2"] {
        clients[0].at(Vault::ID).knock(Code(code.into()));
    }
    net.run(Duration::from_secs(2), &mut server, &mut clients);
    tracing::info!("{server:?} {clients:?} {seat:?}");

    let log = String::from_utf8(page.0.lock().unwrap().clone()).unwrap();
    assert_eq!(log.matches("`Vault.open` failed").count(), 6, "the 1st, 10th and 100th, on each side:\n{log}");
    assert!(log.contains("Vault.knock"), "{log}");
    assert!(!log.contains("hunter2"), "{log}");
    assert!(!log.contains(seat.invite()), "{log}");

    assert_eq!(board.read("farcall_calls_total Vault.open in"), 500);
    assert_eq!(board.read("farcall_call_bytes_total Vault.knock out"), 6);
    let Stats { bytes_sent, bytes_received, .. } = server.stats(clients[0].peer_id().unwrap()).unwrap();
    for (direction, bytes) in [("out", bytes_sent), ("in", bytes_received)] {
        // The last export was at most a second ago.
        assert!((bytes - 200..=bytes).contains(&board.read(&format!("farcall_bytes_total {direction}"))));
    }
    assert_eq!(board.read("farcall_faults_total Vault.open not_owner server"), 500);
    assert_eq!(board.read("farcall_turned_away_total refused"), 1);
    assert_eq!(board.read("farcall_poll_seconds"), 200);
    assert_eq!(["farcall_peers", "farcall_objects"].map(|name| f64::from_bits(board.read(name))), [1.0, 1.0]);
    assert!(f64::from_bits(board.read("farcall_backlog_bytes")) < 100_000.0);
}

#[derive(Remote, Default)]
struct Fuse;

#[farcall::methods]
impl Fuse {
    #[rpc(to = all)]
    fn blow(&self, cx: &mut Cx<Self>, on_server: bool) {
        assert!(cx.server().is_some() != on_server, "blown on the server: {on_server}");
    }
}

#[test]
fn panics_that_clients_report_do_not_hide_the_servers_own() {
    let page = Page::default();
    let writer = page.clone();
    let subscriber = tracing_subscriber::fmt().with_ansi(false).with_writer(move || writer.clone()).finish();
    let _logging = tracing::subscriber::set_default(subscriber);

    let net = Net::new(1);
    let mut server = net.server();
    let mut client = net.client();
    let fuse = server.spawn(Fuse);
    for on_server in [false, false, true] {
        net.run(Duration::from_secs(1), &mut server, [&mut client]);
        server.at(fuse).blow(on_server);
    }
    let log = String::from_utf8(page.0.lock().unwrap().clone()).unwrap();
    let level_of = |text: &str| log.lines().find(|line| line.contains(text))?.split_whitespace().nth(1);
    assert_eq!(level_of("blown on the server: true"), Some("ERROR"), "{log}");
    assert_eq!(level_of("its message is on the other machine"), Some("WARN"), "{log}");
}

#[derive(serde::Serialize, serde::Deserialize)]
enum Tone {
    Melodious,
}

#[derive(Remote, Default)]
struct Chime;

#[farcall::methods]
impl Chime {
    #[rpc(to = all, from = anyone)]
    fn ring(&self, _tone: Tone) {}
}

#[test]
fn arguments_are_counted_at_the_size_that_each_client_is_sent() {
    let board = Board::default();
    let _recording = metrics::set_default_local_recorder(&board);
    let net = Net::new(1);
    let mut server = net.server();
    let mut clients = [net.client(), net.client_with(ClientOptions::new().wire_version_1()).unwrap()];
    let id = server.spawn(Chime);
    net.run(Duration::from_secs(1), &mut server, &mut clients);
    clients[0].at(id).ring(Tone::Melodious);
    net.run(Duration::from_secs(2), &mut server, &mut clients);
    assert_eq!(board.read("farcall_call_bytes_total Chime.ring in"), 2);
    assert_eq!(board.read("farcall_call_bytes_total Chime.ring out"), 2 + 11);
}
