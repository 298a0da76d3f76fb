//! PEM files as people make them, and the renewal of a running server's certificate.

use std::{
    fs,
    path::{Path, PathBuf},
    thread,
    time::{Duration, Instant},
};

use farcall::{
    BadNetwork, ClientOptions, Conditions, ConnectionState, ErrorKind, LeaveReason, Limits, ServerOptions, prelude::*,
};
use farcall_transport::read_certificates;
use rcgen::{CertificateParams, KeyPair};

use crate::{quic::until, rig::ms};

/// A certificate and its key, in PEM.
struct Pair {
    chain: String,
    key: String,
}

impl Pair {
    fn new() -> Self {
        let key = KeyPair::generate().unwrap();
        let certificate = CertificateParams::new(["play.test".to_owned()]).unwrap().self_signed(&key).unwrap();
        // rcgen writes the line ends of the system.
        Self { chain: certificate.pem().replace('\r', ""), key: key.serialize_pem().replace('\r', "") }
    }

    fn write(&self, folder: &Path) -> [PathBuf; 2] {
        fs::create_dir_all(folder).unwrap();
        [("chain.pem", &self.chain), ("key.pem", &self.key)].map(|(name, text)| {
            fs::write(folder.join(name), text).unwrap();
            folder.join(name)
        })
    }
}

fn bind([chain, key]: &[PathBuf; 2]) -> farcall::Result<Server> {
    ServerOptions::new().certificate(chain, key).bind("127.0.0.1:0")
}

fn utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(unit).collect()
}

/// Returns the text as different programs save it.
fn saved_forms(text: &str) -> Vec<Vec<u8>> {
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    vec![
        text.into(),
        text.trim_end().into(),
        format!("{} ", text.trim_end()).into(),
        windows.clone().into(),
        windows.trim_end().into(),
        utf16(&windows, u16::to_le_bytes),
        utf16(windows.trim_end(), u16::to_be_bytes),
        text.replace('\n', "\r").into(),
        text.replace('\n', "\n \u{a0} ").into(),
        format!("{text}\u{1a}").into(),
        [b"\nsubject=O = M\xfcller\n", text.as_bytes()].concat(),
    ]
}

#[test]
fn two_joined_files_are_read_whole_however_each_was_saved() {
    let (leaf, intermediate) = (Pair::new().chain, Pair::new().chain);
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, leaf.clone() + &intermediate).unwrap();
    let clean = read_certificates(file.path()).unwrap();
    assert_eq!(clean.len(), 2);
    for first in saved_forms(&leaf) {
        for second in saved_forms(&intermediate) {
            fs::write(&file, [first.clone(), second].concat()).unwrap();
            assert_eq!(read_certificates(file.path()).unwrap(), clean);
        }
    }
}

#[test]
fn one_file_may_hold_both_the_chain_and_the_key() {
    let folder = tempfile::tempdir().unwrap();
    let pair = Pair::new();
    let fingerprint = |paths| bind(&paths).unwrap().invite().rsplit('/').next().unwrap().to_owned();
    let expected = fingerprint(pair.write(folder.path()));
    let both = folder.path().join("both.pem");
    for (first, second) in [(&pair.chain, &pair.key), (&pair.key, &pair.chain)] {
        fs::write(&both, format!("\u{feff}{}\u{feff}{second}", first.trim_end())).unwrap();
        assert_eq!(fingerprint([both.clone(), both.clone()]), expected);
    }
}

#[test]
fn a_certificate_that_is_commented_out_is_not_read() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let retired: String = Pair::new().chain.lines().flat_map(|line| ["# ", line, "\n"]).collect();
    fs::write(&file, retired + &Pair::new().chain).unwrap();
    assert_eq!(read_certificates(file.path()).unwrap().len(), 1);
}

#[test]
fn a_file_whose_second_certificate_cannot_be_read_is_refused_by_name() {
    let folder = tempfile::tempdir().unwrap();
    let (pair, second) = (Pair::new(), Pair::new().chain);
    let der = read_certificates(&Pair::new().write(folder.path())[0]).unwrap()[0].to_vec();
    let paths = pair.write(folder.path());
    let lines: Vec<_> = second.split_inclusive('\n').collect();
    for (damaged, why) in [
        (second[..200].into(), "cut short"),
        (second[..8].into(), "cut short"),
        (format!("{}{second}", &second[..200]).into(), "cut short"),
        (second[1..].into(), "no whole `-----BEGIN`"),
        (second.replace("-----", "\u{2014}\u{2013}").into(), "no whole `-----BEGIN`"),
        (second.replace('\n', " ").into(), "needs a line end"),
        ([&lines[..2], &lines[3..]].concat().concat().into(), "is damaged"),
        (second.replace("CERTIFICATE", "TRUSTED CERTIFICATE").into(), "TRUSTED CERTIFICATE"),
        (der, "DER"),
    ] {
        fs::write(&paths[0], [pair.chain.clone().into_bytes(), damaged].concat()).unwrap();
        let as_chain = bind(&paths).unwrap_err();
        // The file is read before anything is dialled.
        let as_authorities = ClientOptions::new().trust_authorities(&paths[0]).connect("play.test:1").unwrap_err();
        for error in [as_chain, as_authorities] {
            assert_eq!(error.kind(), ErrorKind::Identity);
            assert!(error.to_string().contains("chain.pem"), "{error}");
            assert!(error.to_string().contains(why), "{error}");
        }
    }
}

#[test]
fn a_chain_in_the_wrong_order_is_refused_with_both_names() {
    let folder = tempfile::tempdir().unwrap();
    let pair = Pair::new();
    let paths = Pair { chain: Pair::new().chain + &pair.chain, ..pair }.write(folder.path());
    let error = bind(&paths).unwrap_err().to_string();
    assert!(error.contains("chain.pem: its first certificate"), "{error}");
    assert!(error.contains("key.pem"), "{error}");
}

fn await_new_invite(server: &Server, old: &str) -> String {
    let start = Instant::now();
    while server.invite() == old {
        assert!(start.elapsed() < Duration::from_secs(60), "the certificate was never renewed");
        thread::sleep(ms(10));
    }
    server.invite()
}

fn join(server: &mut Server, options: ClientOptions, invite: &str) -> Result<Client, LeaveReason> {
    let mut client = options.connect(invite).unwrap();
    let has_ended = |state| matches!(state, ConnectionState::Connected | ConnectionState::Closed(_));
    until(server, &mut client, |_, client| has_ended(client.connection()));
    if let ConnectionState::Closed(reason) = client.connection() { Err(reason) } else { Ok(client) }
}

#[test]
fn a_new_key_gives_new_invites_and_the_old_ones_work_until_a_restart() {
    let folder = tempfile::tempdir().unwrap();
    let paths = Pair::new().write(folder.path());
    let mut server = bind(&paths).unwrap();
    let old = server.invite();
    let old_seat = server.hold_seat(Duration::from_secs(600)).unwrap();

    Pair::new().write(folder.path());
    let new = await_new_invite(&server, &old);
    let new_seat = server.hold_seat(Duration::from_secs(600)).unwrap();
    assert_eq!(server.status().invite, new);
    assert!(new_seat.invite().starts_with(&new));
    for invite in [&old, &new, old_seat.invite(), new_seat.invite()] {
        join(&mut server, ClientOptions::new(), invite).unwrap();
    }
    assert_eq!(server.status().held_seats, 0);

    let address = server.local_addr();
    drop(server);
    let mut server = ServerOptions::new().certificate(&paths[0], &paths[1]).bind(address).unwrap();
    assert_eq!(server.invite(), new);
    let refusal = join(&mut server, ClientOptions::new(), &old).unwrap_err().to_string();
    assert!(refusal.contains("ask for a new invite"), "{refusal}");
}

#[test]
fn a_player_who_joined_before_a_new_key_can_resume() {
    let folder = tempfile::tempdir().unwrap();
    let mut server = bind(&Pair::new().write(folder.path())).unwrap();
    let old = server.invite();
    let network = BadNetwork::new(Conditions::default());
    let mut limits = Limits::default();
    limits.idle_timeout = ms(700);
    let mut client = join(&mut server, ClientOptions::new().bad_network(network.clone()).limits(limits), &old).unwrap();
    let peer = client.peer_id();

    network.set(Conditions::default().loss(1.0));
    Pair::new().write(folder.path());
    await_new_invite(&server, &old);
    until(&mut server, &mut client, |_, client| client.connection() == ConnectionState::Resuming);
    network.set(Conditions::default());
    until(&mut server, &mut client, |_, client| client.connection() != ConnectionState::Resuming);
    assert_eq!(client.connection(), ConnectionState::Connected);
    assert_eq!(client.peer_id(), peer);
}

/// certbot keeps every version in `archive`, and points the links in `live` at the newest.
#[cfg(unix)]
#[test]
fn symbolic_links_are_followed_again_at_each_renewal() {
    let folder = tempfile::tempdir().unwrap();
    let live = ["chain.pem", "key.pem"].map(|name| folder.path().join(name));
    let renew = |version: &str| {
        for (file, link) in Pair::new().write(&folder.path().join(version)).iter().zip(&live) {
            let _ = fs::remove_file(link);
            std::os::unix::fs::symlink(file, link).unwrap();
        }
    };
    renew("1");
    let mut server = bind(&live).unwrap();
    for version in ["2", "3"] {
        let old = server.invite();
        renew(version);
        let new = await_new_invite(&server, &old);
        join(&mut server, ClientOptions::new(), &new).unwrap();
    }
}
