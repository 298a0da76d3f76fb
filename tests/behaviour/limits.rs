//! Exceeding a limit gives a refusal that names the limit, and harms no other client.

use farcall::{ClientOptions, ConnectionState, LeaveReason, Limit, Limits, Reason, ServerOptions, prelude::*};

use crate::{game::*, raw::Raw, rig::*};

fn limited(clients: usize, change: impl FnOnce(&mut Limits)) -> Rig {
    Rig::with(ServerOptions::new().limits(limits(change)), clients)
}

fn over(method: &str, limit: Limit) -> (String, Reason) {
    (method.into(), Reason::OverLimit(limit))
}

#[test]
fn a_message_at_the_limit_arrives_paced_and_one_byte_more_fails_at_the_sender() {
    let mut rig = Rig::new(1);
    let id = rig.show(ship(1));
    let heard = rig.clients[0].inbox::<Fault>();
    rig.net.set_conditions(lag(10).bandwidth(1_000_000));
    // The array header and the length prefix take 6 bytes.
    let max = Limits::default().message_bytes - 6;
    rig.clients[0].at(id).bulk(vec![200; max + 1]);
    rig.clients[0].at(id).bulk(vec![200; max]);
    rig.run(1_000);
    assert_eq!(faults(&heard), [over("Ship.bulk", Limit::MessageBytes)]);
    rig.clients[0].at(id).whisper(1);
    assert!(rig.until(|rig| log(&mut rig.clients[0]) == ["whisper 1"]) < ms(150));
    rig.until(|rig| log(&mut rig.clients[0]) == [format!("bulk {max} at 1")]);
}

#[test]
fn a_client_keeps_to_its_servers_smaller_message_limit_and_so_do_replies() {
    let mut rig = limited(1, |limits| limits.message_bytes = 100);
    let id = rig.show(ship(1));
    assert_eq!(
        rig.clients[0].at(id).echo(vec![0; 98]).try_take().unwrap().unwrap_err().reason(),
        &Reason::OverLimit(Limit::MessageBytes)
    );
    rig.server.handle::<LookUp>(|_, _, _| Reply::ready("x".repeat(100)));
    let reply = rig.clients[0].at(id).look_up(0);
    assert_eq!(rig.failure(reply), Reason::OverLimit(Limit::MessageBytes));
}

#[test]
fn a_field_over_the_limit_is_reported_and_the_others_still_arrive() {
    let mut rig = limited(1, |limits| limits.field_bytes = 100);
    let id = rig.show(Ship { name: "before".into(), ..ship(1) });
    let heard = rig.server.inbox::<Fault>();
    *rig.server.get_mut(id).unwrap() = Ship { name: "x".repeat(100), ..ship(2) };
    rig.run(50);
    assert_eq!(faults(&heard), [over("Ship.name", Limit::FieldBytes)]);
    assert_eq!(rig.clients[0].get(id), Some(&Ship { name: "before".into(), ..ship(2) }));
}

#[test]
fn too_many_calls_are_refused_and_a_client_that_goes_on_is_dropped() {
    let mut rig = limited(2, |limits| limits.calls_per_second = 100);
    let id = rig.show(ship(1));
    let heard = rig.clients[0].inbox::<Fault>();
    let left = rig.server.inbox::<PeerEvent>();
    for number in 0..600 {
        rig.clients[0].at(id).note(number);
    }
    rig.run(6_000);
    assert_eq!(
        (log(&mut rig.server).len(), faults(&heard)),
        (500, vec![over("Ship.note", Limit::CallsPerSecond); 100])
    );
    for number in 0..2_000 {
        rig.clients[0].at(id).note(number);
    }
    let other = rig.clients[1].at(id).whoami();
    assert!(rig.finish(other).is_ok());
    let reason = LeaveReason::OverLimit(Limit::CallsPerSecond);
    assert_eq!((closed(&rig.clients[0]), leaves(&left)), (reason.clone(), vec![reason]));
}

#[test]
fn too_many_bytes_are_refused() {
    let mut rig = limited(1, |limits| (limits.message_bytes, limits.bytes_per_second) = (2_000, 1_000));
    let id = rig.show(ship(1));
    let replies = [(); 5].map(|()| rig.clients[0].at(id).echo(vec![0; 1_500]));
    let results = replies.map(|reply| rig.finish(reply).err().map(|error| error.reason().clone()));
    assert_eq!(results, [None, None, None, None, Some(Reason::OverLimit(Limit::BytesPerSecond))]);
}

#[test]
fn a_client_is_not_blamed_for_what_piled_up_while_the_server_stalled() {
    let mut rig = limited(1, |limits| limits.calls_per_second = 100);
    let id = rig.show(ship(1));
    for number in 0..2_500 {
        rig.clients[0].at(id).note(number);
        rig.clients[0].flush();
        rig.net.advance(ms(12));
    }
    rig.run(100);
    assert_eq!(numbers(&log(&mut rig.server), "note"), (0..2_500).collect::<Vec<_>>());
}

#[test]
fn one_poll_gives_each_client_a_share_and_the_rest_waits_in_order() {
    let mut rig = limited(2, |limits| limits.messages_per_poll = 100);
    let id = rig.show(ship(1));
    rig.run(1_000);
    for number in 0..250 {
        rig.clients[0].at(id).note(number);
    }
    rig.clients[1].at(id).note(999);
    rig.clients.clear();
    rig.server.poll();
    assert_eq!(numbers(&log(&mut rig.server), "note"), (0..100).chain([999]).collect::<Vec<_>>());
    let before = rig.net.now();
    rig.server.wait(ms(1_000));
    assert_eq!(
        (rig.net.now(), rig.server.peers().len()),
        (before, 1),
        "there is work left, and the leaver waits for it"
    );
    rig.run(20);
    assert_eq!(numbers(&log(&mut rig.server), "note"), (100..250).collect::<Vec<_>>());
}

#[test]
fn one_of_three_who_stops_reading_is_dropped_once_and_the_others_notice_nothing() {
    for options in [ClientOptions::new(), ClientOptions::new().never_resume()] {
        let mut rig = limited(2, |limits| limits.backlog_bytes = 2 << 20);
        rig.join(options);
        let id = rig.show(ship(1));
        let left = rig.server.inbox::<PeerEvent>();
        let stalled = rig.peer(2);
        let heard = rig.clients[0].inbox::<Fault>();
        let mut sleeper = rig.clients.pop().unwrap();
        for _ in 0..500 {
            rig.server.at(id).say("x".repeat(10_000));
            rig.clients[0].at(id).say("me too".into());
            rig.run(10);
            assert!(rig.server.stats(stalled).is_none_or(|stats| stats.backlog_bytes <= 2 << 20));
        }
        assert_eq!((leaves(&left), faults(&heard)), (vec![LeaveReason::TooSlow], vec![]));
        assert_eq!([0, 1].map(|client| log(&mut rig.clients[client]).len()), [1_000, 1_000]);
        sleeper.poll();
        assert_eq!(closed(&sleeper), LeaveReason::TooSlow);
    }
}

#[test]
fn a_client_that_missed_its_drop_as_too_slow_is_told_when_it_tries_to_resume() {
    // The limit is passed either in the middle of a frame, or at a flush.
    for calls_per_frame in [300, 1] {
        let mut rig = limited(1, |limits| limits.backlog_bytes = 2 << 20);
        let id = rig.show(ship(1));
        let left = rig.server.inbox::<PeerEvent>();
        rig.net.set_conditions(lag(10).loss(1.0));
        for _ in 0..300 / calls_per_frame {
            for _ in 0..calls_per_frame {
                rig.server.at(id).say("x".repeat(10_000));
            }
            rig.run(10);
        }
        assert_eq!(leaves(&left), [LeaveReason::TooSlow]);
        rig.run(Limits::default().idle_timeout.as_millis() as u64 + 1_000);
        assert_eq!(rig.clients[0].connection(), ConnectionState::Resuming);
        rig.net.set_conditions(lag(10));
        rig.run(5_000);
        assert_eq!(closed(&rig.clients[0]), LeaveReason::TooSlow);
    }
}

#[test]
fn a_client_whose_server_takes_nothing_fails_its_further_calls() {
    let mut rig = Rig::new(0);
    rig.join(ClientOptions::new().limits(limits(|limits| limits.backlog_bytes = 2 << 20)));
    let id = rig.show(ship(1));
    let heard = rig.clients[0].inbox::<Fault>();
    for _ in 0..25 {
        rig.clients[0].at(id).say("x".repeat(100_000));
        rig.clients[0].flush();
    }
    rig.run(1_000);
    assert_eq!((log(&mut rig.server).len(), faults(&heard)), (20, vec![over("Ship.say", Limit::BacklogBytes); 5]));
}

#[test]
fn pending_replies_are_bounded_on_both_sides() {
    let few = |limits: &mut Limits| limits.pending_replies = 3;
    for (server, client) in [(limits(few), Limits::default()), (Limits::default(), limits(few))] {
        let mut rig = Rig::with(ServerOptions::new().limits(server), 0);
        rig.join(ClientOptions::new().limits(client));
        let id = rig.show(ship(1));
        let mut kept = Vec::new();
        rig.server.handle::<LookUp>(move |_, _, _| {
            let (responder, reply) = Reply::pending();
            kept.push(responder);
            reply
        });
        let [_first, _second, _third, fourth] = [0; 4].map(|key| rig.clients[0].at(id).look_up(key));
        assert_eq!(rig.failure(fourth), Reason::OverLimit(Limit::PendingReplies));
    }
}

#[test]
fn an_inbox_that_is_never_drained_is_bounded_and_says_so_once() {
    for (events, bytes, limit) in [(10, 1 << 20, Limit::InboxEvents), (100, 1_050, Limit::InboxBytes)] {
        let mut rig = limited(1, |limits| (limits.inbox_events, limits.inbox_bytes) = (events, bytes));
        let id = rig.show(ship(1));
        let said = rig.server.inbox::<Said>();
        let heard = rig.server.inbox::<Fault>();
        for _ in 0..50 {
            rig.clients[0].at(id).say("x".repeat(100));
        }
        rig.run(50);
        assert_eq!(said.drain().len(), 10);
        let [(name, reason)] = &faults(&heard)[..] else { panic!("there must be one fault") };
        assert!(name.ends_with("Said"));
        assert_eq!(*reason, Reason::OverLimit(limit));
    }
}

#[test]
fn connections_are_bounded_in_all_and_per_address() {
    let mut rig = limited(0, |limits| (limits.connections, limits.connections_per_address) = (3, 2));
    for ip in ["2001:db8::1", "2001:db8::2", "2001:db8::3", "198.51.100.1", "198.51.100.2"] {
        rig.add(rig.net.client_from(ip.parse().unwrap(), ClientOptions::new()).unwrap());
        rig.run(50);
    }
    assert_eq!(
        [2, 4].map(|client| closed(&rig.clients[client])),
        [Limit::ConnectionsPerAddress, Limit::Connections].map(LeaveReason::OverLimit)
    );
    rig.clients.remove(0);
    rig.run(50);
    let again = rig.add(rig.net.client_from("2001:db8::3".parse().unwrap(), ClientOptions::new()).unwrap());
    rig.run(50);
    assert_eq!(rig.clients[again].connection(), ConnectionState::Connected);
}

#[test]
fn a_connection_that_never_says_hello_is_closed() {
    let mut rig = Rig::new(0);
    let before = rig.server.usage();
    let mut raw = Raw::dial(&mut rig);
    raw.send(&[100, 0x81]);
    assert_eq!(rig.until(|_| raw.has_received("hello_timeout")).as_secs(), 10);
    assert_eq!(rig.server.usage(), before);
}

#[test]
fn limits_with_which_nothing_could_work_are_refused_at_the_start() {
    let refusal =
        |change: fn(&mut Limits)| ServerOptions::new().limits(limits(change)).offline().unwrap_err().to_string();
    assert!(refusal(|limits| limits.messages_per_poll = 0).contains("`messages_per_poll`"));
    assert!(refusal(|limits| limits.idle_timeout = std::time::Duration::MAX).contains("`idle_timeout`"));
    assert!(refusal(|limits| limits.message_bytes = 1 << 30).contains("`backlog_bytes`"));
    let error = farcall::sim::Net::new(1).client_with(ClientOptions::new().password("x".repeat(20_000))).unwrap_err();
    assert!(error.to_string().contains("15 KiB"), "{error}");
}
