//! A player that mines, builds, and prints what it witnesses.

use std::{
    collections::{HashMap, HashSet},
    time::{Duration, Instant},
};

use farcall::{ClientOptions, ConnectionState, Escaped, prelude::*};

use crate::{
    GAME, Outcome, VERSION,
    rules::{self, Aimed, Asteroid, Building, Died, Ended, Health, Kind, Moved, Point, Raider, Ship},
    snapshot,
};

const BETWEEN_DECISIONS: Duration = Duration::from_millis(250);
/// In this time after a match, every `latest` field comes to rest and arrives reliably.
const TIME_TO_SETTLE: Duration = Duration::from_millis(750);
/// The bot fires a pulse when this many raiders are near.
const CROWD: usize = 9;

/// Plays until the connection ends. After each match, the bot prints its copy of the world.
pub(crate) fn run(invite: &str, recording: Option<&str>) -> Outcome {
    let options = ClientOptions::new().game(GAME, VERSION);
    let mut client = recording.into_iter().fold(options, ClientOptions::record).connect(invite)?;
    let endings = client.inbox::<Ended>();
    narrate(&mut client);
    client.block_until_connected()?;
    let me = client.peer_id().ok_or("the server gave no id")?;
    println!("joined: as {}", Escaped(client.name().unwrap_or_default()));
    if let standing @ 1.. = client.ids::<Building>().len() {
        println!("late: buildings already standing: {standing}");
    }

    let mut next_decision = Instant::now();
    let mut has_gambled = false;
    let mut print_at = None;
    loop {
        client.poll();
        if let ConnectionState::Closed(reason) = client.connection() {
            return Err(reason.into());
        }
        if endings.drain().len() > 0 {
            print_at = Some(Instant::now() + TIME_TO_SETTLE);
        }
        if print_at.take_if(|time| Instant::now() >= *time).is_some() {
            snapshot::print(me, snapshot::held(&client));
        }
        if rules::is_playing(&client) && Instant::now() >= next_decision {
            next_decision = Instant::now() + BETWEEN_DECISIONS;
            decide(&mut client, &mut has_gambled);
        }
        rules::fly_own_ship(&mut client);
        client.flush();
        client.wait(rules::TICK);
    }
}

fn decide(client: &mut Client, has_gambled: &mut bool) -> Option<()> {
    let id = client.mine::<Ship>()?;
    let ship = client.get(id).filter(|ship| ship.rebuild == 0)?.clone();
    let raiders: Vec<_> = client.iter::<Raider>().map(|(_, raider)| raider.center).collect();
    let asteroids = client.iter::<Asteroid>().map(|(id, asteroid)| (id, asteroid.center));
    let (_, asteroid) = rules::nearest(ship.center, f32::INFINITY, asteroids)?;

    let standing = rules::buildings_of(client, id).count();
    let kind = if standing % 4 == 1 { Kind::Miner } else { Kind::Turret };
    let can_pay = kind.cost(client, id).is_some_and(|cost| ship.ore >= cost);
    // Turrets go round the outpost, and the ship fights among them.
    let is_needed_home = !raiders.is_empty() || (can_pay && kind == Kind::Turret);
    let course = if is_needed_home { rules::around([0.0; 2], 30.0) } else { asteroid };
    if course != ship.course {
        client.at(id).steer(course);
    }
    let in_reach = raiders.iter().filter(|&&at| rules::distance(at, ship.center) <= rules::PULSE_RADIUS).count();
    if ship.recharge == 0 && in_reach >= CROWD {
        client.at(id).pulse();
    }

    let site = rules::around(if kind == Kind::Turret { [0.0; 2] } else { asteroid }, 24.0 + 12.0 * fastrand::f32());
    if can_pay && rules::distance(site, ship.center) <= rules::BUILDING_REACH {
        request(client, id, kind, site);
    } else if !can_pay && !std::mem::replace(has_gambled, true) {
        // Like any new player, the bot once asks for a building that it cannot have.
        request(client, id, kind, site);
    }
    Some(())
}

fn request(client: &mut Client, ship: Id<Ship>, kind: Kind, site: Point) {
    let reply = client.at(ship).build(kind, site);
    client.on_reply(reply, move |world, answer| match answer {
        Ok(Ok(id)) if world.get(id).is_some() => println!("granted: {kind:?} {id:?}"),
        Ok(Ok(id)) => println!("fault: {id:?} was granted, but is not here"),
        Ok(Err(reason)) => println!("refused: {kind:?}, because {}", Escaped(&reason)),
        Err(error) => println!("unanswered: {}", Escaped(&error.to_string())),
    });
}

/// Prints the events that arrive at this client. So each line shows that something crossed the network.
fn narrate(client: &mut Client) {
    crate::faults::print(client);

    let mut first_seen = HashMap::new();
    let mut reported = HashSet::new();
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
