//! What a client does with many things that arrive at once: objects, the effects of a call, and refused dials.

use farcall::{ClientOptions, ConnectionState, LeaveReason, Limit, ServerOptions, prelude::*, sim::Net};

use crate::{game::*, raw::*, rig::*};

#[test]
fn objects_of_several_flushes_are_all_there_before_a_listener_or_a_datagram_between_them_runs() {
    let mut rig = Rig::new(1);
    rig.clients[0].on_any::<Lifecycle<Ship>>(|world, _| {
        let line = format!("sees {}", world.ids::<Ship>().len());
        world.state::<Log>().0.push(line);
    });
    let mut last = None;
    for number in 0..3 {
        let id = *last.insert(rig.server.spawn(ship(1)));
        rig.net.run(ms(10), &mut rig.server, []);
        rig.server.at(id).spark(number, vec![]);
        rig.net.run(ms(10), &mut rig.server, []);
    }
    rig.server.despawn(last.unwrap());
    rig.run(10);
    assert_eq!(log(&mut rig.clients[0]), ["sees 3", "sees 3", "sees 3", "spark 0", "spark 1", "spark 2", "sees 2"]);
}

/// Sends a call with a large and a small argument, and then 500 effects that copy one of them into a field.
fn after_effects(field: &str, position: u8) -> ConnectionState {
    let (mut raw, mut client) = Raw::welcome(&Net::new(1), ClientOptions::new());
    let ship = farcall::schema().types().iter().find(|of| of.name == "Ship").unwrap();
    let field = ship.fields.iter().position(|other| other.name == field).unwrap() as u8;
    raw.send(&batch(&appear(1, "Ship", &[])));
    client.poll();
    let id = client.ids::<Ship>().next().unwrap();
    let args = rmp_serde::to_vec(&("x".repeat(10_000), 7)).unwrap();
    raw.send(&batch(&[call("Ship.say", id, &args), [7, 1, 3 + 2 * field, position, 0].repeat(500)].concat()));
    client.poll();
    client.connection()
}

#[test]
fn effects_are_charged_only_for_the_argument_that_they_copy() {
    assert_eq!(after_effects("hull", 1), ConnectionState::Loading);
    assert_eq!(after_effects("name", 0), ConnectionState::Closed(LeaveReason::OverLimit(Limit::BacklogBytes)));
}

/// Cuts every link, and runs until the first client is resuming.
fn interrupt(rig: &mut Rig) {
    rig.net.set_conditions(lag(20).loss(1.0));
    rig.until(|rig| rig.clients[0].connection() == ConnectionState::Resuming);
    rig.run(100);
}

#[test]
fn a_resume_outlasts_a_stall_that_misses_the_hello_time_out() {
    let mut rig = Rig::with(ServerOptions::new().limits(limits(|limits| limits.hello_timeout = ms(2_000))), 1);
    let heard = rig.server.inbox::<PeerEvent>();
    interrupt(&mut rig);
    rig.net.set_conditions(lag(20));
    rig.net.run(ms(20_000), &mut rig.server, []);
    rig.run(2_000);
    assert_eq!(rig.clients[0].connection(), ConnectionState::Connected);
    assert_eq!(leaves(&heard), []);
}

#[test]
fn a_resume_waits_for_a_free_connection() {
    let mut rig = Rig::with(ServerOptions::new().limits(limits(|limits| limits.connections = 1)), 1);
    interrupt(&mut rig);
    rig.net.set_conditions_for(&rig.clients[0], lag(20).loss(1.0));
    rig.net.set_conditions(lag(20));
    let other = rig.join(ClientOptions::new());
    assert_eq!(rig.clients[other].connection(), ConnectionState::Connected);
    rig.net.set_conditions_for(&rig.clients[0], lag(20));
    rig.run(5_000);
    assert_eq!(rig.clients[0].connection(), ConnectionState::Resuming);
    rig.clients[other].disconnect();
    rig.run(2_000);
    assert_eq!(rig.clients[0].connection(), ConnectionState::Connected);
}
