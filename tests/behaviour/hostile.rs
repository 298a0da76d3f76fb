//! Bytes that no farcall peer would send.

use farcall::{AnyId, ClientOptions, ConnectionState, LeaveReason, Limit, Reason, prelude::*, sim::Net};

use crate::{
    game::*,
    raw::{Raw, appear, batch, call, varint, with_length},
    rig::*,
};

/// Returns why the server drops a client that runs `misbehave`. Another client must keep playing.
fn dropped_for(misbehave: impl FnOnce(&mut Raw, Id<Ship>)) -> LeaveReason {
    let mut rig = Rig::new(1);
    let id = rig.show(ship(1));
    let before = rig.server.usage();
    let mut raw = Raw::join(&mut rig);
    let heard = rig.server.inbox::<PeerEvent>();
    misbehave(&mut raw, id);
    rig.until(|rig| rig.server.peers().len() == 1);
    let reply = rig.clients[0].at(id).whoami();
    let reason = leaves(&heard).remove(0);
    assert!(rig.finish(reply).is_ok());
    assert!(log(&mut rig.server).is_empty());
    assert_eq!(rig.server.usage().other_entries, before.other_entries);
    reason
}

/// The id of an object of a server whose origin is 0.
fn object(number: u64) -> AnyId {
    serde_json::from_value(number.into()).unwrap()
}

fn is_malformed(reason: &LeaveReason) -> bool {
    matches!(reason, LeaveReason::BadMessage(_))
}

#[test]
fn an_empty_message_and_every_truncation_end_only_that_connection() {
    assert!(is_malformed(&dropped_for(|raw, _| raw.send(&[0]))));
    assert!(is_malformed(&dropped_for(|raw, _| raw.send(&batch(&[])))));
    assert!(is_malformed(&dropped_for(|raw, _| raw.send_datagram(&[]))));
    let whole = |id| call("Ship.spark", id, &[0x92, 0xcd, 1, 0, 0xc4, 2, 7, 7]);
    for len in 1..whole(object(1).cast::<Ship>()).len() {
        assert!(is_malformed(&dropped_for(|raw, id| raw.send(&batch(&whole(id)[..len])))), "cut at {len}");
        assert!(is_malformed(&dropped_for(|raw, id| raw.send_datagram(&[&[0, 0, 0], &whole(id)[..len]].concat()))));
    }
}

#[test]
fn the_calls_before_a_broken_one_still_run() {
    let mut rig = Rig::new(0);
    let id = rig.show(ship(1));
    let mut raw = Raw::join(&mut rig);
    let note = |number: u8| call("Ship.note", id, &[0x91, number]);
    raw.send(&batch(&[note(1), note(2), call("Ship.note", id, &[0xc1]), note(3)].concat()));
    rig.until(|rig| rig.server.peers().len() == 0);
    assert_eq!(log(&mut rig.server), ["note 1", "note 2"]);
}

#[test]
fn no_call_runs_after_the_one_that_gets_its_caller_kicked() {
    let mut rig = Rig::new(1);
    let id = rig.show(ship(1));
    rig.server.on_any::<Said>(|world, heard| _ = world.kick(heard.caller, "rude"));
    rig.clients[0].at(id).say("boo".into());
    rig.clients[0].at(id).note(1);
    rig.until(|rig| rig.server.peers().len() == 0);
    assert_eq!(log(&mut rig.server), ["say boo at 1"]);
}

#[test]
fn a_length_of_four_gibibytes_reserves_nothing() {
    assert_eq!(dropped_for(|raw, _| raw.send(&varint(4 << 30))), LeaveReason::OverLimit(Limit::MessageBytes));
    assert_eq!(dropped_for(|raw, _| raw.send_on(15, &varint(u64::MAX))), LeaveReason::OverLimit(Limit::MessageBytes));
    assert!(is_malformed(&dropped_for(|raw, _| raw.send(&[0xff; 11]))));
    for marker in [0xc6, 0xdb, 0xdd, 0xdf] {
        assert!(is_malformed(&dropped_for(|raw, id| raw.send(&batch(&call(
            "Ship.echo",
            id,
            &[0x91, marker, 255, 255, 255, 255]
        ))))));
    }
}

#[test]
fn a_client_cannot_send_the_servers_frames_or_claim_to_be_another() {
    assert!(is_malformed(&dropped_for(|raw, _| raw.send(&batch(&appear(7, "Ship", &[]))))));

    let mut rig = Rig::new(1);
    let id = rig.show(ship(1));
    let said = rig.clients[0].inbox::<Said>();
    let mut raw = Raw::join(&mut rig);
    // A relayed call that names the server as its caller, sent in a far future.
    let mut relayed = call("Ship.say", id, &[0, 0x91, 0xa0]);
    relayed[0] += 2;
    raw.send(&with_length(&[varint(u64::MAX), relayed].concat()));
    let on_server = rig.server.inbox::<Said>();
    rig.run(50);
    assert_eq!(said.drain().next().map(|heard| heard.caller), rig.server.peers().next_back());
    assert!(on_server.drain().next().unwrap().sent <= rig.net.now());
}

#[test]
fn only_the_client_that_was_asked_can_answer() {
    let mut rig = Rig::new(1);
    let mut raw = Raw::join(&mut rig);
    let id = rig.server.spawn_for(rig.clients[0].peer_id().unwrap(), ship(7));
    let reply = rig.server.at(id).ask_hull();
    raw.send(&batch(&[1, 1, 99]));
    assert_eq!(rig.finish(reply), Ok(7));
}

#[test]
fn a_channel_that_waits_for_ever_holds_its_sender_back() {
    let mut rig = Rig::new(0);
    let id = rig.show(ship(1));
    let mut raw = Raw::join(&mut rig);
    let stuck = with_length(&[&[0, 99][..], &call("Ship.note", id, &[0x91, 1]).repeat(10_000)].concat());
    for _ in 0..200 {
        raw.send_on(1, &stuck);
        rig.run(10);
    }
    let peer = rig.server.peers().next().unwrap();
    assert!(rig.server.stats(peer).unwrap().bytes_received < 2 << 20);
    assert!(stuck.len() * 200 > 6 << 20);
    raw.send(&batch(&call("Ship.note", id, &[0x91, 2])));
    rig.run(10);
    assert_eq!(log(&mut rig.server), ["note 2"]);
}

#[test]
fn a_bad_hello_is_turned_away_and_never_quoted() {
    let secret = rmp_serde::to_vec_named(&serde_json::json!({ "ticket": "hunter2" })).unwrap();
    for (hello, expected) in
        [(with_length(&secret), "bad_message"), (varint(17 << 10), "message_bytes"), (with_length(&[]), "bad_message")]
    {
        let mut rig = Rig::new(0);
        let mut raw = Raw::dial(&mut rig);
        raw.send(&hello);
        rig.run(50);
        assert!(raw.has_received(expected));
        assert!(!raw.has_received("hunter2"));
        assert!(raw.closed.is_some());
    }
}

#[test]
fn a_client_leaves_a_server_that_makes_no_sense() {
    let twice = [appear(1, "Ship", &[]), appear(1, "Ship", &[])].concat();
    for frames in [&[9, 1][..], &[8, 1, 0], &[4, 1, 0, 5, 1, 1, 127, 0], &[13, 0], &twice, &appear(1, "Ship", &[3, 0])]
    {
        let (mut raw, mut client) = Raw::welcome(&Net::new(1), ClientOptions::new());
        raw.send(&batch(frames));
        client.poll();
        assert!(is_malformed(&closed(&client)), "{frames:?}");
    }
    let (mut raw, mut client) = Raw::welcome(&Net::new(1), ClientOptions::new());
    raw.send(&varint(4 << 30));
    client.poll();
    assert_eq!(closed(&client), LeaveReason::OverLimit(Limit::MessageBytes));
    assert!(is_malformed(&closed(&Raw::greet(&Net::new(1), ClientOptions::new(), &with_length(&[0xc0])).1)));
}

#[test]
fn a_client_refuses_what_a_server_may_not_do_to_it() {
    let (mut raw, mut client) = Raw::welcome(&Net::new(1), ClientOptions::new());
    let heard = client.inbox::<Fault>();
    // The server sends a text for `hull`, and values for an owner-only field and a server-only field.
    raw.send(&batch(
        &[appear(1, "Ship", &[4, 0xa1, b'x', 6, 5, 8, 5]), call("Ship.refit", object(1), &[0x90])].concat(),
    ));
    client.poll();
    assert!(
        matches!(&faults(&heard)[..], [(field, Reason::BadValue(_)), (_, Reason::WrongDirection)] if field == "Ship.hull")
    );
    assert_eq!(client.get(object(1).cast()), Some(&ship(0)));
}

#[test]
fn a_server_cannot_fill_a_clients_memory() {
    let small = || {
        ClientOptions::new().limits(limits(|limits| (limits.world_bytes, limits.backlog_bytes) = (1 << 20, 2 << 20)))
    };
    let (mut raw, mut client) = Raw::welcome(&Net::new(1), small());
    for number in 1..2_000 {
        raw.send(&batch(&[appear(number, "Ship", &[]), vec![9], varint(number)].concat()));
    }
    client.poll();
    assert_eq!(client.connection(), ConnectionState::Loading, "what has gone no longer counts");
    for number in 1..2_000 {
        raw.send(&batch(&appear(number, "Ship", &[])));
    }
    client.poll();
    assert_eq!(closed(&client), LeaveReason::OverLimit(Limit::WorldBytes));

    // This server provokes refusals, and never reads them.
    let (mut raw, mut client) = Raw::welcome(&Net::new(1), small());
    for _ in 0..100 {
        raw.send(&batch(&[0xff, 0x7f, 1, 0, 0, 0x90].repeat(1_000)));
        client.poll();
        client.flush();
    }
    assert_eq!(closed(&client), LeaveReason::OverLimit(Limit::BacklogBytes));
}

#[test]
fn a_peers_words_stay_text() {
    let (_raw, client) = Raw::welcome(&Net::new(1), ClientOptions::new());
    assert_eq!(client.name(), Some("\\u{1b}[2J"));
    let mut rig = Rig::new(1);
    rig.server.kick(rig.clients[0].peer_id().unwrap(), format!("\u{1b}[2J\nforged\u{202e}{}", "é".repeat(5_000)));
    rig.run(50);
    assert!(closed(&rig.clients[0]).to_string().starts_with("kicked: \\u{1b}[2J\\nforged\\u{202e}éé"));
}
