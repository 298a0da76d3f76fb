//! Two zones that call each other, and a player who carries items between them.

use std::{ops::Range, time::Duration};

use farcall::{ClientOptions, Result, prelude::*};
use farcall_cluster::{HandOffError, InZone, ZoneOptions};

use crate::{FRAME, announce, run_until};

const NORTH_ITEMS: Range<u32> = 0..10;
const SOUTH_ITEMS: Range<u32> = 10..20;
const ROUND_TRIPS: usize = 3;

#[derive(Remote, Default)]
#[remote(durable)]
struct Hero {
    bag: Vec<u32>,
}

/// An item on the ground. The zone owns it.
#[derive(Remote, Default)]
#[remote(durable)]
struct Loot {
    item: u32,
}

/// Each zone has one, which only other zones may call.
#[derive(Remote, Default)]
#[remote(singleton)]
struct Herald;

#[farcall::methods]
impl Hero {
    /// Drops the oldest item if the bag holds several, and picks up `loot`. It answers when that is saved.
    #[rpc(to = server)]
    fn swap(&mut self, cx: &mut ServerCx<Self>, loot: Id<Loot>) -> Reply<Vec<u32>> {
        if self.bag.len() > 1 {
            cx.spawn(Loot { item: self.bag.remove(0) });
        }
        self.bag.push(cx.get(loot).unwrap().item);
        cx.despawn(loot);
        cx.committed_with(self.bag.clone())
    }

    #[rpc(to = server)]
    fn cross(&self, cx: &mut ServerCx<Self>, to: String) -> Reply<Result<(), HandOffError>> {
        cx.hand_off(cx.caller(), &to)
    }

    #[rpc(to = server)]
    fn hail(&self, cx: &mut ServerCx<Self>, zone: String) -> Reply<String> {
        let from = cx.zone_name().to_owned();
        cx.to_zone(&zone).at(Herald::ID).greet(from)
    }
}

#[farcall::methods]
impl Herald {
    #[rpc(to = server, from = server)]
    fn greet(&self, cx: &mut ServerCx<Self>, from: String) -> String {
        format!("{} greets {from}", cx.zone_name())
    }
}

pub(crate) fn serve(name: &str, ledger: &str, bus: &str, is_standby: bool) -> Result<()> {
    let options = ZoneOptions::new(name).ledger(ledger).bus(bus);
    let mut zone = if is_standby { options.standby() } else { options }.start("127.0.0.1:0")?;
    if zone.is_new() {
        for item in if name == "north" { NORTH_ITEMS } else { SOUTH_ITEMS } {
            zone.spawn(Loot { item });
        }
    }
    zone.spawn_singleton(Herald);
    zone.on_any::<PeerEvent>(|world, heard| {
        let is_new = world.owned_by::<Hero>(heard.target).next().is_none();
        if matches!(heard.event, PeerEvent::Joined { .. }) && is_new {
            world.spawn_for(heard.target, Hero::default());
        }
    });
    announce(&zone.invite());
    loop {
        zone.poll()?;
        zone.flush();
        zone.wait(FRAME);
    }
}

/// Logs in by `invite`, and waits until the player has a hero in `zone`.
fn log_in(name: &str, invite: &str, zone: &str) -> Result<Client> {
    let mut client = ClientOptions::new().name(name).player_key(name).connect(invite)?;
    arrive(&mut client, zone);
    Ok(client)
}

fn arrive(client: &mut Client, zone: &str) {
    run_until(client, |client| {
        client.server_name() == Some(zone)
            && client.connection() == farcall::ConnectionState::Connected
            && client.mine::<Hero>().is_some()
    });
}

pub(crate) fn travel(north: &str) -> Result<()> {
    let client = &mut log_in("Ada", north, "north")?;
    let hero = client.mine::<Hero>().unwrap();
    for (here, there) in [("north", "south"), ("south", "north")].repeat(ROUND_TRIPS) {
        // A zone may not know yet that the other one has started, or has been replaced. The call then fails, or is lost.
        run_until(client, |client| {
            let reply = client.within(Duration::from_secs(2)).at(hero).hail(there.into());
            client.block_on(reply).inspect(|text| assert_eq!(*text, format!("{there} greets {here}"))).is_ok()
        });
        let loot = client.ids::<Loot>().next().unwrap();
        let reply = client.at(hero).swap(loot);
        let bag = client.block_on(reply)?;

        let reply = client.at(hero).cross(there.into());
        assert_eq!(client.block_on(reply)?, Ok(()));
        arrive(client, there);
        assert_eq!(client.mine::<Hero>(), Some(hero));
        assert_eq!(client.get(hero).unwrap().bag, bag);
    }
    Ok(())
}

/// Checks that each item exists exactly once, after `travel` has ended in the north.
pub(crate) fn audit(north: &str, south: &str) -> Result<()> {
    let mut items = Vec::new();
    for (zone, invite) in [("north", north), ("south", south)] {
        let auditor = log_in(zone, invite, zone)?;
        items.extend(auditor.iter::<Loot>().map(|(_, loot)| loot.item));
    }
    // The south must send the player on to the zone that holds the account.
    let player = log_in("Ada", south, "north")?;
    let bag = &player.get(player.mine::<Hero>().unwrap()).unwrap().bag;
    assert_eq!(bag.len(), 2);
    items.extend(bag);
    items.sort_unstable();
    assert_eq!(items, NORTH_ITEMS.chain(SOUTH_ITEMS).collect::<Vec<_>>());
    Ok(())
}
