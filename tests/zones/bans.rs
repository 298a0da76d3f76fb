//! Bans by account, in zones.

use farcall::{Banned, ClientOptions, ConnectionState, LeaveReason, Refusal};

use crate::rig::*;

on_both!(a_ban_covers_an_account_that_was_made_from_a_key, a_pass_does_not_get_round_a_ban);

#[track_caller]
fn expect_ban(rig: &mut Rig, client: usize) {
    let reason = rig.until(|rig| match rig.clients[client].connection() {
        ConnectionState::Closed(reason) => Some(reason),
        _ => None,
    });
    assert_eq!(reason, LeaveReason::Refused(Refusal::Banned("cheating".into())));
}

fn a_ban_covers_an_account_that_was_made_from_a_key(mut rig: Rig) {
    let zone = rig.options("north").start("127.0.0.1:0").unwrap();
    let invite = zone.invite();
    rig.zones.insert("north", zone);
    let connect = |name: &str| ClientOptions::new().name(name).player_key("secret").connect(&invite).unwrap();
    rig.clients.push(connect("Ada"));
    let peer = rig.until(|rig| rig.clients[0].peer_id());
    let account = Banned::Account(rig.zone("north").peer_account(peer).unwrap().into());

    rig.zone("north").ban(account.clone(), None, "cheating").unwrap();
    expect_ban(&mut rig, 0);
    rig.clients.push(connect("Innocent"));
    expect_ban(&mut rig, 1);

    rig.zone("north").unban(&account).unwrap();
    rig.clients.push(connect("Ada"));
    rig.until(|rig| rig.clients[2].peer_id());
}

fn a_pass_does_not_get_round_a_ban(mut rig: Rig) {
    rig.start("north");
    let south = rig.start("south");
    for account in ["ada", "newcomer"] {
        south.ban(Banned::Account(account.into()), None, "cheating").unwrap();
    }
    let (ada, hero) = rig.join("ada", "north");
    drop(rig.clients[ada].at(hero).travel("south".into()));
    expect_ban(&mut rig, ada);
    assert_eq!(rig.approvals("south"), 0);

    let newcomer = rig.dial("newcomer", "south");
    expect_ban(&mut rig, newcomer);
    assert_eq!(rig.sql().count("farcall_accounts WHERE name = 'newcomer'"), 0);

    rig.zone("south").unban(&Banned::Account("ada".into())).unwrap();
    assert_eq!(rig.join("ada", "south").1, hero);
}
