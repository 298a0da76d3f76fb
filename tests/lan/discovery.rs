//! Discovery between two network namespaces.

use std::{
    thread,
    time::{Duration, Instant},
};

use farcall::{
    ClientOptions, ServerOptions, Status,
    lan::{Announcer, Browser, PortMapping},
};

use crate::{
    eventually,
    namespace::{Role, refuse_outside},
};

fn options(game: &str) -> ServerOptions {
    ServerOptions::new().name("船".repeat(100)).game(game, "1.0")
}

#[test]
#[ignore = "needs root; run .ci/namespaces"]
fn a_server_is_found_from_another_namespace() {
    let _host = Role::start("FARCALL_NETNS_A", "discovery::host");
    let _crasher = Role::start("FARCALL_NETNS_A", "discovery::crasher");
    assert!(Role::start("FARCALL_NETNS_B", "discovery::player").succeeds());
}

/// Announces three servers, and withdraws the main one once a player has come and gone.
#[test]
#[ignore = "a role in a_server_is_found_from_another_namespace"]
fn host() {
    refuse_outside();
    let twin = options("outpost").public_address("game.example").bind("[::]:0").unwrap();
    let other = options("chess").bind("10.77.0.1:0").unwrap();
    let _others = [&twin, &other].map(|server| Announcer::start(server).unwrap());
    let mut server = options("outpost").max_players(4).password("sesame").bind("0.0.0.0:0").unwrap();
    let mut announcer = Announcer::start(&server).unwrap();
    for players in [1, 0] {
        eventually("the player", || {
            server.poll();
            server.flush();
            announcer.update(&server);
            (server.status().players == players).then_some(())
        });
    }
    drop(announcer);
    thread::sleep(Duration::from_secs(60));
}

/// Exits with no goodbye once a player has joined.
#[test]
#[ignore = "a role in a_server_is_found_from_another_namespace"]
fn crasher() {
    refuse_outside();
    let mut server = options("crash").bind("0.0.0.0:0").unwrap();
    std::mem::forget(Announcer::start(&server).unwrap());
    eventually("the player", || {
        server.poll();
        server.flush();
        (server.status().players == 1).then_some(())
    });
}

#[test]
#[ignore = "a role in a_server_is_found_from_another_namespace"]
fn player() {
    refuse_outside();
    let error = Announcer::start(&farcall::bind("127.0.0.1:0").unwrap()).unwrap_err();
    assert!(error.to_string().contains("loopback"), "{error}");
    let error = PortMapping::start(&farcall::bind("[fd77::2]:0").unwrap()).unwrap_err();
    assert!(error.to_string().contains("IPv6 only"), "{error}");

    let [browser, chess, crash] = ["outpost", "chess", "crash"].map(|game| Browser::start(game).unwrap());
    let listed = |browser: &Browser, count| Some(browser.servers()).filter(|servers| servers.len() == count);
    let main = || browser.servers().into_iter().find(|server| server.has_password);
    let both: Vec<Status> = eventually("two servers of one name", || listed(&browser, 2));
    assert!(both.iter().all(|server| server.name == "船".repeat(66)));
    assert!(both.iter().all(|server| !server.invite.contains("example")));
    let found = main().unwrap();
    assert_eq!((&*found.game, &*found.version, found.players, found.max_players), ("outpost", "1.0", 0, Some(4)));
    assert!(found.invite.starts_with("farcall://10.77.0.1:"), "{}", found.invite);
    eventually("a server on one address", || listed(&chess, 1));

    let doomed = eventually("the server that will crash", || listed(&crash, 1));
    let mut witness = ClientOptions::new().game("crash", "1.0").connect(&doomed[0].invite).unwrap();
    let _ = witness.block_until_connected();

    let mut client = ClientOptions::new().game("outpost", "1.0").password("sesame").connect(&found.invite).unwrap();
    client.block_until_connected().unwrap();
    eventually("the count to change", || main().filter(|server| server.players == 1));
    drop(client);
    let left = Instant::now();
    eventually("the entry to be withdrawn", || main().is_none().then_some(()));
    assert!(left.elapsed() < Duration::from_secs(8), "it expired, and was not withdrawn");

    eventually("the crashed server to expire", || {
        assert_eq!(browser.servers().len(), 1, "a quiet server stays listed");
        listed(&crash, 0)
    });
    thread::sleep(Duration::from_secs(3));
    assert_eq!(browser.servers().len(), 1, "a quiet server outlives its first record");
}
