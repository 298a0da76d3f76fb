//! A player that mines, builds, and prints what it witnesses.

use std::{
    collections::{HashMap, HashSet},
    time::{Duration, Instant},
};

use farcall::{ClientOptions, ConnectionState, Escaped, prelude::*};

use crate::{
    GAME, Outcome, VERSION,
    rules::{self, Aimed, Asteroid, Building, Died, Ended, Health, Kind, Moved, Ship, Turret},
    snapshot,
};

const BETWEEN_DECISIONS: Duration = Duration::from_millis(250);

/// Plays until the connection ends. When the game does, it prints the world that it holds.
pub(crate) fn run(invite: &str) -> Outcome {
    let mut client = ClientOptions::new().game(GAME, VERSION).connect(invite)?;
    let endings = client.inbox::<Ended>();
    narrate(&mut client);
    client.block_until_connected()?;
    let me = client.peer_id().ok_or("the server gave no id")?;
    println!("joined: as {}", Escaped(client.name().unwrap_or_default()));
    if let standing @ 1.. = client.ids::<Building>().len() {
        println!("late: buildings already standing: {standing}");
    }

    let (mut next_decision, mut requests) = (Some(Instant::now()), 0);
    loop {
        client.poll();
        if let ConnectionState::Closed(reason) = client.connection() {
            return Err(reason.into());
        }
        if endings.drain().len() > 0 {
            next_decision = None;
            snapshot::print(me, snapshot::held(&client));
        }
        if next_decision.is_some_and(|time| Instant::now() >= time) {
            next_decision = Some(Instant::now() + BETWEEN_DECISIONS);
            decide(&mut client, me, &mut requests);
        }
        client.flush();
        client.wait(rules::TICK);
    }
}

fn decide(client: &mut Client, me: PeerId, requests: &mut u32) -> Option<()> {
    let id = client.mine::<Ship>()?;
    let ship = client.get(id)?.clone();
    let asteroids = client.iter::<Asteroid>().map(|(id, asteroid)| (id, asteroid.center));
    if let Some((_, course)) = rules::nearest(ship.center, f32::INFINITY, asteroids)
        && course != ship.course
    {
        client.at(id).steer(course);
    }

    let can_build =
        ship.ore >= rules::BUILDING_COST && client.owned_by::<Building>(me).count() < rules::BUILDINGS_PER_PLAYER;
    // Like any new player, it first tries its luck with an empty hold.
    if can_build || *requests == 0 {
        *requests += 1;
        let needs_defence = client.owned_by::<Turret>(me).count() * 2 <= client.owned_by::<Building>(me).count();
        let kind = if needs_defence { Kind::Turret } else { Kind::Miner };
        let reply = client.at(id).build(kind, rules::around(ship.center, rules::BUILDING_REACH / 2.0));
        client.on_reply(reply, move |world, answer| match answer {
            Ok(Ok(id)) if world.get(id).is_some() => println!("granted: {kind:?} {id:?}"),
            Ok(Ok(id)) => println!("fault: {id:?} was granted, but is not here"),
            Ok(Err(reason)) => println!("refused: {kind:?}, because {}", Escaped(&reason)),
            Err(error) => println!("unanswered: {}", Escaped(&error.to_string())),
        });
    }
    Some(())
}

/// Reports from the events that arrive here, so each line shows that something crossed the network.
fn narrate(client: &mut Client) {
    client.on_any::<Fault>(|_, fault| println!("fault: {}", Escaped(&fault.event.to_string())));

    let (mut first_seen, mut reported) = (HashMap::new(), HashSet::new());
    client.on_any::<Moved>(move |_, Heard { target: ship, event: Moved { center }, .. }| {
        let first = *first_seen.entry(ship).or_insert(center);
        if first != center && reported.insert(ship) {
            println!("moved: {ship:?} from {first:.1?} to {center:.1?}");
        }
    });

    client.insert_state(LastDeath(None));
    client.on_any::<Died>(|world, died| world.state::<LastDeath>().0 = Some(died.target));
    let mut targets = HashMap::new();
    client.on_any::<Aimed>(move |world, Heard { target: turret, event, .. }| {
        if let (Some(Some(old)), Some(new)) = (targets.insert(turret, event.target), event.target)
            && old != new
            && world.state::<LastDeath>().0 == Some(old.cast())
        {
            println!("retargeted: {turret:?} heard {old:?} die, and picked {new:?}");
        }
    });
}

struct LastDeath(Option<Id<Health>>);
