//! A held seat is used up only by a client that gets in.

use std::sync::mpsc;

use farcall::{ClientOptions, JoinRequest, LeaveReason, Refusal, Seat, ServerOptions};

use crate::rig::*;

/// A server whose last seat is held, with Ada in the other one.
fn full_server(held_for_ms: u64) -> (Rig, Seat) {
    let mut rig = Rig::with(ServerOptions::new().max_players(2).password("sesame"), 0);
    rig.join(ClientOptions::new().password("sesame").name("Ada"));
    let seat = rig.server.hold_seat(ms(held_for_ms)).unwrap();
    (rig, seat)
}

fn ask_for(rig: &mut Rig, seat: &Seat, name: &str) -> usize {
    let client = rig.add(rig.net.client_invited(seat.invite(), ClientOptions::new().name(name)).unwrap());
    rig.run(100);
    client
}

fn decide_later(rig: &mut Rig) -> mpsc::Receiver<JoinRequest> {
    let (sender, requests) = mpsc::channel();
    rig.server.approve_with(move |_, request| sender.send(request).unwrap());
    requests
}

#[track_caller]
fn assert_seat_works(rig: &mut Rig, seat: &Seat) {
    assert_eq!(rig.server.status().held_seats, 1);
    rig.server.approve_with(|_, request| request.accept());
    let client = ask_for(rig, seat, "Grace");
    assert_eq!(rig.server.seat_of(rig.peer(client)).as_ref(), Some(seat));
    assert_eq!(rig.server.status().held_seats, 0);
}

#[test]
fn a_seat_is_still_held_after_its_player_chose_a_name_that_is_taken() {
    let (mut rig, seat) = full_server(60_000);
    let client = ask_for(&mut rig, &seat, "Ada");
    assert_eq!(closed(&rig.clients[client]), LeaveReason::Refused(Refusal::NameTaken));
    assert_seat_works(&mut rig, &seat);
}

#[test]
fn a_seat_is_still_held_after_the_game_refused_its_player() {
    let (mut rig, seat) = full_server(60_000);
    rig.server.approve_with(|_, request| request.refuse("not yet"));
    let client = ask_for(&mut rig, &seat, "Grace");
    assert_eq!(closed(&rig.clients[client]), LeaveReason::Refused(Refusal::Denied("not yet".into())));
    assert_seat_works(&mut rig, &seat);
}

#[test]
fn a_seat_is_still_held_after_its_player_crashed_during_approval() {
    let (mut rig, seat) = full_server(60_000);
    let _requests = decide_later(&mut rig);
    let client = ask_for(&mut rig, &seat, "Grace");
    assert_eq!(rig.server.status().held_seats, 1, "the seat and its player count once");
    rig.net.crash_client(rig.clients.remove(client));
    rig.run(11_000);
    assert_seat_works(&mut rig, &seat);
}

#[test]
fn a_seat_that_expires_or_is_released_during_approval_does_not_come_back() {
    for is_released in [false, true] {
        let (mut rig, seat) = full_server(if is_released { 60_000 } else { 500 });
        let requests = decide_later(&mut rig);
        ask_for(&mut rig, &seat, "Grace");
        rig.run(1_000);
        assert!(!rig.server.release_seat(&seat));
        requests.recv().unwrap().refuse("no");
        rig.run(100);
        assert_eq!(rig.server.status().held_seats, 0);
    }
}
