//! The rules, played by a server alone.

use farcall::{ServerOptions, prelude::*};

use crate::*;

/// Returns a server on which two fighters stand at these places.
fn duel(places: [Point; 2]) -> (Server, [Id<Fighter>; 2]) {
    let mut server = ServerOptions::new().offline().unwrap();
    let ids = places.map(|place| server.spawn(Fighter::new(format!("{place:?}"), place)));
    (server, ids)
}

fn run(server: &mut Server, id: Id<Fighter>, steps: u32, stick: [i8; 2]) {
    (0..steps).for_each(|_| server.at(id).step(stick, None));
}

fn shoot(server: &mut Server, id: Id<Fighter>, aim: Point) -> Shot {
    server.at(id).shoot(aim).try_take().unwrap().unwrap()
}

#[test]
fn a_fighter_slides_along_a_wall_and_stays_in_the_arena() {
    let (mut server, [runner, _]) = duel([[13.0, 0.0], [0.0, 13.0]]);
    run(&mut server, runner, 600, [127, 127]);
    let position = server.get(runner).unwrap().position;
    assert!(position.iter().all(|axis| (15.3..=15.5).contains(axis)), "{position:?}");
}

#[test]
fn a_wall_stops_a_shot_and_a_gun_must_reload() {
    let (mut server, [shooter, _]) = duel([[-4.0, 0.0], [4.0, 0.0]]);
    assert_eq!(shoot(&mut server, shooter, [4.0, 0.0]), Shot::Missed);
    assert_eq!(shoot(&mut server, shooter, [4.0, 0.0]), Shot::NotFired);
}

#[test]
fn an_aim_at_oneself_or_beyond_all_measure_harms_nothing() {
    for aim in [[-4.0, 0.0], [f32::MAX, f32::MIN]] {
        let (mut server, [shooter, _]) = duel([[-4.0, 0.0], [4.0, 0.0]]);
        assert_eq!(shoot(&mut server, shooter, aim), Shot::Missed);
        run(&mut server, shooter, 20, [0, 0]);
        server.at(shooter).launch(aim);
        run(&mut server, shooter, 300, [0, 0]);
        assert_eq!(server.ids::<Rocket>().len(), 0);
    }
}

#[test]
fn ten_hits_kill_and_the_victim_respawns_far_away() {
    let (mut server, [shooter, victim]) = duel([[-13.0, 13.0], [-10.0, 13.0]]);
    for _ in 0..10 {
        assert_eq!(shoot(&mut server, shooter, [0.0, 13.0]), Shot::Hit(victim));
        run(&mut server, shooter, 12, [0, 0]);
    }
    let scores: Vec<_> = scoreboard(&server).iter().map(|it| (it.kills, it.deaths, it.is_alive())).collect();
    assert_eq!(scores, [(1, 0, true), (0, 1, false)]);
    run(&mut server, victim, 90, [0, 0]);
    let victim = server.get(victim).unwrap();
    assert_eq!((victim.health, victim.position), (100, [13.0, -13.0]));
}

#[test]
fn a_rocket_explodes_on_a_fighter_and_knocks_it_back() {
    let (mut server, [shooter, victim]) = duel([[-13.0, 13.0], [-5.0, 13.0]]);
    server.at(shooter).launch([10.0, 13.0]);
    run(&mut server, shooter, 60, [0, 0]);
    run(&mut server, victim, 60, [0, 0]);
    let victim = server.get(victim).unwrap();
    assert_eq!((victim.health, victim.push, server.ids::<Rocket>().len()), (65, [0.0; 2], 0));
    assert!(victim.position[0] > -2.0, "{:?}", victim.position);
}
