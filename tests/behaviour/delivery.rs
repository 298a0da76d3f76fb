//! `unreliable`, `latest`, channels, and a link with too little bandwidth.

use farcall::{ClientOptions, Conditions, ConnectionState, Limit, Reason, ServerOptions, View, prelude::*};

use crate::{game::*, rig::*};

fn bad() -> Conditions {
    lag(40).jitter(ms(60)).loss(0.3)
}

fn megabit() -> Conditions {
    lag(10).bandwidth(1_000_000)
}

fn is_rising(numbers: &[u32]) -> bool {
    numbers.is_sorted_by(|one, next| one < next)
}

#[test]
fn an_unreliable_call_runs_at_most_once() {
    let mut rig = Rig::new(1);
    let id = rig.show(ship(1));
    rig.net.set_conditions(bad());
    for number in 0..200 {
        rig.server.at(id).spark(number, vec![]);
        rig.run(10);
    }
    rig.run(1_000);
    let mut arrived = numbers(&log(&mut rig.clients[0]), "spark");
    arrived.sort_unstable();
    assert!(is_rising(&arrived), "{arrived:?}");
    assert!((100..180).contains(&arrived.len()), "{arrived:?}");
}

#[test]
fn an_unreliable_call_waits_for_its_spawn_and_goes_ahead_of_its_despawn() {
    let mut rig = Rig::new(1);
    rig.net.set_conditions(megabit());
    let lasting = rig.server.spawn(Ship { name: "x".repeat(20_000), ..ship(1) });
    rig.server.at(lasting).spark(1, vec![]);
    rig.run(1_000);
    rig.net.set_conditions(bad());
    for number in 2..30 {
        let brief = rig.server.spawn(ship(1));
        rig.server.at(brief).spark(number, vec![]);
        rig.server.despawn(brief);
        rig.run(10);
    }
    rig.run(5_000);
    assert_eq!(numbers(&log(&mut rig.clients[0]), "spark"), (1..30).collect::<Vec<_>>());
}

#[test]
fn unreliable_calls_have_one_size_limit_and_fail_at_the_sender_above_it() {
    let mut rig = Rig::new(1);
    let id = rig.show(ship(1));
    let heard = rig.clients[0].inbox::<Fault>();
    for size in 1_000..=1_500 {
        // The array header, the number and the length prefix take 7 bytes.
        rig.clients[0].at(id).spark(size, vec![0; size as usize - 7]);
        rig.run(10);
    }
    assert_eq!(numbers(&log(&mut rig.clients[0]), "spark"), (1_000..=1_024).collect::<Vec<_>>());
    assert_eq!(faults(&heard), vec![("Ship.spark".into(), Reason::OverLimit(Limit::UnreliableBytes)); 476]);
}

#[test]
fn of_latest_calls_the_newest_wins_and_the_last_always_arrives() {
    let mut rig = Rig::new(2);
    let id = rig.show(ship(1));
    let posed = rig.clients[1].inbox::<Posed>();
    rig.net.set_conditions(bad());
    for burst in 0..30 {
        for number in burst * 10..burst * 10 + 10 {
            rig.clients[0].at(id).steer(number);
            rig.clients[0].at(id).pose(number);
            rig.run(10);
        }
        rig.run(4_000);
        let steered = numbers(&log(&mut rig.server), "steer");
        let relayed: Vec<_> = posed
            .drain()
            .inspect(|heard| assert_eq!(heard.caller, rig.peer(0)))
            .map(|heard| heard.event.number)
            .collect();
        for arrived in [steered, relayed] {
            assert!(is_rising(&arrived), "{arrived:?}");
            assert!(arrived.last() == Some(&(burst * 10 + 9)), "{arrived:?}");
        }
    }
}

#[test]
fn rate_delays_the_newest_latest_call_and_never_refuses_it() {
    let mut rig = Rig::new(1);
    let id = rig.show(ship(1));
    let heard = rig.clients[0].inbox::<Fault>();
    for number in 0..95 {
        rig.clients[0].at(id).aim(number);
        rig.run(10);
    }
    rig.run(500);
    let aimed = numbers(&log(&mut rig.server), "aim");
    assert!(is_rising(&aimed), "{aimed:?}");
    assert!(aimed.len() == 6, "{aimed:?}");
    assert!(aimed.last() == Some(&94), "{aimed:?}");
    assert_eq!(faults(&heard), []);
}

#[test]
fn a_latest_field_never_goes_back_and_its_last_value_always_arrives() {
    let mut rig = Rig::new(1);
    let id = rig.show(ship(1));
    rig.net.set_conditions(bad());
    let mut shown = 0.0;
    for step in 1..=300 {
        // Some go by datagram and some on the main log, with a call.
        match step % 7 {
            0 => rig.server.at(id).set_center([step as f32, 0.0]),
            _ => rig.server.get_mut(id).unwrap().center[0] = step as f32,
        }
        for _ in 0..if step % 10 == 0 { 400 } else { 1 } {
            rig.run(10);
            let now = rig.clients[0].get(id).unwrap().center[0];
            assert!(now >= shown, "{now} after {shown}");
            shown = now;
        }
        assert!(step % 10 != 0 || shown == step as f32);
    }
}

#[test]
fn a_field_that_rests_arrives_while_its_neighbour_keeps_changing() {
    let mut rig = Rig::new(1);
    let id = rig.show(ship(1));
    rig.net.set_conditions(Conditions::default().loss(1.0));
    rig.server.get_mut(id).unwrap().heading.0 = 1.0;
    rig.run(20);
    rig.net.set_conditions(Conditions::default());
    for step in 0..30 {
        rig.server.get_mut(id).unwrap().center[0] = step as f32;
        rig.run(10);
    }
    assert_eq!(rig.clients[0].get(id).unwrap().heading.0, 1.0);
}

#[test]
fn stamps_that_wrap_suppress_nothing() {
    let mut rig = Rig::with(ServerOptions::new().first_stamp(u64::MAX - 20), 0);
    rig.join(ClientOptions::new().first_stamp(u64::MAX - 20));
    let busy = rig.show(ship(1));
    let calm = rig.show(ship(2));
    for step in 1..60 {
        let ids = if step % 25 == 1 { &[busy, calm][..] } else { &[busy] };
        for &id in ids.iter() {
            rig.server.get_mut(id).unwrap().center[0] = step as f32;
        }
        for &id in ids.iter() {
            rig.clients[0].at(id).steer(step);
        }
        rig.run(10);
        assert!(ids.iter().all(|&id| rig.clients[0].get(id).unwrap().center[0] == step as f32));
        assert_eq!(numbers(&log(&mut rig.server), "steer"), vec![step; ids.len()]);
    }
}

#[test]
fn a_channel_keeps_its_order_and_waits_for_its_place_in_the_main_log() {
    let mut rig = Rig::new(1);
    rig.net.set_conditions(bad());
    for number in 0..50 {
        let id = rig.server.spawn(ship(0));
        rig.server.get_mut(id).unwrap().hull = number;
        rig.server.at(id).bulk(vec![]);
        rig.run(10);
    }
    rig.run(10_000);
    assert_eq!(numbers(&log(&mut rig.clients[0]), "bulk 0 at"), (0..50).collect::<Vec<_>>());
}

#[test]
fn the_sender_is_told_when_a_channels_target_has_gone_first() {
    let mut rig = Rig::new(1);
    let id = rig.show(ship(1));
    let heard = rig.server.inbox::<Fault>();
    rig.net.set_conditions(megabit());
    rig.server.at(id).bulk(vec![0; 50_000]);
    rig.server.despawn(id);
    rig.run(2_000);
    assert_eq!(faults(&heard), [("Ship.bulk".into(), Reason::NoTarget)]);
    assert!(log(&mut rig.clients[0]).is_empty());
}

#[test]
fn ten_megabytes_on_a_low_channel_delay_a_small_call_by_less_than_150_ms() {
    for is_upload in [false, true] {
        let mut rig = Rig::new(1);
        let id = rig.show(ship(1));
        rig.net.set_conditions(megabit());
        let room = rig.server.new_room();
        let unshared =
            rig.server.spawn_with(farcall::Spawn::new(ship(1)).room(room).owner(rig.clients[0].peer_id().unwrap()));
        rig.run(100);
        for _ in 0..10 {
            if is_upload {
                rig.clients[0].at(unshared).bulk(vec![7; 1_000_000])
            } else {
                rig.server.at(unshared).bulk(vec![7; 1_000_000])
            }
        }
        let mut arrived = 0;
        while arrived < 10 {
            let reply = rig.clients[0].at(id).whoami();
            let took = rig.until(|_| reply.try_take().is_some());
            assert!(took < ms(150), "a whole round trip took {took:?}");
            rig.run(700);
            arrived += log(&mut rig.clients[0]).len();
        }
        assert!(rig.net.now() > ms(80_000));
    }
}

#[test]
fn a_large_world_arrives_paced_while_other_calls_stay_prompt() {
    let mut rig = Rig::new(0);
    let first = rig.server.spawn(ship(1));
    for _ in 0..2_000 {
        rig.server.spawn(Ship { name: "x".repeat(5_000), ..ship(1) });
    }
    rig.net.set_conditions(megabit());
    rig.dial(ClientOptions::new());
    rig.run(1_000);
    while rig.clients[0].connection() == ConnectionState::Loading {
        rig.server.at(first).whisper(1);
        let took = rig.until(|rig| !log(&mut rig.clients[0]).is_empty());
        assert!(took < ms(400), "{took:?}");
        rig.run(2_000);
    }
    assert_eq!(rig.clients[0].ids::<Ship>().len(), 2_001);
    assert!(rig.net.now() < ms(110_000), "the link was kept busy: {:?}", rig.net.now());
}

#[test]
fn datagrams_at_five_times_the_link_rate_starve_no_call_and_arrive_fresh() {
    for tick in [10, 100] {
        let mut rig = Rig::new(1);
        let id = rig.show(ship(1));
        rig.net.set_conditions(megabit());
        let mut oldest = 0;
        let mut arrived = 0;
        let mut slowest = 0;
        let mut asked = None;
        for now in (0..8_000).step_by(10) {
            if now % tick == 0 {
                for _ in 0..tick * 625 / 1_000 {
                    rig.server.at(id).spark(now, vec![0; 1_000]);
                }
                if asked.is_none() {
                    rig.server.at(id).say("x".repeat(2_000));
                    asked = Some(now);
                }
                rig.server.poll();
                rig.server.flush();
            }
            rig.net.advance(ms(10));
            rig.clients[0].poll();
            let lines = log(&mut rig.clients[0]);
            let sparks = numbers(&lines, "spark");
            (oldest, arrived) = (sparks.iter().map(|sent| now - sent).fold(oldest, u32::max), arrived + sparks.len());
            slowest = slowest.max(asked.map_or(0, |asked| now - asked));
            asked.take_if(|_| lines.len() > sparks.len());
        }
        assert!(oldest <= 150, "tick {tick}: {oldest} ms old, {slowest} ms slow, {arrived} arrived");
        assert!(slowest <= 1_000, "tick {tick}: {oldest} ms old, {slowest} ms slow, {arrived} arrived");
        assert!(arrived > 300, "tick {tick}: {oldest} ms old, {slowest} ms slow, {arrived} arrived");
    }
}

#[test]
fn within_a_budget_the_near_and_the_important_go_first_and_nothing_starves() {
    let mut rig = Rig::with(ServerOptions::new().budget(20_000), 1);
    let peer = rig.peer(0);
    rig.server.set_view(peer, View::at([0.0, 0.0], 1_000.0));
    let rocks: Vec<_> = (0..200).map(|at| rig.server.spawn(rock(at as f32 * 4.9, 0.0))).collect();
    let flag = rig.show(Flag { at: [980.0, 0.0, 0.0] });
    let rock_changes = rig.clients[0].inbox::<Lifecycle<Rock>>();
    let flag_changes = rig.clients[0].inbox::<Lifecycle<Flag>>();
    let before = rig.server.stats(peer).unwrap().bytes_sent;
    for step in 1..=200 {
        for (_, rock) in rig.server.iter_mut::<Rock>() {
            rock.at[2] = step as f32;
        }
        rig.server.get_mut(flag).unwrap().at[2] = step as f32;
        rig.run(50);
    }
    let per_second = (rig.server.stats(peer).unwrap().bytes_sent - before) / 10;
    assert!((15_000..=21_000).contains(&per_second), "{per_second} bytes a second");
    let changed: Vec<_> = rock_changes.drain().map(|heard| heard.target).collect();
    let updates: Vec<_> = rocks.iter().map(|rock| changed.iter().filter(|id| *id == rock).count()).collect();
    assert!(updates[0] > 3 * updates[199], "{updates:?}");
    assert!(flag_changes.drain().len() > 3 * updates[199], "{updates:?}");
    assert!(updates.iter().all(|&count| count >= 10), "{updates:?}");
    rig.run(1_000);
    assert!(rig.clients[0].iter::<Rock>().all(|(_, rock)| rock.at[2] == 200.0));
}
