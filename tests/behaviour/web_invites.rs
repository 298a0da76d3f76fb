//! Web invites, as far as they need no browser. tests/browser has the rest.

use std::{fs, time::Duration};

use farcall::{ErrorKind, ServerOptions};

const IDENTITY: &str = include_str!("../../rpc-transport/tests/samples/identity-1.txt");
const WEB_INVITE: &str = include_str!("../../rpc-transport/tests/samples/web-invite-1.txt");

#[test]
fn an_identity_file_of_the_first_release_keeps_its_invite_and_gets_a_lasting_web_invite() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("identity.txt");
    fs::write(&file, IDENTITY).unwrap();
    let options = || ServerOptions::new().identity_file(&file).public_address("play.example.com:4433");
    let (plain, web) = (options().bind("127.0.0.1:0").unwrap(), options().browsers().bind("127.0.0.1:0").unwrap());
    assert_eq!(plain.web_invite(), None);
    assert_eq!(web.invite(), plain.invite());
    assert_eq!(web.web_invite().as_deref(), WEB_INVITE.lines().find(|line| !line.starts_with('#')));
    assert_eq!(fs::read_to_string(&file).unwrap(), IDENTITY);
}

#[test]
fn a_native_client_takes_a_seat_by_web_invite_and_checks_its_key() {
    let mut server = ServerOptions::new().browsers().password("secret").bind("127.0.0.1:0").unwrap();
    let seat = server.hold_seat(Duration::from_secs(60)).unwrap();
    let other = ServerOptions::new().browsers().public_address(server.local_addr()).bind("127.0.0.1:0").unwrap();
    let _server = server.into_handle().unwrap();

    let pasted = format!(" “{}”\r\n", seat.web_invite().unwrap().to_uppercase());
    farcall::connect(pasted).unwrap().block_until_connected().unwrap();
    let refusal = farcall::connect(other.web_invite().unwrap()).unwrap().block_until_connected().unwrap_err();
    assert!(refusal.to_string().contains("not the one in the invite"), "{refusal}");
}

#[test]
fn a_web_invite_that_is_cut_short_says_so() {
    let invite = ServerOptions::new().browsers().bind("127.0.0.1:0").unwrap().web_invite().unwrap();
    let error = farcall::connect(&invite[..invite.len() - 1]).unwrap_err();
    assert!(error.to_string().contains("cut short"), "{error}");
}

#[test]
fn a_text_that_is_no_origin_is_refused_at_the_start() {
    for text in ["example.com", "localhost:5173", "*", "https://*.example.com", "null", "file:///game.html", ""] {
        let error = ServerOptions::new().browsers_from([text]).bind("127.0.0.1:0").unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Invalid);
        assert!(error.to_string().contains("like `https://example.com`"), "{error}");
    }
}
