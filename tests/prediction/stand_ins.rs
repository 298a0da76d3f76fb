//! A predicted spawn is a stand-in, until the real object replaces it.

use farcall::{Conditions, GoneReason, Reason, prelude::*};

use crate::{game::*, rig::*};

type Story = Vec<(&'static str, Id<Rocket>, Option<AnyId>)>;

/// Makes a client note what happens to rockets, and which stand-in each has replaced.
fn watch_rockets(client: &mut Client) {
    client.insert_state(Story::new());
    client.on_any::<Lifecycle<Rocket>>(|world, heard| {
        let what = match heard.event {
            Lifecycle::Appeared if world.get(heard.target).is_some() => "appeared",
            Lifecycle::Gone { reason: GoneReason::Despawned, .. } => "despawned",
            Lifecycle::Changed { .. } => return,
            _ => "something else",
        };
        let stand_in = world.stand_in_of(heard.target);
        world.state::<Story>().push((what, heard.target, stand_in));
    });
}

#[test]
fn the_real_object_replaces_the_stand_in_within_one_poll() {
    for conditions in [lag().loss(0.2), Conditions::default()] {
        let mut rig = Rig::new(1, conditions);
        let older = rig.server.spawn(Rocket::default());
        rig.play(60, |player| _ = player.walk(0));
        let Player { client, hero } = &mut rig.players[0];
        watch_rockets(client);
        drop(client.at(*hero).fire(1, 1_000));
        let stand_in = client.mine::<Rocket>().unwrap();
        assert_eq!(client.ids::<Rocket>().collect::<Vec<_>>(), [older, stand_in]);
        assert!(client.predicted().any(|id| id == stand_in.any()));

        let mut steps = 0;
        rig.play(90, |player| {
            steps += player.walk(0);
            let mine: Vec<_> = player.client.all_mine::<Rocket>().collect();
            assert_eq!(Some(&mine[..]), player.me().last_rocket.as_ref().map(std::slice::from_ref));
            assert_eq!(player.client.get(mine[0]).unwrap().x, steps as f32);
        });
        let real = rig.truth(0).last_rocket.unwrap();
        let story =
            [("appeared", stand_in, None), ("appeared", real, Some(stand_in.any())), ("despawned", stand_in, None)];
        assert_eq!(*rig.players[0].client.state::<Story>(), story);
        assert_eq!(rig.players[0].client.stand_in_of(real), None);
        assert_eq!(rig.players[0].corrections(), 0);
    }
}

#[test]
fn a_stand_in_goes_when_its_call_no_longer_spawns_it() {
    let mut rig = Rig::new(1, lag());
    rig.server.get_mut(rig.players[0].hero).unwrap().ammo = 0;
    let Player { client, hero } = &mut rig.players[0];
    watch_rockets(client);
    drop(client.at(*hero).fire(1, FUEL));
    let stand_in = client.mine::<Rocket>().unwrap();
    rig.idle(30);
    assert_eq!(*rig.players[0].client.state::<Story>(), [("appeared", stand_in, None), ("despawned", stand_in, None)]);
    assert_eq!(rig.players[0].client.ids::<Rocket>().count(), 0);
    assert_eq!(rig.players[0].corrections(), 1);
}

#[test]
fn a_stand_in_keeps_its_skip_fields_from_replay_to_replay() {
    let mut rig = Rig::new(1, lag());
    let Player { client, hero } = &mut rig.players[0];
    drop(client.at(*hero).fire(1, FUEL));
    let stand_in = client.mine::<Rocket>().unwrap();
    *client.get_mut(stand_in).unwrap() = Rocket { sprite: 9, tag: 77, ..Rocket::default() };
    rig.play(4, |player| {
        assert_eq!(player.client.get(stand_in), Some(&Rocket { x: 0.0, fuel: FUEL, tag: 1, sprite: 9 }));
    });
}

#[test]
fn a_call_on_a_stand_in_fails_without_reaching_the_server() {
    let mut rig = Rig::new(1, lag());
    let faults = rig.server.inbox::<Fault>();
    let Player { client, hero } = &mut rig.players[0];
    drop(client.at(*hero).fire(1, FUEL));
    let stand_in = client.mine::<Rocket>().unwrap();
    assert_eq!(client.at(stand_in).defuse().try_take().unwrap().unwrap_err().reason(), &Reason::NoTarget);
    rig.idle(30);
    assert_eq!(faults.drain().count(), 0);
}

#[test]
fn stand_ins_are_in_the_order_of_their_calls_and_others_see_only_real_objects() {
    let mut rig = Rig::new(2, lag());
    let mut tag = 0;
    rig.run(20, |_, players| {
        tag += 1;
        let Player { client, hero } = &mut players[0];
        drop(client.at(*hero).fire(tag, FUEL));
        let tags: Vec<_> = client.all_mine::<Rocket>().map(|id| client.get(id).unwrap().tag).collect();
        assert_eq!(tags, (1..=tag).collect::<Vec<_>>());
    });
    rig.idle(30);
    for player in &rig.players {
        assert!(player.client.ids::<Rocket>().eq(rig.server.ids::<Rocket>()));
    }
}
