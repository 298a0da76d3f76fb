//! Calls from server to server.

use std::time::Duration;

use farcall::{Call, Limit, Reason, Responder, prelude::*};
use farcall_cluster::{InZone, theirs};

use crate::{game::*, rig::*};

on_both!(
    a_call_reaches_one_zone_or_all_in_order,
    a_call_finds_an_account_wherever_it_is,
    a_call_that_cannot_end_well_says_why,
    no_client_can_make_them,
);

fn with_boards(rig: &mut Rig) {
    for name in ["north", "south"] {
        rig.start(name).spawn_singleton(Board::default());
    }
    rig.start_with("chat", rig.options("chat").service()).spawn_singleton(Board::default());
}

fn a_call_reaches_one_zone_or_all_in_order(mut rig: Rig) {
    with_boards(&mut rig);
    for note in 0..100 {
        rig.zone("north").to_zone("chat").at(Board::ID).pin(note);
    }
    let reply = rig.zone("north").to_zone("chat").at(Board::ID).whose(vec![0; 5]);
    assert_eq!(rig.outcome(reply), Ok(("chat".into(), 1_005)), "it ran with the state that the poll lent");
    assert_eq!(rig.zone("chat").get(Board::ID).unwrap().notes, Vec::from_iter(0..100));

    rig.zone("chat").to_all_zones().at(Board::ID).pin(7);
    let notes = |rig: &mut Rig| ["north", "south"].map(|name| rig.zone(name).get(Board::ID).unwrap().notes.clone());
    rig.until(|rig| (notes(rig) == [[7], [7]]).then_some(()));
    assert_eq!(rig.zone("chat").get(Board::ID).unwrap().notes.len(), 100);
}

fn a_call_finds_an_account_wherever_it_is(mut rig: Rig) {
    with_boards(&mut rig);
    rig.join("bob", "south");
    let (ada, hero) = rig.join("ada", "north");
    rig.zone("north").get_mut(hero).unwrap().bag = vec![1, 2];
    for zone in ["north", "south"] {
        drop(rig.clients[ada].at(hero).travel(zone.into()));
        rig.until_in(ada, zone);
        let counted = rig.zone("chat").to_account("ada").at(theirs::<Hero>()).count();
        let asked = rig.zone("chat").to_account("ada").at(hero).ask(41);
        assert_eq!((rig.outcome(counted), rig.outcome(asked)), (Ok(2), Ok(42)));
    }
    rig.clients.pop();
    rig.until(|rig| rig.zone("south").get(hero).is_none().then_some(()));
    for account in ["ada", "nobody", "a\0b"] {
        let reply = rig.zone("chat").to_account(account).at(theirs::<Hero>()).count();
        assert!(matches!(rig.outcome(reply).unwrap_err().reason(), Reason::NoServer(_)));
    }
}

fn a_call_that_cannot_end_well_says_why(mut rig: Rig) {
    with_boards(&mut rig);
    rig.zone("south").despawn(Board::ID);
    let north = rig.zone("north");
    let faults = north.inbox::<Fault>();
    north.to_zone("nowhere").at(Board::ID).pin(1);
    let replies = [
        (north.to_zone("nowhere").at(Board::ID).whose(vec![]), Reason::NoServer("there is no zone `nowhere`".into())),
        (north.to_zone("south").at(Board::ID).whose(vec![]), Reason::NoTarget),
        (north.to_zone("chat").at(Board::ID).whose(vec![0; (1 << 20) - 10]), Reason::OverLimit(Limit::MessageBytes)),
    ];
    for (reply, reason) in replies {
        assert_eq!(rig.outcome(reply).unwrap_err().reason(), &reason);
    }
    assert_eq!(faults.drain().map(|heard| heard.event.error().method().to_owned()).collect::<Vec<_>>(), ["Board.pin"]);

    let late = rig.zone("north").to_zone("chat").at(Board::ID).ponder();
    rig.until(|rig| rig.zone("chat").try_state::<Responder<u32>>().map(drop));
    rig.zone("chat").insert_state(Reply::<u32>::pending().0).unwrap().send(5);
    assert_eq!(rig.outcome(late), Ok(5));
    let never = rig.zone("north").to_zone("chat").within(Duration::from_millis(50)).at(Board::ID).ponder();
    let error = rig.outcome(never).unwrap_err();
    assert!(*error.reason() == Reason::TimedOut);
    assert!(error.may_have_run());
}

fn no_client_can_make_them(mut rig: Rig) {
    with_boards(&mut rig);
    let (ada, _) = rig.join("ada", "north");
    let reply = rig.clients[ada].send(Call::new(Board::ID, "pin", (1,)).unwrap()).unwrap();
    assert_eq!(rig.outcome(reply).unwrap_err().reason(), &Reason::WrongDirection);
}
