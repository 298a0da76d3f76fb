//! The connection as a state, and closing.

use std::{sync::mpsc, time::Duration};

use bevy::prelude::*;
use farcall::{Conditions, ConnectionState, LeaveReason};
use farcall_bevy::prelude::*;

use crate::rig::*;

#[test]
fn the_state_follows_the_connection_and_the_entities_go_with_the_client() {
    let mut rig = Rig::new();
    rig.server().spawn(ship(1));
    let mut guest = new_app();
    guest.add_systems(Update, |state: Res<State<Connection>>, ships: Query<&Ship>, mut log: ResMut<Log>| {
        if state.is_changed() {
            log.0.push(format!("{:?} {}", state.get(), ships.count()));
        }
    });
    rig.guests = vec![guest];
    rig.frame();
    let client = rig.net.client();
    rig.guest().insert_resource(Client::new(client));
    rig.settle();
    rig.net.set_conditions(Conditions::default().loss(1.0));
    (0..8).for_each(|_| rig.settle());
    rig.net.set_conditions(Conditions::default());
    (0..3).for_each(|_| rig.settle());
    let peer = rig.guest().client().peer_id().unwrap();
    rig.server().kick(peer, "enough");
    rig.settle();
    assert_eq!(rig.guest().client().connection(), ConnectionState::Closed(LeaveReason::Kicked("enough".into())));
    rig.guest().world_mut().remove_resource::<Client>();
    rig.frame();
    let expected = ["Offline 0", "Connecting 0", "Connected 1", "Resuming 1", "Connected 1", "Closed 1", "Offline 0"];
    assert_eq!(rig.guest().log(), expected);
}

#[test]
fn a_new_client_replaces_the_entities_of_the_old_one() {
    let mut rig = Rig::new();
    rig.spawn_for_guest(ship(1));
    rig.server().spawn(ship(2));
    let client = rig.net.client();
    rig.guest().client().disconnect();
    rig.guest().insert_resource(Client::new(client));
    rig.settle();
    assert_eq!(rig.guest().count::<With<Ship>>(), 1);
    assert_eq!(rig.guest().count::<With<Mine>>(), 0);
}

#[test]
fn closing_holds_up_no_frame_but_the_app_waits_for_it_at_its_end() {
    /// It stands for a close that takes long. It ends only when the test lets it.
    struct SlowDrop(mpsc::Receiver<()>, mpsc::Sender<bool>);

    impl Drop for SlowDrop {
        fn drop(&mut self) {
            let was_released = self.0.recv_timeout(Duration::from_secs(20)).is_ok();
            std::thread::sleep(Duration::from_millis(50));
            self.1.send(was_released).unwrap();
        }
    }

    let mut rig = Rig::new();
    rig.guests.clear();
    rig.server().spawn(ship(1));
    let ((release, released), (report, reported)) = (mpsc::channel(), mpsc::channel());
    rig.server().insert_state(SlowDrop(released, report));
    rig.frame();
    rig.host.world_mut().remove_resource::<Server>();
    rig.frame();
    assert_eq!(rig.host.count::<With<Ship>>(), 0);
    release.send(()).unwrap();
    drop(rig);
    assert_eq!(reported.try_recv(), Ok(true));
}
