//! What an operator sees in a server's log while its certificate is renewed.

use std::fs;

use crate::rig::{Running, command, run};

#[test]
fn a_half_finished_renewal_is_logged_once_and_the_old_certificate_stays() {
    let folder = tempfile::tempdir().unwrap();
    let [chain, key] = ["chain.pem", "key.pem"].map(|name| folder.path().join(name).to_str().unwrap().to_owned());
    let [old, new] = [(); 2].map(|()| rcgen::generate_simple_self_signed(["play.test".into()]).unwrap());
    fs::write(&chain, old.cert.pem()).unwrap();
    fs::write(&key, old.signing_key.serialize_pem()).unwrap();
    let args = ["matchmaker", "--listen", "127.0.0.1:0", "--certificate", &chain, "--key", &key];
    let mut server = Running::start(&mut command(&args));
    let old_invite = server.next_line();
    let current_invite = || run(&["status", &old_invite, "--json"]).json()["invite"].clone();
    server.await_note("listening on");

    // Each step expects the very next line of the log, so a repeated warning fails the test.
    let mut write = |path: &str, text: &str, expected: &str| {
        let staged = folder.path().join("staged");
        fs::write(&staged, text).unwrap();
        fs::rename(&staged, path).unwrap();
        let logged = server.next_note();
        assert!(logged.contains(expected), "{logged}");
        logged
    };
    write(&chain, &new.cert.pem()[..200], "is cut short");
    assert_eq!(current_invite(), *old_invite);
    write(&chain, &new.cert.pem(), "does not go with the key");
    assert_eq!(current_invite(), *old_invite);

    let logged = write(&key, &new.signing_key.serialize_pem(), "with a new key");
    let new_invite = current_invite();
    assert_ne!(new_invite, *old_invite);
    assert!(logged.ends_with(new_invite.as_str().unwrap()), "{logged}");

    write(&chain, &(new.cert.pem() + &old.cert.pem()), "with the same key");
    assert_eq!(current_invite(), new_invite);
}
