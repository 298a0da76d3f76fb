//! A small game, and the apps that play it.

use std::time::Duration;

use bevy::{ecs::query::QueryFilter, prelude::*};
use farcall::{Conditions, Spawn, sim::Net};
use farcall_bevy::prelude::*;

#[derive(Component, Default)]
pub(crate) struct Required;

#[derive(Component, Remote, Default, Clone, Debug, PartialEq)]
#[require(Required)]
pub(crate) struct Ship {
    #[remote(latest, precision = 0.01)]
    pub(crate) position: Vec3,
    #[remote(latest, precision = 0.01)]
    pub(crate) rotation: Quat,
    pub(crate) hull: u32,
}

#[derive(Resource)]
pub(crate) struct RepairRate(pub(crate) u32);

#[farcall::methods]
impl Ship {
    #[rpc(to = server, predict, pace = 50)]
    pub(crate) fn fly(&mut self, way: f32) {
        self.position.x += way;
    }

    #[rpc(to = server, predict)]
    pub(crate) fn drop_mine(&mut self, cx: &mut PredictCx<Self>) {
        cx.spawn_with(Spawn::new(Cargo { tons: 1 }).owner(cx.caller()));
        cx.emit(cx.id(), Honked { volume: 1 });
    }

    /// Reads a resource, and writes the ship's own component and its part.
    #[rpc(to = server)]
    pub(crate) fn repair(&mut self, cx: &mut ServerCx<Self>) -> u32 {
        let id = cx.id();
        let world = cx.state::<World>();
        let entity = world.resource::<ObjectMap>().entity(id).unwrap();
        world.get_mut::<Self>(entity).unwrap().position.y = 3.0;
        self.hull += world.resource::<RepairRate>().0;
        self.hull
    }

    /// Changes the part, and despawns the ship's entity.
    #[rpc(to = server)]
    pub(crate) fn scuttle(&mut self, cx: &mut ServerCx<Self>) {
        self.hull = 0;
        let id = cx.id();
        let world = cx.state::<World>();
        world.despawn(world.resource::<ObjectMap>().entity(id).unwrap());
    }

    #[rpc(to = server)]
    pub(crate) fn damage(&mut self, amount: u32) {
        self.hull -= amount;
    }

    #[rpc(to = all, event = Honked)]
    pub(crate) fn honk(&self, volume: u32) {}

    #[rpc(to = peer, event = Warned)]
    pub(crate) fn warn(&self) {}
}

/// It is not a component, like a type from a crate that does not know Bevy.
#[derive(Remote, Default, Clone, Debug, PartialEq)]
pub(crate) struct Cargo {
    pub(crate) tons: u32,
}

#[derive(Component, Remote, Default, Clone, Debug, PartialEq)]
#[remote(singleton)]
pub(crate) struct Vault {
    pub(crate) round: u32,
    #[remote(server_only)]
    pub(crate) secret: u32,
}

/// What the observers and the systems of one app have seen.
#[derive(Resource, Default)]
pub(crate) struct Log(pub(crate) Vec<String>);

pub(crate) fn ship(hull: u32) -> Ship {
    Ship { hull, ..default() }
}

pub(crate) fn new_app() -> App {
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, FarcallPlugin))
        .replicate::<Ship>()
        .replicate::<Part<Cargo>>()
        .replicate::<Vault>()
        .receive::<Honked>()
        .receive::<Warned>()
        .drive_transform(|ship: &Ship| &ship.position)
        .drive_transform(|ship: &Ship| &ship.rotation)
        .init_resource::<Log>()
        .add_observer(|honk: On<Received<Honked>>, ships: Query<&Ship>, mut log: ResMut<Log>| {
            log.0.push(format!("honk {} by {:?}", honk.volume, ships.get(honk.entity).ok().map(|ship| ship.hull)));
        })
        .add_observer(|_: On<Received<Warned>>, mut log: ResMut<Log>| log.0.push("warned".into()));
    app
}

pub(crate) struct Rig {
    pub(crate) net: Net,
    pub(crate) host: App,
    pub(crate) guests: Vec<App>,
}

impl Rig {
    /// A dedicated server and one guest, 40 ms apart.
    pub(crate) fn new() -> Self {
        let net = Net::new(1);
        net.set_conditions(Conditions::default().delay(Duration::from_millis(40)).loss(0.05));
        let mut host = new_app();
        host.insert_resource(Server::new(net.server()));
        let mut rig = Self { net, host, guests: Vec::new() };
        rig.add_guest();
        rig
    }

    pub(crate) fn with_local_player() -> Self {
        let mut rig = Self::new();
        let client = rig.server().local_client();
        rig.host.insert_resource(Client::new(client));
        rig.settle();
        rig
    }

    pub(crate) fn add_guest(&mut self) {
        let mut guest = new_app();
        guest.insert_resource(Client::new(self.net.client()));
        self.guests.push(guest);
        self.settle();
    }

    pub(crate) fn frame(&mut self) {
        self.net.advance(Duration::from_millis(10));
        self.host.update();
        self.guests.iter_mut().for_each(App::update);
    }

    pub(crate) fn settle(&mut self) {
        (0..150).for_each(|_| self.frame());
    }

    pub(crate) fn server(&mut self) -> Mut<'_, Server> {
        self.host.world_mut().resource_mut()
    }

    pub(crate) fn guest(&mut self) -> &mut App {
        &mut self.guests[0]
    }

    pub(crate) fn spawn_for_guest(&mut self, ship: Ship) -> Id<Ship> {
        let owner = self.guest().client().peer_id().unwrap();
        let id = self.server().spawn_for(owner, ship);
        self.settle();
        id
    }
}

pub(crate) trait Look {
    fn app(&mut self) -> &mut App;

    fn client(&mut self) -> Mut<'_, Client> {
        self.app().world_mut().resource_mut()
    }

    fn entity(&mut self, id: impl Into<AnyId>) -> Option<Entity> {
        self.app().world().resource::<ObjectMap>().entity(id)
    }

    fn object(&mut self, id: impl Into<AnyId>) -> EntityWorldMut<'_> {
        let entity = self.entity(id).expect("the object has an entity");
        self.app().world_mut().entity_mut(entity)
    }

    fn get<C: Component + Clone>(&mut self, id: impl Into<AnyId>) -> Option<C> {
        self.object(id).get().cloned()
    }

    fn count<F: QueryFilter>(&mut self) -> usize {
        let world = self.app().world_mut();
        world.query_filtered::<(), F>().iter(world).count()
    }

    fn log(&mut self) -> Vec<String> {
        std::mem::take(&mut self.app().world_mut().resource_mut::<Log>().0)
    }
}

impl Look for App {
    fn app(&mut self) -> &mut App {
        self
    }
}
