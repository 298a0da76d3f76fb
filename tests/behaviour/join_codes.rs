//! Joining by code, on loopback. tests/browser/nat.test.ts plays through routers and a relay.

use std::{
    path::Path,
    time::{Duration, Instant},
};

use farcall::{AsyncHandle, Banned, ClientOptions, ConnectionState, ErrorKind, ServerOptions, ServerSide, prelude::*};
use farcall_lobby::matchmaker::{Filter, Finder, FinderEvent, ListerOptions, MatchmakerOptions};

/// A matchmaker's codes need no polling, so most tests only keep it alive.
fn matchmaker() -> Server {
    ServerOptions::new().issue_codes().bind("127.0.0.1:0").unwrap()
}

fn eventually<T>(mut check: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(60);
    loop {
        if let Some(value) = check() {
            return value;
        }
        assert!(Instant::now() < deadline);
        std::thread::sleep(Duration::from_millis(2));
    }
}

fn code_of(host: &Server) -> String {
    eventually(|| host.join_code()?.ok())
}

fn host_at(matchmaker: &Server) -> (AsyncHandle<ServerSide>, String, String) {
    let host = ServerOptions::new().matchmaker(matchmaker.invite()).bind("127.0.0.1:0").unwrap();
    let (code, invite) = (code_of(&host), host.invite());
    (host.into_handle().unwrap(), code, invite)
}

fn join(matchmaker: &Server, code: &str) -> Result<Client, String> {
    let mut client = ClientOptions::new().connect_by_code(matchmaker.invite(), code).map_err(|it| it.to_string())?;
    client.block_until_connected().map_err(|reason| reason.to_string())?;
    Ok(client)
}

#[test]
fn a_code_is_read_in_any_case_and_spacing() {
    let matchmaker = matchmaker();
    let (_host, code, _) = host_at(&matchmaker);
    let spaced: String = code.chars().flat_map(|c| [c, ' ']).collect();
    let typed =
        [code.to_lowercase(), code.replace('-', ""), code.replace('-', "\u{a0}–"), spaced, format!("“{code}”.\r\n")];
    for typed in typed {
        assert!(!join(&matchmaker, &typed).unwrap().stats().is_relayed);
    }
}

#[test]
fn a_text_that_cannot_be_a_code_says_why_at_once() {
    for (typed, why) in [
        ("", "has 0 characters"),
        ("K7MX3-APFD", "has 9"),
        ("K7MX3-APFD0", "`0`"),
        ("K7MX3-APFDé", "`é`"),
        ("farcall://a:1/b", "an invite"),
    ] {
        let error = ClientOptions::new().connect_by_code("127.0.0.1:1", typed).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Address);
        assert!(error.to_string().contains(why), "{error}");
    }
}

#[test]
fn a_code_in_place_of_an_invite_is_named() {
    assert!(farcall::connect("k7mx3-APFD4").unwrap_err().to_string().contains("connect_by_code"));
}

#[test]
fn a_host_hears_that_its_matchmaker_has_shut_down() {
    // Without a word from the matchmaker, this host would keep its code for longer than the test waits.
    let mut limits = farcall::Limits::default();
    limits.idle_timeout = Duration::from_secs(300);
    let options = || ServerOptions::new().limits(limits.clone());
    let matchmaker = options().issue_codes().bind("127.0.0.1:0").unwrap();
    let host = options().matchmaker(matchmaker.invite()).bind("127.0.0.1:0").unwrap();
    code_of(&host);
    drop(matchmaker);
    eventually(|| host.join_code()?.err());
}

#[test]
fn a_code_and_an_invite_end_when_their_host_leaves() {
    let matchmaker = matchmaker();
    let (host, code, invite) = host_at(&matchmaker);
    farcall::connect(&invite).unwrap().block_until_connected().unwrap();
    drop(host);
    let why = || farcall::connect(&invite).unwrap().block_until_connected().unwrap_err().to_string();
    eventually(|| why().contains("the host has left").then_some(()));
    assert!(join(&matchmaker, &code).unwrap_err().contains("no host has that code"));
}

#[test]
fn guessing_is_throttled_across_connections_and_then_even_the_right_code_waits() {
    let matchmaker = matchmaker();
    let (_host, code, _) = host_at(&matchmaker);
    let guess = || join(&matchmaker, "33333-33333").unwrap_err();
    assert!(guess().contains("no host has that code"));
    eventually(|| {
        let is_throttled = guess().contains("too many wrong codes");
        (is_throttled && join(&matchmaker, &code).is_err_and(|why| why.contains("too many wrong codes"))).then_some(())
    });
    eventually(|| join(&matchmaker, &code).ok());
}

#[test]
fn a_guest_checks_the_key_in_an_invite_whatever_the_matchmaker_says() {
    let matchmaker = matchmaker();
    let (_host, _, invite) = host_at(&matchmaker);
    // The host's fingerprint comes first.
    let (address, key) = invite.rsplit_once('/').unwrap();
    let forged = format!("{address}/{}{}", if key.starts_with('a') { 'b' } else { 'a' }, &key[1..]);
    let why = farcall::connect(forged).unwrap().block_until_connected().unwrap_err();
    assert!(why.to_string().contains("not the one in the invite"), "{why}");
}

#[test]
fn the_host_sees_the_guests_address_and_can_ban_it() {
    let matchmaker = matchmaker();
    let mut host = ServerOptions::new().matchmaker(matchmaker.invite()).bind("0.0.0.0:0").unwrap();
    let code = code_of(&host);
    let mut guest = ClientOptions::new().connect_by_code(matchmaker.invite(), &code).unwrap();
    let address = eventually(|| {
        host.poll();
        host.flush();
        guest.poll();
        host.stats(host.peers().next()?)?.address
    });
    assert_eq!(address.port(), guest.local_addr().port());
    host.ban(Banned::Address(address.ip()), None, "enough").unwrap();
    eventually(|| {
        host.poll();
        host.flush();
        guest.poll();
        matches!(guest.connection(), ConnectionState::Closed(why) if why.to_string().contains("enough")).then_some(())
    });
}

#[test]
fn players_go_on_while_the_matchmaker_restarts_and_the_code_stays_the_same() {
    let folder = tempfile::tempdir().unwrap();
    let start = |key: &Path, port| ServerOptions::new().issue_codes().identity_file(key).bind(("127.0.0.1", port));
    let first = start(&folder.path().join("key"), 0).unwrap();
    let port = first.local_addr().port();
    let mut host = ServerOptions::new().matchmaker(first.invite()).bind("127.0.0.1:0").unwrap();
    let code = code_of(&host);
    let mut guest = ClientOptions::new().connect_by_code(first.invite(), &code).unwrap();
    let mut play = |host: &mut Server| {
        host.poll();
        host.flush();
        guest.poll();
        guest.flush();
        guest.connection() == ConnectionState::Connected
    };
    eventually(|| play(&mut host).then_some(()));

    drop(first);
    eventually(|| {
        assert!(play(&mut host));
        host.join_code()?.err()
    });
    let second = eventually(|| start(&folder.path().join("key"), port).ok());
    let again = eventually(|| {
        assert!(play(&mut host));
        host.join_code()?.ok()
    });
    assert_eq!(again, code);
    let _host = host.into_handle().unwrap();
    join(&second, &code).unwrap();
}

#[test]
fn a_listing_and_a_quick_match_lead_through_the_matchmaker() {
    let mut hub = matchmaker();
    let mut matchmaker = MatchmakerOptions::new().install(&mut hub).unwrap();
    let options = ServerOptions::new().game("cards", "1").max_players(4).matchmaker(hub.invite());
    // No guest could reach this address.
    let mut host = options.public_address("192.0.2.1").bind("127.0.0.1:0").unwrap();
    code_of(&host);
    let mut lister = ListerOptions::new().quick_match("duel").connect(hub.invite()).unwrap();
    let mut finder = Finder::connect(hub.invite(), "cards", "1").unwrap();
    finder.queue("duel", 1);

    let (mut guests, mut page) = (Vec::new(), None);
    eventually(|| {
        hub.poll();
        matchmaker.update(&mut hub);
        hub.flush();
        host.poll();
        lister.update(&mut host);
        host.flush();
        for event in finder.update() {
            if let FinderEvent::Matched(seat) = event {
                guests.push(farcall::connect(seat.invite()).unwrap());
                page = Some(finder.browse(Filter::new()));
            }
        }
        if let Some(page) = page.as_ref().and_then(Reply::try_take) {
            guests.push(farcall::connect(&page.unwrap().unwrap().listings[0].status.invite).unwrap());
        }
        guests.iter_mut().for_each(Client::poll);
        (host.peers().len() == 2).then_some(())
    });
    assert_eq!(host.peers().filter(|&peer| lister.placement(&host, peer).is_some()).count(), 1);
}

#[test]
fn each_missing_piece_is_named() {
    let plain = farcall::bind("127.0.0.1:0").unwrap();
    assert!(plain.join_code().unwrap().unwrap_err().to_string().contains("ServerOptions::matchmaker"));

    let host = ServerOptions::new().matchmaker(plain.invite()).bind("127.0.0.1:0").unwrap();
    let why = eventually(|| host.join_code()).unwrap_err().to_string();
    assert!(why.contains("the matchmaker at 127.0.0.1"), "{why}");
    assert!(why.contains("another program, or another version"), "{why}");
    assert!(join(&plain, "33333-33333").unwrap_err().contains("the matchmaker at 127.0.0.1"));

    let why = ClientOptions::new().connect_by_code(host.invite(), "33333-33333").unwrap_err().to_string();
    assert!(why.contains("not that of its matchmaker"), "{why}");
    let why = ServerOptions::new().issue_codes_with_relay("127.0.0.1", "").bind("127.0.0.1:0").unwrap_err().to_string();
    assert!(why.contains("its secret is empty"), "{why}");
}

#[test]
fn the_invite_in_the_sample_keeps_its_meaning() {
    for line in include_str!("../../rpc-transport/tests/samples/matchmaker-invite-1.txt").lines().skip(1) {
        let invite: farcall_transport::Invite = line.parse().unwrap();
        assert_eq!(invite.to_string(), line);
        assert_eq!(invite.address(), "match.example.com:4434");
    }
}
