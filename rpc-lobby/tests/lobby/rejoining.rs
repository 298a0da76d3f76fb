use std::{
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
    time::Duration,
};

use farcall::{ClientOptions, Room, Spawn, prelude::*, sim::Net};
use farcall_lobby::{
    chat::ChatService,
    lobby::{self, Lobbies, Lobby, LobbyError, LobbyOptions, LobbyService, Rejoined, Started},
};

use crate::rig::*;

/// A crashed client leaves the server after 40 seconds.
const TIME_OUT: u64 = 42;
const GRACE: u64 = 20;

#[derive(Remote, Default)]
struct Puck;

fn keyed(name: &str) -> ClientOptions {
    ClientOptions::new().name(name).player_key(format!("secret of {name}"))
}

struct Match {
    rig: Rig,
    id: Id<Lobby>,
    room: Room,
}

impl Match {
    /// Starts a private match of Ada, who is the host, Bob with a guest, and Cy. They all have player keys.
    fn start() -> Self {
        Self::prepare(|_| {})
    }

    fn prepare(prepare: impl FnOnce(&mut Server)) -> Self {
        let mut rig = Rig::with(LobbyService::new().rejoin_grace(Duration::from_secs(GRACE)), ChatService::new());
        for client in &mut rig.clients {
            client.disconnect();
        }
        rig.run();
        prepare(&mut rig.server);
        rig.clients = ["Ada", "Bob", "Cy"].map(|name| rig.net.client_with(keyed(name)).unwrap()).into();
        rig.run();
        let id = lobby::create(&mut rig.server, LobbyOptions::new("Den", 6).teams(2).private()).unwrap();
        for who in [ADA, BOB, CY] {
            let peer = rig.peer(who);
            lobby::seat(&mut rig.server, id, peer, None).unwrap();
        }
        ask!(rig, BOB, Lobbies.add_player("Guest".into())).unwrap();
        let room = lobby::start(&mut rig.server, id).unwrap();
        rig.server.spawn_with(Spawn::new(Puck).room(room));
        rig.run();
        Self { rig, id, room }
    }

    /// Takes a player's client out of the rig, and leaves a closed one in its place.
    fn take(&mut self, who: usize) -> Client {
        let mut closed = self.rig.net.client();
        closed.disconnect();
        std::mem::replace(&mut self.rig.clients[who], closed)
    }

    /// Crashes a player's client, and returns the peer that it was.
    fn crash(&mut self, who: usize) -> PeerId {
        let peer = self.rig.peer(who);
        let client = self.take(who);
        self.rig.net.crash_client(client);
        peer
    }

    fn wait(&mut self, seconds: u64) {
        self.rig.net.run(Duration::from_secs(seconds), &mut self.rig.server, &mut self.rig.clients);
    }

    /// Connects a player again, and returns whether that put the player back into the match.
    fn come_back(&mut self, who: usize, options: ClientOptions) -> bool {
        self.rig.clients[who] = self.rig.net.client_with(options).unwrap();
        self.rig.run();
        lobby::of(&self.rig.server, self.rig.peer(who)) == Some(self.id)
    }

    fn seating(&self) -> Vec<(String, u8, u8)> {
        self.rig.lobby(self.id).players().iter().map(|player| (player.name.clone(), player.seat, player.team)).collect()
    }
}

#[test]
fn a_player_who_is_back_before_the_time_out_gets_the_same_seats_and_sees_the_match() {
    let mut game = Match::start();
    let before = game.seating();
    let previous = game.crash(BOB);
    let rig = &mut game.rig;
    rig.clients[BOB] = rig.net.client_with(keyed("Bob")).unwrap();
    let starts = rig.server.inbox::<Started>();
    let heard = [rig.server.inbox::<Rejoined>(), rig.clients[ADA].inbox(), rig.clients[BOB].inbox()];
    rig.run();

    let bob = rig.peer(BOB);
    for inbox in heard {
        assert!(inbox.drain().map(|heard| (heard.event.peer, heard.event.previous)).eq([(bob, previous)]));
    }
    assert_eq!(starts.drain().len(), 0);
    assert_eq!(rig.clients[BOB].get(game.id).unwrap().room(), Some(game.room));
    assert_eq!(rig.clients[BOB].ids::<Puck>().len(), 1);
    assert_eq!(rig.server.owner(game.id), Some(rig.peer(ADA)));
    assert_eq!(game.seating(), before);
}

#[test]
fn a_seat_is_held_for_its_key_and_not_for_its_name() {
    let mut game = Match::start();
    game.crash(CY);
    game.wait(TIME_OUT);
    let seen = game.rig.clients[ADA].get(game.id).unwrap();
    assert_eq!(seen.players().len(), 3);
    assert!(seen.absent_players().iter().map(|player| &player.name).eq(["Cy"]));

    let code = seen.code().to_owned();
    assert!(!game.come_back(CY, keyed("Impostor").name("Cy")));
    let rig = &mut game.rig;
    assert_eq!(ask!(rig, CY, Lobbies.join_by_code(code)), Err(LobbyError::AlreadyStarted));
    assert!(game.come_back(CY, keyed("Cy").name("Cyrus")));
    assert_eq!(game.seating()[2], ("Cyrus".into(), 2, 0));
    assert!(game.rig.lobby(game.id).absent_players().is_empty());
}

#[test]
fn an_account_identifies_the_player_and_a_key_with_the_same_text_does_not() {
    let mut game = Match::prepare(|server| {
        server.approve_with(|_, request| match request.name() {
            Some("Cy") => request.account("cy").accept(),
            _ => request.accept(),
        });
    });
    game.crash(CY);
    game.wait(TIME_OUT);
    assert!(!game.come_back(CY, ClientOptions::new().player_key("cy")));
    assert!(game.come_back(CY, keyed("another machine").name("Cy")));
}

#[test]
fn the_host_gets_the_role_back_from_those_who_stood_in() {
    let mut game = Match::start();
    game.crash(ADA);
    game.wait(5);
    let bob = game.crash(BOB);
    game.wait(TIME_OUT - 5);
    assert_eq!(game.rig.server.owner(game.id), Some(bob));
    game.wait(5);
    assert_eq!(game.rig.server.owner(game.id), Some(game.rig.peer(CY)));
    assert!(game.come_back(ADA, keyed("Ada")));
    assert!(game.come_back(BOB, keyed("Bob")));
    assert_eq!(game.rig.server.owner(game.id), Some(game.rig.peer(ADA)));
}

#[test]
fn a_lobby_outlasts_all_its_players_until_the_last_grace_period_is_over() {
    let mut game = Match::start();
    for who in [ADA, BOB, CY] {
        game.crash(who);
    }
    game.wait(TIME_OUT + GRACE / 2);
    assert!(game.come_back(CY, keyed("Cy")));
    assert_eq!(game.rig.server.owner(game.id), Some(game.rig.peer(CY)));
    game.wait(GRACE / 2);
    assert!(!game.come_back(ADA, keyed("Ada")));
    assert!(game.rig.lobby(game.id).absent_players().is_empty());

    game.crash(CY);
    game.wait(TIME_OUT + GRACE / 2);
    assert!(game.rig.server.get(game.id).is_some());
    game.wait(GRACE / 2);
    assert!(game.rig.server.get(game.id).is_none());
}

#[test]
fn a_player_who_quits_or_is_kicked_or_removed_has_no_seat() {
    let mut game = Match::start();
    let cy = game.crash(CY);
    game.wait(TIME_OUT);
    let rig = &mut game.rig;
    ask!(rig, ADA, Lobbies.remove_member(cy)).unwrap();
    assert!(!game.come_back(CY, keyed("Cy")));

    let bob = game.rig.peer(BOB);
    game.rig.server.kick(bob, "cheating");
    game.rig.run();
    assert!(!game.come_back(BOB, keyed("Bob")));

    drop(game.take(ADA));
    game.rig.run();
    assert!(game.rig.server.get(game.id).is_none());
}

#[test]
fn a_panic_counts_as_a_crash() {
    let mut game = Match::start();
    let client = game.take(BOB);
    let panic = AssertUnwindSafe(move || {
        let _client = client;
        resume_unwind(Box::new(()))
    });
    assert!(catch_unwind::<_, ()>(panic).is_err());
    game.rig.run();
    assert!(game.come_back(BOB, keyed("Bob")));
}

#[test]
fn a_player_who_is_back_may_ask_for_the_lobby_or_choose_another() {
    let mut game = Match::start();
    for (who, name) in [(BOB, "Bob"), (CY, "Cy")] {
        game.crash(who);
        assert!(game.come_back(who, keyed(name)));
    }
    let Match { mut rig, id, room } = game;
    assert_eq!(ask!(rig, BOB, Lobbies.join(id)), Ok(id));
    assert_eq!(ask!(rig, BOB, Lobbies.create(LobbyOptions::new("New", 2))), Err(LobbyError::AlreadyInLobby));

    assert_eq!(ask!(rig, CY, Lobbies.create(LobbyOptions::new("", 2))), Err(LobbyError::BadName));
    assert_eq!(lobby::of(&rig.server, rig.peer(CY)), Some(id));
    let new = ask!(rig, CY, Lobbies.create(LobbyOptions::new("New", 2))).unwrap();
    assert_eq!(lobby::of(&rig.server, rig.peer(CY)), Some(new));
    assert!(rig.server.peers_in(room).eq([rig.peer(ADA), rig.peer(BOB)]));
}

#[test]
fn a_game_that_seats_each_arrival_itself_gets_the_old_seat_whichever_listener_runs_first() {
    for opens_first in [true, false] {
        let net = Net::new(1);
        let mut server = net.server();
        let open = |server: &mut Server| LobbyService::new().open(server);
        if opens_first {
            open(&mut server);
        }
        server.on_any::<PeerEvent>(|world, heard| {
            if let PeerEvent::Joined { .. } = heard.event {
                let id = world.ids::<Lobby>().next().unwrap();
                let seat = lobby::seat(world, id, heard.target, None);
                world.state::<Vec<_>>().push(seat);
            }
        });
        if !opens_first {
            open(&mut server);
        }
        server.insert_state(Vec::<Result<u8, LobbyError>>::new());
        let id = lobby::create(&mut server, LobbyOptions::new("Solo", 1).hostless()).unwrap();
        for _ in 0..2 {
            let mut client = net.client_with(keyed("Ada")).unwrap();
            net.run(Duration::from_secs(1), &mut server, [&mut client]);
            lobby::start(&mut server, id).ok();
            net.crash_client(client);
        }
        assert_eq!(*server.state::<Vec<Result<u8, LobbyError>>>(), [Ok(0), Ok(0)]);
        assert_eq!(server.owner(id), Some(PeerId::SERVER));
    }
}

#[test]
fn no_seat_is_held_before_the_start_or_without_a_key_or_a_grace_period() {
    for (starts, options, grace) in
        [(false, keyed("Ada"), GRACE), (true, ClientOptions::new(), GRACE), (true, keyed("Ada"), 0)]
    {
        let net = Net::new(1);
        let mut server = net.server();
        LobbyService::new().rejoin_grace(Duration::from_secs(grace)).open(&mut server);
        let mut client = net.client_with(options).unwrap();
        net.run(Duration::from_secs(1), &mut server, [&mut client]);
        let id = lobby::create(&mut server, LobbyOptions::new("Solo", 1)).unwrap();
        lobby::seat(&mut server, id, client.peer_id().unwrap(), None).unwrap();
        if starts {
            lobby::start(&mut server, id).unwrap();
        }
        net.crash_client(client);
        net.run(Duration::from_secs(TIME_OUT), &mut server, []);
        assert!(server.get(id).is_none());
    }
}
