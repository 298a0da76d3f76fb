//! A confirmation reaches the client together with the exact results of its call.

use farcall::{Conditions, ServerOptions};

use crate::{game::*, rig::*};

/// Steps aside in every tenth frame, and checks that each frame shows exactly that.
fn dodge(rig: &mut Rig, speeches: u32, length: usize) {
    let mut frame = 0;
    rig.play(400, |player| {
        if frame % 10 == 0 {
            player.client.at(player.hero).dodge(1, speeches, length);
        }
        assert_eq!(player.me().x, (frame / 10 + 1) as f32, "frame {frame}");
        frame += 1;
    });
    assert!(rig.truth(0).x > 30.0);
}

#[test]
fn the_results_come_however_small_the_budget_is() {
    let mut rig = Rig::with(ServerOptions::new().budget(1), 1, lag());
    let mut steps = 0;
    rig.play(300, |player| {
        steps += player.walk(1);
        assert_eq!(player.me().x, steps as f32 * STRIDE);
    });
    assert!(rig.truth(0).steps > 280);
}

#[test]
fn neither_a_long_batch_nor_a_channel_splits_a_confirmation_from_its_results() {
    dodge(&mut Rig::new(1, lag().loss(0.1)), 0, 0);
    dodge(&mut Rig::new(1, lag().loss(0.1)), 3, 3_000);
    dodge(&mut Rig::new(1, lag().bandwidth(1_000_000)), 3, 3_000);
}

#[test]
fn a_batch_that_nears_the_message_limit_gets_its_results_early() {
    let options = with_limits(|limits| limits.message_bytes = 16 << 10);
    let mut rig = Rig::with(options, 0, lag().bandwidth(8_000_000));
    // This client cannot take the 100 kB that one call causes as a single batch.
    let mut limits = farcall::Limits::default();
    (limits.message_bytes, limits.field_bytes, limits.backlog_bytes) = (16 << 10, 16 << 10, 32 << 10);
    rig.join(farcall::ClientOptions::new().limits(limits));
    dodge(&mut rig, 20, 5_000);
}

#[test]
fn a_datagram_that_overtakes_the_log_does_not_count_a_step_twice() {
    let mut rig = Rig::new(1, lag().loss(0.3));
    let cart = rig.server.spawn(Cart::default());
    rig.idle(60);
    let mut steps = 0;
    rig.play(600, |Player { client, .. }| {
        for _ in 0..client.steps_due(cart) {
            client.at(cart).roll();
            steps += 1;
        }
        assert_eq!(client.get(cart).unwrap().x, steps as f32);
    });
    assert!(steps > 150);
}

#[test]
fn a_rounded_datagram_never_replaces_the_exact_value() {
    // Without delay, each datagram arrives just after the confirmation, when no call is unconfirmed.
    let mut rig = Rig::new(2, Conditions::default());
    let mut steps = 0;
    for _ in 0..20 {
        rig.play(1, |player| steps += player.walk(1));
        rig.play(12, |player| assert_eq!(player.me().x, steps as f32 * STRIDE));
    }
    rig.idle(30);
    assert_eq!(rig.truth(0).x, steps as f32 * STRIDE);
    assert_eq!(rig.players[1].client.get(rig.players[0].hero).unwrap().x, steps as f32 * STRIDE);
}

#[test]
fn a_part_takes_datagrams_again_when_its_calls_are_confirmed() {
    let mut rig = Rig::new(1, lag());
    rig.play(10, |player| _ = player.walk(1));
    rig.run(60, |server, players| server.get_mut(players[0].hero).unwrap().x += 1.0);
    let behind = rig.truth(0).x - rig.players[0].me().x;
    assert!((2.9..4.1).contains(&behind), "{behind}");
}

#[test]
fn the_caller_is_sent_nothing_that_it_may_not_hold() {
    let mut rig = Rig::new(2, lag());
    let (caller, victim) = (rig.players[0].peer(), rig.players[1].hero);
    rig.server.get_mut(victim).unwrap().steps = 0x5EC2_E7AA;
    let folder = tempfile::tempdir().unwrap();
    let recording = folder.path().join("recording");
    rig.join(farcall::ClientOptions::new().record(&recording));
    rig.server.hide(caller, victim);
    rig.run(30, |_, players| {
        for index in [0, 2] {
            players[index].client.at(players[index].hero).stab(victim);
        }
    });
    rig.idle(30);
    assert_eq!(rig.truth(1).health, 40);
    assert_eq!(rig.players[0].client.get(victim), None);
    assert_eq!(rig.players[2].client.get(victim).unwrap().health, 40);
    let received = std::fs::read(&recording).unwrap();
    assert!(!received.windows(4).any(|bytes| bytes == 0x5EC2_E7AA_u32.to_be_bytes()));
}
