//! The smallest whole game. Without an argument it hosts, and with an invite it joins. W, A, S and D move a square.

use bevy::prelude::*;
use farcall_bevy::prelude::*;

#[derive(Component, Remote, Default, Clone, PartialEq)]
#[require(Sprite::from_color(Color::WHITE, Vec2::splat(40.0)))]
struct Square {
    #[remote(latest, precision = 0.1)]
    position: Vec2,
}

#[farcall::methods]
impl Square {
    #[rpc(to = server, predict, pace = 60)]
    fn walk(&mut self, stick: Vec2) {
        self.position += stick.clamp_length_max(1.0) * 5.0;
    }
}

fn main() -> Result {
    let mut app = App::new();
    app.add_plugins((DefaultPlugins, FarcallPlugin))
        .replicate::<Square>()
        .drive_transform(|square: &Square| &square.position)
        .add_observer(greet)
        .add_systems(Startup, |mut commands: Commands| _ = commands.spawn(Camera2d))
        .add_systems(OnEnter(Connection::Closed), |client: Res<Client>| eprintln!("{:?}", client.connection()))
        .add_systems(Update, walk);
    if let Some(invite) = std::env::args().nth(1) {
        app.insert_resource(Client::new(farcall::connect(invite)?));
    } else {
        let mut server = farcall::bind("0.0.0.0:0")?;
        println!("join with {}", server.invite());
        app.insert_resource(Client::new(server.local_client())).insert_resource(Server::new(server));
    }
    app.run();
    Ok(())
}

fn greet(news: On<PeerChanged>, mut commands: Commands) {
    if let PeerEvent::Joined { .. } = news.change {
        commands.spawn((Square::default(), Owner(news.peer)));
    }
}

fn walk(mut client: ResMut<Client>, keys: Res<ButtonInput<KeyCode>>) {
    let Some(me) = client.mine::<Square>() else { return };
    let axis = |less, more| f32::from(keys.pressed(more)) - f32::from(keys.pressed(less));
    let stick = Vec2::new(axis(KeyCode::KeyA, KeyCode::KeyD), axis(KeyCode::KeyS, KeyCode::KeyW));
    for _ in 0..client.steps_due(me) {
        client.at(me).walk(stick);
    }
}
