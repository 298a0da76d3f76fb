//! Who gets in, and how a client leaves.

use std::sync::mpsc;

use farcall::{
    ClientOptions, ConnectionState, JoinRequest, LeaveReason, Limit, Refusal, ServerOptions, Value, prelude::*,
};

use crate::{
    game::*,
    quic::with_server,
    raw::{self, Raw},
    rig::*,
};

pub(crate) fn named(name: &str) -> ClientOptions {
    ClientOptions::new().name(name)
}

/// Why a new client is refused, or `None` if it gets in.
pub(crate) fn refusal(rig: &mut Rig, options: ClientOptions) -> Option<Refusal> {
    let index = rig.join(options);
    match rig.clients[index].connection() {
        ConnectionState::Closed(LeaveReason::Refused(refusal)) => Some(refusal),
        ConnectionState::Connected => None,
        other => panic!("{other:?}"),
    }
}

fn decide_later(server: &mut Server) -> mpsc::Receiver<JoinRequest> {
    let (hand_over, requests) = mpsc::channel();
    server.approve_with(move |_, request| hand_over.send(request).unwrap());
    requests
}

#[test]
fn approval_reads_typed_credentials_and_gives_typed_data_or_a_reason() {
    #[derive(serde::Serialize, serde::Deserialize)]
    struct Login {
        token: u32,
    }
    struct Level(u32);

    let mut rig = Rig::new(0);
    rig.server.approve_with(|_, request| match request.credentials::<Login>() {
        Ok(Login { token: 7 }) => request.rename("Seven").accept_with(Level(3)),
        Ok(_) => request.refuse("unknown token"),
        Err(error) => request.refuse(error),
    });
    let login = |token| named("Ada").credentials(Value::new(&Login { token }).unwrap());
    assert_eq!(refusal(&mut rig, login(7)), None);
    assert_eq!((rig.clients[0].name(), rig.server.peer_data::<Level>(rig.peer(0)).unwrap().0), (Some("Seven"), 3));
    assert_eq!(refusal(&mut rig, login(8)), Some(Refusal::Denied("unknown token".into())));
    assert_eq!(refusal(&mut rig, named("Bo")), Some(Refusal::Denied("the client sent no credentials".into())));
}

#[test]
fn until_it_is_approved_a_peer_sees_and_calls_nothing() {
    let mut rig = Rig::new(0);
    let id = rig.show(Game::default());
    let requests = decide_later(&mut rig.server);
    rig.dial(named("Ada"));
    let reply = rig.clients[0].at(id).next_round();
    let mut raw = Raw::dial(&mut rig);
    raw.send(&raw::with_length(&[0x80]));
    rig.run(2_000);
    assert!(!raw.poll());
    assert!(rig.clients[0].get(id).is_none());
    assert!(rig.server.peers().len() == 0);

    raw.send(&raw::batch(&raw::call("test.Game.next_round", id, &[0x90])));
    rig.run(100);
    assert!(raw.has_received("only its hello"));
    assert!(raw.closed.is_some());
    std::thread::spawn(move || {
        for request in requests.try_iter() {
            request.accept();
        }
    })
    .join()
    .unwrap();
    assert_eq!((rig.finish(reply), rig.server.peers().len()), (Ok(1), 1));
}

#[test]
fn an_approval_that_is_dropped_panics_or_never_comes_turns_the_client_away() {
    let mut rig = Rig::new(0);
    rig.server.approve_with(|_, request| assert_ne!(request.name(), Some("Panic")));
    assert!(["Drop", "Panic"].iter().all(|name| matches!(refusal(&mut rig, named(name)), Some(Refusal::Denied(_)))));
    let _requests = decide_later(&mut rig.server);
    let index = rig.join(named("Wait"));
    assert_eq!(closed(&rig.clients[index]), LeaveReason::OverLimit(Limit::ApprovalTimeout));
}

#[test]
fn of_fifty_who_ask_at_once_for_two_seats_two_get_in() {
    let mut rig = Rig::with(ServerOptions::new().max_players(2), 0);
    let requests = decide_later(&mut rig.server);
    for _ in 0..50 {
        rig.dial(ClientOptions::new());
    }
    rig.run(500);
    assert_eq!(rig.server.status().held_seats, 2);
    for request in requests.try_iter() {
        request.accept();
    }
    rig.run(500);
    let is_full =
        |client: &&Client| client.connection() == ConnectionState::Closed(LeaveReason::Refused(Refusal::Full));
    assert_eq!((rig.server.peers().len(), rig.clients.iter().filter(is_full).count()), (2, 48));
}

#[test]
fn a_borrowed_name_does_not_get_past_a_full_server() {
    let mut rig = Rig::with(ServerOptions::new().max_players(1), 0);
    assert_eq!(refusal(&mut rig, named("Ada")), None);
    assert_eq!(refusal(&mut rig, named("Ada")), Some(Refusal::NameTaken));
    rig.server.approve_with(|_, request| request.rename("Someone else").accept());
    assert_eq!(refusal(&mut rig, named("Ada")), Some(Refusal::Full));
}

#[test]
fn the_password_and_the_game_must_match() {
    let mut rig = Rig::with(ServerOptions::new().password("sesame").game("outpost", "2"), 0);
    let knows = || ClientOptions::new().password("sesame");
    assert_eq!(refusal(&mut rig, ClientOptions::new()), Some(Refusal::WrongPassword));
    assert_eq!(refusal(&mut rig, ClientOptions::new().password("Sesame")), Some(Refusal::WrongPassword));
    let wrong = Refusal::WrongGame("the server runs outpost 2, and this is outpost 1".into());
    assert_eq!(refusal(&mut rig, knows().game("outpost", "1")), Some(wrong));
    assert_eq!(refusal(&mut rig, knows().game("outpost", "2")), None);
}

#[test]
fn names_are_unique_whatever_their_case_spaces_and_unicode_form() {
    let mut rig = Rig::new(0);
    assert_eq!(refusal(&mut rig, named("  Jose\u{301} Straße ")), None);
    assert_eq!(rig.server.peer_name(rig.peer(0)), Some("José Straße"));
    for same in ["JOSÉ STRASSE", "josé straße\u{a0}", "Ｊosé\u{200b} Straße"] {
        assert_eq!(refusal(&mut rig, named(same)), Some(Refusal::NameTaken), "{same}");
        assert_eq!(rig.server.peer_named(same), Some(rig.peer(0)));
    }
    for bad in ["", " ", "\u{200b}", "a\nb", "\u{1b}[31m", "a\u{202e}b", &"x".repeat(65)] {
        assert!(matches!(refusal(&mut rig, named(bad)), Some(Refusal::BadName(_))), "{bad:?}");
    }
    assert_eq!(refusal(&mut rig, named("Jose Straße")), None);
}

#[test]
fn a_held_seat_is_kept_for_the_one_with_its_invite_until_its_time_is_up() {
    let mut rig = Rig::with(ServerOptions::new().max_players(2).password("sesame"), 0);
    let [seat, unused] = [(); 2].map(|()| rig.server.hold_seat(ms(5_000)).unwrap());
    assert_eq!(rig.server.hold_seat(ms(1)), None);
    assert_eq!(refusal(&mut rig, ClientOptions::new().password("sesame")), Some(Refusal::Full));
    let [first, second] =
        [(); 2].map(|()| rig.add(rig.net.client_invited(seat.invite(), ClientOptions::new()).unwrap()));
    rig.run(100);
    assert_eq!(rig.server.seat_of(rig.peer(first)), Some(seat));
    assert_eq!(closed(&rig.clients[second]), LeaveReason::Refused(Refusal::WrongPassword));
    rig.run(5_000);
    assert!(!rig.server.release_seat(&unused));
    assert_eq!(refusal(&mut rig, ClientOptions::new().password("sesame")), None);
}

#[test]
fn a_hundred_calls_and_then_a_kick_all_arrive_through_loss() {
    let mut rig = Rig::new(2);
    let id = rig.show(ship(1));
    let on_server = rig.server.inbox::<PeerEvent>();
    let on_client = rig.clients[0].inbox::<PeerEvent>();
    let peer = rig.peer(0);
    let dead = rig.peer(1);
    rig.net.crash_client(rig.clients.remove(1));
    rig.net.set_conditions(lag(40).jitter(ms(20)).loss(0.1));
    for number in 0..100 {
        if number % 2 == 0 { rig.server.at(id).whisper(number) } else { rig.server.at(id).say("x".repeat(500)) }
    }
    assert!(rig.server.kick(peer, "be nice"));
    assert!(rig.server.kick(dead, "be alive"));
    rig.run(10);
    assert_eq!(rig.server.peers().len(), 0, "a dead peer does not hold up the close");
    rig.run(3_000);
    assert_eq!(log(&mut rig.clients[0]).len(), 100);
    assert_eq!(leaves(&on_client), [LeaveReason::Kicked("be nice".into())]);
    assert_eq!(leaves(&on_server), ["be nice", "be alive"].map(|words| LeaveReason::Kicked(words.into())));
}

#[test]
fn a_leavers_objects_can_stay() {
    let mut rig = Rig::with(ServerOptions::new().keep_objects_of_leavers(), 2);
    let id = rig.server.spawn_for(rig.clients[1].peer_id().unwrap(), ship(1));
    rig.clients.pop();
    rig.run(100);
    assert_eq!(rig.clients[0].owner(id), Some(PeerId::SERVER));
}

#[test]
fn a_leavers_name_can_be_read_in_the_frame_that_hears_it_leave() {
    let mut rig = Rig::new(0);
    rig.join(named("Ada"));
    let peer = rig.peer(0);
    let heard = rig.server.inbox::<PeerEvent>();
    rig.server.kick(peer, "bye");
    rig.server.flush();
    rig.server.poll();
    assert_eq!((heard.drain().len(), rig.server.peer_name(peer), rig.server.has_peer(peer)), (1, Some("Ada"), false));
    rig.server.poll();
    assert_eq!(rig.server.peer_name(peer), None);
}

#[test]
fn a_crashed_client_gets_back_in_at_once_and_the_old_time_out_leaves_it_alone() {
    for by_account in [false, true] {
        let mut rig = Rig::with(ServerOptions::new().max_players(1), 0);
        let options = || if by_account { named("Ada") } else { named("Ada").player_key("only mine") };
        if by_account {
            rig.server.approve_with(|_, request| request.account("ada@example.com").accept());
        }
        rig.join(options());
        let heard = rig.server.inbox::<PeerEvent>();
        rig.net.crash_client(rig.clients.remove(0));
        assert_eq!(refusal(&mut rig, options()), None);
        rig.run(60_000);
        assert_eq!(rig.server.peers().collect::<Vec<_>>(), [rig.peer(0)]);
        assert_eq!(
            (rig.clients[0].connection(), leaves(&heard)),
            (ConnectionState::Connected, vec![LeaveReason::Replaced])
        );
    }
}

#[test]
fn a_client_that_finds_no_server_says_so() {
    let net = farcall::sim::Net::new(1);
    let mut client = net.client();
    let heard = client.inbox::<PeerEvent>();
    let reply = client.at(Game::ID).next_round();
    net.advance(ms(11_000));
    client.poll();
    assert!(matches!(leaves(&heard)[..], [LeaveReason::Unreachable(_)]));
    assert!(!reply.try_take().unwrap().unwrap_err().may_have_run());
}

#[test]
fn a_servers_status_can_be_asked_without_joining() {
    let mut server = ServerOptions::new()
        .name("Ada's")
        .game("outpost", "2")
        .password("x")
        .max_players(4)
        .bind("127.0.0.1:0")
        .unwrap();
    let address = server.local_addr();
    let invite = server.invite();
    let heard = server.inbox::<PeerEvent>();
    let status = with_server(server, || farcall::status(address).unwrap());
    assert_eq!((&*status.name, &*status.game, &*status.version, status.has_password), ("Ada's", "outpost", "2", true));
    assert_eq!((status.max_players, status.invite, heard.drain().len()), (Some(4), invite, 0));
}
