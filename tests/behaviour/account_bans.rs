//! Bans by account, on a plain server.

use std::{fs, sync::mpsc};

use farcall::{Banned, ClientOptions, LeaveReason, Refusal, ServerOptions, Value};

use crate::{
    joining::{named, refusal},
    rig::*,
};

fn with_accounts(options: ServerOptions) -> Rig {
    let mut rig = Rig::with(options, 0);
    rig.server.approve_with(|_, request| {
        let account: String = request.credentials().unwrap();
        request.account(account).accept();
    });
    rig
}

fn login(account: &str) -> ClientOptions {
    ClientOptions::new().credentials(Value::new(account).unwrap())
}

fn banned(reason: &str) -> Refusal {
    Refusal::Banned(reason.into())
}

#[test]
fn a_ban_removes_the_account_and_keeps_it_out_under_any_name() {
    let mut rig = with_accounts(ServerOptions::new());
    rig.join(login("ada").name("Ada"));
    rig.server.ban(Banned::Account("ada".into()), None, "cheating").unwrap();
    rig.run(100);
    assert_eq!(closed(&rig.clients[0]), LeaveReason::Refused(banned("cheating")));
    assert_eq!(refusal(&mut rig, login("ada").name("Innocent")), Some(banned("cheating")));
    assert_eq!(refusal(&mut rig, login("Ada").name("ada")), None);
    rig.server.unban(&Banned::Account("ada".into())).unwrap();
    assert_eq!(refusal(&mut rig, login("ada")), None);
}

#[test]
fn a_ban_stops_a_client_that_was_already_waiting_for_approval() {
    let mut rig = Rig::new(0);
    let (send, requests) = mpsc::channel();
    rig.server.approve_with(move |_, request| send.send(request).unwrap());
    rig.dial(named("Ada"));
    rig.run(100);
    rig.server.ban(Banned::Account("ada".into()), None, "cheating").unwrap();
    requests.try_recv().unwrap().account("ada").accept();
    rig.run(100);
    assert_eq!(closed(&rig.clients[0]), LeaveReason::Refused(banned("cheating")));
}

#[test]
fn a_player_who_is_banned_while_interrupted_cannot_resume() {
    let mut rig = with_accounts(ServerOptions::new());
    rig.join(login("ada"));
    rig.net.set_conditions(lag(0).loss(1.0));
    rig.run(12_000);
    rig.server.ban(Banned::Account("ada".into()), None, "cheating").unwrap();
    rig.run(100);
    rig.net.set_conditions(lag(0));
    rig.run(15_000);
    assert_eq!(closed(&rig.clients[0]), LeaveReason::Refused(banned("cheating")));
}

#[test]
fn the_file_keeps_any_account_exactly_and_an_edit_removes_the_player() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let accounts = [" bo ", "DOMAIN\\ned", "two\nlines", "\"until\", #1"];
    let mut rig = with_accounts(ServerOptions::new().ban_file(file.path()));
    for account in accounts {
        rig.server.ban(Banned::Account(account.into()), None, "odd").unwrap();
    }

    let mut rig = with_accounts(ServerOptions::new().ban_file(file.path()));
    assert_eq!(refusal(&mut rig, login("bo")), None);
    for account in accounts {
        assert_eq!(refusal(&mut rig, login(account)), Some(banned("odd")), "{account:?}");
    }
    fs::write(&file, "account bo because edited\n").unwrap();
    rig.run(1_100);
    assert_eq!(closed(&rig.clients[0]), LeaveReason::Refused(banned("edited")));
}
