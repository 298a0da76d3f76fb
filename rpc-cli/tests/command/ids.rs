//! Tests of the ids that the command prints and accepts.

use crate::rig::{Running, TestServer};

fn first_rock(server: &TestServer, key: &str) -> String {
    server.run("objects", &["Rock", "--json"]).json()[0][key].as_str().unwrap().into()
}

#[test]
fn a_label_from_another_start_names_nothing() {
    let [earlier, later] = [(); 2].map(|()| TestServer::start());
    let stale = first_rock(&earlier, "label");
    assert_ne!(first_rock(&later, "label"), stale);
    later.run("call", &[&stale, "smash"]).exits(2).says("no object");
    assert_eq!(later.run("call", &["Museum", "weigh", "[]", &stale]).json(), 0);
}

#[test]
fn every_form_of_an_id_is_accepted() {
    let server = TestServer::start();
    let whole: u64 = first_rock(&server, "id").parse().unwrap();
    assert_eq!(first_rock(&server, "label"), format!("Rock#{whole}"));
    let forms = [whole, whole & 0xffff_ffff].map(|n| [format!("Rock#{n}"), format!("#{n}"), n.to_string()]).concat();
    let list = serde_json::to_string(&forms).unwrap();
    assert_eq!(server.run("call", &["Museum", "weigh", &list, &forms[3]]).json(), 70);

    // A game's log has the type's Rust name, which the schema may not have.
    let logged = format!("Boulder#{whole}");
    server.run("watch", &["--object", &logged, "--for", "1ms"]).exits(0);
    server.run("call", &[&logged, "smash"]).exits(0);
}

#[test]
fn a_printed_peer_is_accepted() {
    let server = TestServer::start();
    let mut console = Running::start(&mut server.command("console", &["--name", "Ada"]));
    console.type_in("objects --mine\n");
    let line = console.next_line();
    let peer = line.split_whitespace().nth(1).unwrap();
    let whole: u64 = peer.strip_prefix("peer#").unwrap().parse().unwrap();
    assert!(whole > u32::MAX.into());
    for form in [peer.to_owned(), format!("peer#{}", whole & 0xffff_ffff)] {
        assert_eq!(server.run("call", &["Museum", "name_of", &form]).json(), "Ada");
    }
}
