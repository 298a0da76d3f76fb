use farcall::{Spawn, prelude::*};
use farcall_lobby::lobby::{self, Lobbies, LobbyError, LobbyOptions, Started};

use crate::table::*;

#[derive(Remote, Default)]
struct Ball;

#[test]
fn start_moves_the_members_into_their_own_room_and_tells_both_sides() {
    let mut t = Table::new();
    let id = t.gather();
    t.server.on_any::<Started>(|world, heard| _ = world.spawn_with(Spawn::new(Ball).room(heard.event.room)));
    let starts: Vec<_> = t.clients.iter_mut().map(|client| client.inbox::<Started>()).collect();
    t.get_ready(id);
    assert_eq!(ask!(t, BOB, Lobbies.start()), Err(LobbyError::NotHost));
    ask!(t, BOB, Lobbies.unready()).unwrap();
    assert_eq!(ask!(t, ADA, Lobbies.start()), Err(LobbyError::NotReady));
    t.get_ready(id);
    ask!(t, ADA, Lobbies.start()).unwrap();
    assert_eq!(ask!(t, ADA, Lobbies.start()), Err(LobbyError::AlreadyStarted));
    assert_eq!(ask!(t, CY, Lobbies.join(id)), Err(LobbyError::AlreadyStarted));
    assert!(ask!(t, CY, Lobbies.list(None)).is_empty());
    assert!(starts.iter().map(|inbox| inbox.drain().len()).eq([1, 1, 0]));
    assert!(t.clients.iter().map(|client| client.ids::<Ball>().len()).eq([1, 1, 0]));
    ask!(t, BOB, Lobbies.leave()).unwrap();
    assert_eq!(t.clients[BOB].ids::<Ball>().len(), 0);
}

#[test]
fn a_host_cannot_change_the_settings_and_start_in_one_frame() {
    let mut t = Table::new();
    let id = t.gather();
    t.get_ready(id);
    t.clients[ADA].at(id.cast::<Rules>()).set_laps(99);
    assert_eq!(ask!(t, ADA, Lobbies.start()), Err(LobbyError::NotReady));
}

#[test]
fn the_server_creates_fills_starts_and_closes_a_lobby() {
    let mut t = Table::new();
    let (ada, bob) = (t.peer(ADA), t.peer(BOB));
    let id = lobby::create(&mut t.server, LobbyOptions::new("Match", 2).teams(2).private().hostless()).unwrap();
    assert_eq!(lobby::start(&mut t.server, id), Err(LobbyError::NotReady));
    assert_eq!(lobby::seat(&mut t.server, id, ada, Some(1)), Ok(0));
    assert_eq!(lobby::seat(&mut t.server, id, bob, Some(1)), Err(LobbyError::TeamFull));
    assert_eq!(lobby::seat(&mut t.server, id, bob, Some(0)), Ok(1));
    assert_eq!(ask!(t, ADA, Lobbies.remove_member(bob)), Err(LobbyError::NotHost));
    let room = lobby::start(&mut t.server, id).unwrap();
    t.run();
    assert_eq!(t.clients[BOB].get(id).unwrap().room(), Some(room));
    assert!(t.server.peers_in(room).eq([ada, bob]));
    assert!(lobby::close(&mut t.server, id));
    assert_eq!((t.server.peers_in(room).len(), lobby::of(&t.server, ada)), (0, None));
}
