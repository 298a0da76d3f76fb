//! What only PostgreSQL and NATS can show: lost answers, outages, credentials and TLS.

use std::{
    io::{self, Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    thread,
};

use farcall::{ErrorKind, prelude::*};
use farcall_cluster::{HandOffError, InZone};

use crate::{
    game::*,
    rig::*,
    servers::{self, Nats, Postgres},
};

/// Relays connections to `port`. While the returned flag is set, the next connection that writes objects is cut at its
/// commit.
fn cutting_relay(port: u16, passes_the_commit_on: bool) -> (u16, Arc<AtomicBool>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let is_armed = Arc::new(AtomicBool::new(false));
    let result = (listener.local_addr().unwrap().port(), is_armed.clone());
    let relay = move |mut zone: TcpStream, is_armed: Arc<AtomicBool>| -> io::Result<()> {
        let mut database = TcpStream::connect(("127.0.0.1", port))?;
        let mut from = database.try_clone()?;
        let mut to = zone.try_clone()?;
        thread::spawn(move || io::copy(&mut from, &mut to));
        let mut buffer = [0; 1 << 16];
        let mut commit_is_next = false;
        while let len @ 1.. = zone.read(&mut buffer)? {
            if commit_is_next && is_armed.swap(false, SeqCst) {
                zone.shutdown(Shutdown::Both)?;
                return database
                    .write_all(&buffer[..if passes_the_commit_on { len } else { 0 }])
                    .and(database.shutdown(Shutdown::Write));
            }
            commit_is_next = buffer[..len].windows(4).any(|window| window == b"Loot");
            database.write_all(&buffer[..len])?;
        }
        database.shutdown(Shutdown::Both)
    };
    thread::spawn(move || {
        for zone in listener.incoming().flatten() {
            let is_armed = is_armed.clone();
            thread::spawn(move || relay(zone, is_armed));
        }
    });
    result
}

#[test]
#[ignore = "needs PostgreSQL and NATS installed"]
fn a_commit_whose_outcome_is_unknown_is_made_exactly_once() {
    for was_made in [true, false] {
        let mut rig = Rig::on_servers();
        let port = servers::shared().0.port;
        let (relay, is_armed) = cutting_relay(port, was_made);
        let ledger = rig.ledger.replace(&format!(":{port}/"), &format!(":{relay}/"));
        let first = rig.start_with("north", rig.options("north").ledger(ledger)).spawn(loot(1));
        rig.commit("north");
        let mut sql = rig.sql();
        sql.run(
            "CREATE TABLE writes (id BIGINT);
            CREATE FUNCTION note() RETURNS trigger AS 'BEGIN INSERT INTO writes VALUES (NEW.id); RETURN NEW; END' LANGUAGE plpgsql;
            CREATE TRIGGER noted AFTER INSERT OR UPDATE ON farcall_objects FOR EACH ROW EXECUTE FUNCTION note()",
        );
        let faults = rig.zone("north").inbox::<Fault>();
        is_armed.store(true, SeqCst);
        rig.zone("north").despawn(first);
        rig.zone("north").spawn(loot(2));
        rig.commit("north");
        assert_eq!((is_armed.load(SeqCst), faults.drain().len(), sql.count("writes")), (false, 1, 1));
        rig.zone("north").spawn(loot(3));
        rig.restart("north");
        assert_eq!(rig.items(), [2, 3]);
    }
}

#[test]
#[ignore = "needs PostgreSQL and NATS installed"]
fn play_goes_on_through_an_outage_of_the_ledger_or_the_bus() {
    let postgres = Postgres::start(None);
    let mut nats = Nats::start(&[]);
    let mut rig = Rig::at(postgres.new_database(), nats.url());
    rig.start("north");
    rig.start("south");
    rig.meet();
    let (ada, hero) = rig.join("ada", "north");
    let travel = |rig: &mut Rig| {
        let reply = rig.clients[ada].at(hero).travel("south".into());
        rig.outcome(reply).unwrap()
    };

    let faults = rig.zone("north").inbox::<Fault>();
    postgres.control("stop");
    rig.zone("north").get_mut(hero).unwrap().bag = vec![1];
    let saved = rig.zone("north").committed();
    let fault = rig.until(|_| faults.drain().next()).event.to_string();
    assert!(fault.contains("the ledger postgres://127.0.0.1"), "{fault}");
    assert!(!fault.contains("word"), "{fault}");
    assert_eq!((travel(&mut rig), saved.try_take()), (Err(HandOffError::NotSaving), None));
    postgres.control("start");
    assert_eq!(rig.outcome(saved), Ok(()));

    nats.kill();
    assert_eq!(travel(&mut rig), Err(HandOffError::Down));
    nats.resume(&[]);
    rig.until(|rig| travel(rig).ok());
    rig.until_in(ada, "south");
    assert_eq!(rig.items(), [1]);
}

#[test]
#[ignore = "needs PostgreSQL and NATS installed"]
fn both_take_credentials_and_tls() {
    let folder = tempfile::tempdir().unwrap();
    let save = |name: &str, text: String| {
        std::fs::write(folder.path().join(name), text).unwrap();
        folder.path().join(name).display().to_string()
    };
    let [own, other] = [(); 2].map(|()| rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap());
    let trusted = save("own.pem", own.cert.pem());
    let key = save("key.pem", own.signing_key.serialize_pem());
    let stranger = save("other.pem", other.cert.pem());
    let postgres = Postgres::start(Some((&own.cert.pem(), &own.signing_key.serialize_pem())));
    let nats = Nats::start(&["--user", "game", "--pass", "p@ss", "--tls", "--tlscert", &trusted, "--tlskey", &key]);
    let plain = postgres.new_database();
    let ledger = |authority: &str| format!("{plain}?sslmode=verify-full&sslrootcert={authority}");
    let bus = |password: &str, authority: &str| format!("tls://game:{password}@127.0.0.1:{}?ca={authority}", nats.port);

    let mut rig = Rig::at(ledger(&trusted), bus("p%40ss", &trusted));
    for (options, words) in [
        (rig.options("a").ledger(ledger(&stranger)), "certificate"),
        (rig.options("a").ledger(ledger(&trusted).replace("word", "wrong")), "password authentication failed"),
        (rig.options("a").bus(bus("p%40ss", &stranger)), "certificate"),
        (rig.options("a").bus(bus("wrong", &trusted)), "authorization"),
    ] {
        let error = options.start("127.0.0.1:0").unwrap_err();
        assert!(error.kind() == ErrorKind::Cluster, "{error}");
        assert!(error.to_string().contains(words), "{error}");
        assert!(!error.to_string().contains("wrong"), "{error}");
        assert!(!error.to_string().contains("p%40"), "{error}");
    }
    rig.start("north");
    rig.start("south");
    let (ada, hero) = rig.join("ada", "north");
    drop(rig.clients[ada].at(hero).travel("south".into()));
    assert_eq!(rig.until_in(ada, "south"), hero);
    assert_eq!(Rig::at(plain, String::new()).sql().count("pg_stat_ssl WHERE ssl"), 2);
}
