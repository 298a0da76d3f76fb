//! The ordinary ways to reach PostgreSQL: several hosts, a socket, a client certificate, and a role with few rights.

use farcall::ErrorKind;
use farcall_cluster::InZone;

use crate::{
    game::*,
    rig::*,
    servers::{self, Certificates, Postgres, from_manual},
};

const LOGIN: &str = "game:p%40ss%20word";

fn database_of(rig: &Rig) -> String {
    rig.ledger.rsplit('/').next().unwrap().into()
}

fn start_error(rig: &Rig, url: &str) -> String {
    let error = rig.options("north").ledger(url).start("127.0.0.1:0").expect_err(url);
    assert_eq!(error.kind(), ErrorKind::Cluster);
    error.to_string()
}

#[test]
#[ignore = "needs PostgreSQL and NATS installed"]
fn each_form_of_url_reaches_the_database() {
    let mut rig = Rig::on_servers();
    let Postgres { port, folder, .. } = &servers::shared().0;
    let folder = folder.display().to_string();
    let db = database_of(&rig);
    rig.sql().run("CREATE ROLE odd SUPERUSER LOGIN PASSWORD 'a/b?c#d,e'");
    let urls = [
        format!(" POSTGRESQL://game:p@ss word@localhost:{port}/{db}?application_name=a@b&\n"),
        format!("postgres://odd:a/b?c#d,e@127.0.0.1:{port}/{db}"),
        format!("postgres://127.0.0.1:{port}/{db}?user=game&password=p@ss%20word&sslrootcert=system"),
        format!("postgres://{LOGIN}@/{db}?host={folder}&port={port}"),
        format!("postgres://{LOGIN}@:{port}/{db}?host={folder}&sslmode=require"),
        format!("postgres://{LOGIN}@{}:{port}/{db}", folder.replace('/', "%2F")),
        format!("postgres://{LOGIN}@/{db}?host={folder}/missing&host=127.0.0.1&port={port}"),
        format!("postgres://{LOGIN}@127.0.0.1/{db}?port={port}"),
        format!("postgres://{LOGIN}@db.invalid:{port}/{db}?hostaddr=127.0.0.1"),
        format!("postgres://{LOGIN}@localhost:{port},127.0.0.1:{port}/{db}?load_balance_hosts=random"),
        format!("postgres://{LOGIN}@127.1:{port}/{db}?sslmode=disable&sslrootcert=unused.pem"),
    ];
    for (count, url) in urls.iter().enumerate() {
        rig.start_with("north", rig.options("north").ledger(url)).spawn(loot(0));
        assert_eq!(rig.items().len(), count + 1, "{url}");
        rig.zones.clear();
    }
    // `127.1` is this machine too, but farcall takes it for the name of another.
    for hosts in [format!("127.1:{port}"), format!("127.0.0.1:{port},127.1:{port}")] {
        let error = start_error(&rig, &format!("postgres://{LOGIN}@{hosts}/{db}"));
        assert!(error.contains("does not support TLS"), "{error}");
    }
}

#[test]
fn a_wrong_url_names_its_fault_and_no_part_of_its_password() {
    let rig = Rig::embedded();
    // Each of these fails before it connects.
    for (url, words) in [
        ("postgres://me:hunter2@/db", "names no host"),
        ("postgres://me:hunter2/db", "port"),
        ("postgres://me:hunter2@127.0.0.1/db?colour=red", "`colour`"),
        ("postgres://me@127.0.0.1/db?password=a&hunter2=b", "%26"),
        ("postgres://me:1?hunter2=b@127.0.0.1/db", "%3F"),
        ("postgres://me:a@hunter2/hunter2@127.0.0.1/db?sslrootcert=missing.pem", "missing.pem"),
        ("postgres://me:hunter2@127.0.0.1/db?sslkey=client.key", "no client certificate"),
        ("postgres://me:hunter2@a,b/db?hostaddr=127.0.0.1&sslrootcert=missing.pem", "one address for each"),
        ("postgres:me:hunter2@127.0.0.1/db", "postgres://"),
    ] {
        let error = start_error(&rig, url);
        assert!(error.contains(words), "{error}");
        assert!(!error.contains("hunter2"), "{error}");
    }
}

#[test]
#[ignore = "needs PostgreSQL and NATS installed"]
fn a_zone_follows_a_fail_over_to_the_host_that_accepts_writes() {
    let certificates = Certificates::new();
    let primary = certificates.start_postgres();
    let mut rig = Rig::at(primary.new_database(), String::new());
    let replica = primary.start_replica();
    let url = format!(
        "postgres://{LOGIN}@127.0.0.1:{},127.0.0.1:{}/{}?target_session_attrs=read-write&sslrootcert={}",
        replica.port,
        primary.port,
        database_of(&rig),
        certificates.path("ca.pem"),
    );
    rig.start_with("north", rig.options("north").ledger(&url)).spawn(loot(1));
    rig.commit("north");
    rig.ledger = rig.ledger.replace(&format!(":{}/", primary.port), &format!(":{}/", replica.port));
    let mut copy = rig.sql();
    rig.until(|_| (copy.count("pg_tables WHERE tablename = 'farcall_objects'") == 1).then_some(()));
    rig.until(|_| (copy.count("farcall_objects") == 1).then_some(()));

    primary.control("stop");
    let error = start_error(&rig, &url);
    assert!(error.contains(&format!("{}: the database is read-only", replica.port)), "{error}");
    assert!(error.contains(&format!("{}: error connecting", primary.port)), "{error}");
    assert!(!error.contains("word"), "{error}");
    rig.zone("north").spawn(loot(2));
    let saved = rig.zone("north").committed();
    replica.control("promote");
    assert_eq!(rig.outcome(saved), Ok(()));
    assert_eq!(copy.count("farcall_objects"), 2);
}

#[test]
#[ignore = "needs PostgreSQL and NATS installed"]
fn a_client_certificate_logs_in() {
    let files = Certificates::new();
    let postgres = files.start_postgres();
    let mut rig = Rig::at(postgres.new_database(), String::new());
    postgres.write_file("ca.pem", &files.read("ca.pem"));
    postgres.write_file("postgresql.auto.conf", "ssl_ca_file = 'ca.pem'");
    postgres.write_file("pg_hba.conf", "hostssl all all 127.0.0.1/32 cert");
    postgres.control("restart");
    let url = format!("{}?sslrootcert={}", rig.ledger.replace(LOGIN, "game"), files.path("ca.pem"));
    let with =
        |certificate: &str, key: &str| format!("{url}&sslcert={}&sslkey={}", files.path(certificate), files.path(key));
    for (url, words) in [
        (url.clone(), "client certificate"),
        (with("client.pem", "server.key"), "server.key"),
        (with("client.pem", "missing.key"), "missing.key"),
    ] {
        let error = start_error(&rig, &url);
        assert!(error.contains(words), "{error}");
    }
    let joined = files.write("joined.pem", &(files.read("client.key") + &files.read("client.pem")));
    rig.start_with("north", rig.options("north").ledger(with("client.pem", "client.key")));
    rig.start_with("south", rig.options("south").ledger(format!("{url}&sslcert={joined}")));
    rig.meet();
}

#[test]
#[ignore = "needs PostgreSQL and NATS installed"]
fn the_grants_in_the_manual_are_enough_and_a_missing_one_is_explained() {
    let mut rig = Rig::on_servers();
    let db = database_of(&rig);
    let mut owner = rig.sql();
    owner.run("CREATE ROLE zones LOGIN PASSWORD 'hunter2'");
    let url = rig.ledger.replace(LOGIN, "zones:hunter2");
    let error = start_error(&rig, &url);
    assert!(error.contains("`farcall ledger init` as the database's owner"), "{error}");

    rig.options("north").start("127.0.0.1:0").unwrap().close().unwrap();
    let error = start_error(&rig, &url);
    assert!(error.contains("permission denied for table farcall_"), "{error}");
    assert!(error.contains("GRANT"), "{error}");

    owner.run(&format!("REVOKE ALL ON DATABASE {db} FROM PUBLIC; REVOKE ALL ON SCHEMA public FROM PUBLIC"));
    owner.run(&from_manual("sql").replace("world", &db));
    rig.ledger = url;
    rig.start("north");
    rig.start("south");
    let (ada, hero) = rig.join("ada", "north");
    // This is too large for one statement.
    rig.zone("north").get_mut(hero).unwrap().bag = vec![u32::MAX; 10_000];
    let dropped = rig.zone("north").spawn(loot(1));
    rig.commit("north");
    rig.zone("north").despawn(dropped);
    drop(rig.clients[ada].at(hero).travel("south".into()));
    rig.until_in(ada, "south");
    assert_eq!(rig.items().len(), 10_000);
    assert_eq!(owner.count("farcall_objects"), 1);
}
