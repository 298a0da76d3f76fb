//! Interpolation and prediction.

use bevy::prelude::*;
use farcall_bevy::prelude::*;

use crate::rig::*;

fn fly(mut client: ResMut<Client>, me: Single<&ObjectId, (With<Mine>, With<Ship>)>) {
    let me = me.cast::<Ship>();
    for _ in 0..client.steps_due(me) {
        client.at(me).fly(0.2);
    }
}

fn transform(app: &mut App, id: Id<Ship>) -> Transform {
    app.get(id).unwrap()
}

#[test]
fn a_transform_moves_and_turns_evenly_between_rare_updates() {
    let mut rig = Rig::new();
    let id = rig.server().spawn(ship(1));
    rig.settle();
    let mut drawn = Vec::new();
    for frame in 0..300 {
        if frame % 5 == 0 {
            let x = frame as f32 * 0.1;
            rig.host.object(id).insert(Ship {
                position: Vec3::X * x,
                rotation: Quat::from_rotation_y(x * 0.1),
                hull: 1,
            });
        }
        rig.frame();
        drawn.push(transform(rig.guest(), id));
    }
    for pair in drawn[150..].windows(2) {
        let step = pair[1].translation.x - pair[0].translation.x;
        assert!((0.05..0.15).contains(&step), "{step}");
        assert!(pair[1].rotation.is_normalized());
        assert!(pair[1].rotation.angle_between(Quat::from_rotation_y(pair[1].translation.x * 0.1)) < 0.04);
    }
    assert_eq!(transform(&mut rig.host, id).translation.x, 29.5);
}

#[test]
fn a_predicted_step_shows_in_its_own_frame_and_needs_no_correction() {
    let mut rig = Rig::new();
    let id = rig.spawn_for_guest(ship(1));
    rig.guest().add_systems(Update, fly);
    (0..3).for_each(|_| rig.frame());
    let predicted = rig.guest().client().get(id).unwrap().position.x;
    assert!(predicted > 0.0);
    assert_eq!(rig.guest().get::<Ship>(id).unwrap().position.x, predicted);
    assert!(transform(rig.guest(), id).translation.x > 0.0);
    assert_eq!(rig.host.get::<Ship>(id).unwrap().position.x, 0.0);

    let mut last = 0.0;
    for _ in 0..200 {
        rig.frame();
        let now = transform(rig.guest(), id).translation.x;
        assert!(now >= last);
        last = now;
    }
    assert!(last > transform(&mut rig.host, id).translation.x);
    assert_eq!(rig.guest().client().stats().corrections, 0);
}

#[test]
fn a_predicted_spawn_is_one_entity_from_the_call_on_and_its_effect_plays_once() {
    fn player(rig: &mut Rig) -> &mut App {
        if rig.host.world().contains_resource::<Client>() { &mut rig.host } else { &mut rig.guests[0] }
    }

    for has_local_player in [false, true] {
        let mut rig = if has_local_player { Rig::with_local_player() } else { Rig::new() };
        let owner = player(&mut rig).client().peer_id().unwrap();
        let id = rig.server().spawn_for(owner, ship(1));
        rig.settle();
        player(&mut rig).add_observer(|_: On<Add, Part<Cargo>>, mut log: ResMut<Log>| log.0.push("mine".into()));
        player(&mut rig).client().at(id).drop_mine();
        for _ in 0..100 {
            rig.frame();
            assert!(player(&mut rig).count::<With<Part<Cargo>>>() <= 1);
            assert!(has_local_player || rig.guest().count::<(With<Part<Cargo>>, With<Mine>)>() == 1);
        }
        let real = rig.server().ids::<Cargo>().next().unwrap();
        assert_eq!(player(&mut rig).get::<ObjectId>(real).unwrap().cast(), real);
        assert_eq!(player(&mut rig).log(), ["mine", "honk 1 by Some(1)"]);
    }
}

#[test]
fn a_two_dimensional_position_keeps_the_sprites_layer() {
    #[derive(Component, Remote, Default, Clone, PartialEq)]
    #[require(Transform::from_xyz(0.0, 0.0, 5.0))]
    struct Coin(#[remote(latest)] Vec2);

    let mut rig = Rig::new();
    let mut guest = new_app();
    guest.replicate::<Coin>().drive_transform(|coin: &Coin| &coin.0).insert_resource(Client::new(rig.net.client()));
    rig.guests.push(guest);
    let id = rig.server().spawn(Coin(Vec2::new(1.0, 2.0)));
    rig.settle();
    assert_eq!(rig.guests[1].get::<Transform>(id).unwrap().translation, Vec3::new(1.0, 2.0, 5.0));
}
