//! Prints what reaches a window from the server, for a person or a script to follow.

use farcall::{Escaped, prelude::*};

use crate::rules::{Building, Died, Kind, Moved, Raider, Ship, Turret};

pub(super) fn keep(client: &mut Client) {
    crate::faults::print(client);
    client.on_any::<Lifecycle<Ship>>(|world, heard| {
        if matches!(heard.event, Lifecycle::Appeared | Lifecycle::NewOwner { .. })
            && world.owner(heard.target) == world.peer_id()
        {
            println!("ship: {:?}", heard.target);
        }
    });
    client.on_any::<Lifecycle<Building>>(|world, heard| {
        if let (Lifecycle::Appeared, Some(building)) = (heard.event, world.get(heard.target)) {
            let kind = if world.get(heard.target.cast::<Turret>()).is_some() { Kind::Turret } else { Kind::Miner };
            let builder = building.builder.and_then(|ship| world.get(ship)).map_or("", |ship| &ship.pilot);
            println!("building: {kind:?} of {} at {:.0?}", Escaped(builder), building.center);
        }
    });
    let mut has_seen_one = false;
    client.on_any::<Died>(move |world, heard| {
        if world.get(heard.target.cast::<Raider>()).is_some() && !std::mem::replace(&mut has_seen_one, true) {
            println!("destroyed: a raider, the first of many");
        }
    });
    client.on_any::<Moved>(|world, Heard { target, event: Moved { center }, .. }| {
        if let Some(ship) = world.get(target).filter(|ship| ship.course == center) {
            println!("arrived: {} at {center:.0?}", Escaped(&ship.pilot));
        }
    });
}
