//! The example that the API was designed around, word for word.

use farcall::prelude::*;

#[derive(Remote, Default)]
pub struct Ship {
    center: [f32; 2],
    hull: u32,
    #[remote(owner_only)]
    ammo: u32,
}

#[farcall::methods]
impl Ship {
    #[rpc(to = all, event = Moved)]
    pub fn set_center(&mut self, center: [f32; 2]) {
        self.center = center;
    }

    #[rpc(to = all, event = Died)]
    pub fn die(&self, by: Id<Ship>) {}

    #[rpc(to = server)]
    pub fn fire(&mut self, cx: &mut ServerCx<Self>, victim: Id<Ship>) -> Result<u32, String> {
        let me = cx.id();
        let hit = cx.get_mut(victim).ok_or("no such ship")?;
        self.ammo = self.ammo.checked_sub(1).ok_or("out of ammo")?;
        hit.hull = hit.hull.saturating_sub(10);
        if hit.hull == 0 {
            cx.at(victim).die(me);
            cx.despawn(victim);
        }
        Ok(self.ammo)
    }
}

fn serve() -> farcall::Result<()> {
    let mut server = farcall::bind("0.0.0.0:4433")?;
    println!("join with {}", server.invite());
    let peers = server.inbox::<PeerEvent>();
    loop {
        server.poll();
        for Heard { target: peer, event, .. } in peers.drain() {
            if let PeerEvent::Joined { .. } = event {
                let ship = server.spawn_for(peer, Ship { hull: 100, ammo: 9, ..Ship::default() });
                server.emit(ship, Moved { center: [1.0, 2.0] }); // the same as at(ship).set_center(..)
            }
        }
        server.flush();
        server.wait(std::time::Duration::from_millis(16));
    }
}

fn shoot(client: &mut Client, mine: Id<Ship>, enemy: Id<Ship>) -> farcall::Result<()> {
    client.on::<Died>(enemy, |_world, died| println!("sunk by {:?}", died.event.by));
    let reply = client.at(mine).fire(enemy);
    println!("{:?}", client.block_on(reply)?);
    Ok(())
}

// It listens on a fixed port for ever, so it is only compiled.
#[used]
static SERVE: fn() -> farcall::Result<()> = serve;

#[test]
fn a_shot_sinks_the_enemy_and_spends_ammo() {
    let mut game = crate::Game::new(Ship { hull: 100, ammo: 9, ..Ship::default() });
    let (enemy, deaths) = (game.server.spawn(Ship { hull: 10, ..Ship::default() }), game.client.inbox::<Died>());
    assert_eq!(game.ask(|client, mine| client.at(mine).fire(enemy)), Ok(8));
    assert_eq!(deaths.drain().map(|died| (died.target, died.event.by)).collect::<Vec<_>>(), [(enemy, game.id)]);
    assert!(game.client.get(enemy).is_none());
}

#[test]
fn shooting_blocks_until_the_server_has_answered() {
    let mut server = farcall::bind("127.0.0.1:0").unwrap();
    let mut client = farcall::connect(server.invite()).unwrap();
    server.on_any::<PeerEvent>(|world, heard| {
        if let PeerEvent::Joined { .. } = heard.event {
            world.spawn_for(heard.target, Ship { hull: 100, ammo: 9, ..Ship::default() });
        }
    });
    let enemy = server.spawn(Ship { hull: 100, ..Ship::default() });
    let frame = std::time::Duration::from_millis(5);
    let player = std::thread::spawn(move || {
        client.block_until_connected().unwrap();
        let mine = (0..2000).find_map(|_| {
            client.wait(frame);
            client.poll();
            client.mine::<Ship>()
        });
        shoot(&mut client, mine.unwrap(), enemy).unwrap();
        client.get(enemy).unwrap().hull
    });
    while !player.is_finished() {
        server.poll();
        server.flush();
        server.wait(frame);
    }
    assert_eq!(player.join().unwrap(), 90);
}
