//! The test harness: a matchmaker, game servers and players, which are stepped together.

use std::time::Duration;

use farcall::{ClientOptions, ServerOptions, prelude::*, sim::Net};
use farcall_lobby::matchmaker::*;

const FRAME: Duration = Duration::from_millis(50);

pub(crate) struct GameServer {
    pub(crate) net: Net,
    pub(crate) server: Server,
    pub(crate) lister: Option<Lister>,
    pub(crate) events: Vec<ListerEvent>,
    pub(crate) clients: Vec<Client>,
    pub(crate) is_hung: bool,
}

pub(crate) struct Rig {
    pub(crate) net: Net,
    pub(crate) matchmaker: Option<(Server, Matchmaker)>,
    pub(crate) servers: Vec<GameServer>,
    pub(crate) players: Vec<Option<Finder>>,
    pub(crate) heard: Vec<Vec<FinderEvent>>,
}

pub(crate) fn game(name: &str, seats: u32) -> ServerOptions {
    ServerOptions::new().name(name).game("outpost", "1").max_players(seats)
}

pub(crate) fn quick() -> ListerOptions {
    ListerOptions::new().quick_match("brawl")
}

impl Rig {
    pub(crate) fn new() -> Self {
        Self::with(MatchmakerOptions::new())
    }

    pub(crate) fn with(options: MatchmakerOptions) -> Self {
        let mut rig = Self { net: Net::new(1), matchmaker: None, servers: vec![], players: vec![], heard: vec![] };
        rig.start(options);
        rig
    }

    pub(crate) fn start(&mut self, options: MatchmakerOptions) {
        let mut server = self.net.server();
        let matchmaker = options.install(&mut server).unwrap();
        self.matchmaker = Some((server, matchmaker));
    }

    pub(crate) fn add_server(&mut self, server: ServerOptions, options: ListerOptions) {
        let net = self.net.clone();
        self.add_server_with(server, options.connect_with(move || Ok(net.client())).unwrap());
    }

    pub(crate) fn add_server_with(&mut self, server: ServerOptions, lister: Lister) {
        let net = Net::new(2);
        let server = net.server_with(server).unwrap();
        self.servers.push(GameServer {
            net,
            server,
            lister: Some(lister),
            events: vec![],
            clients: vec![],
            is_hung: false,
        });
    }

    pub(crate) fn add_player(&mut self) -> usize {
        self.add_player_of("1")
    }

    pub(crate) fn add_player_of(&mut self, version: &str) -> usize {
        let net = self.net.clone();
        self.players.push(Some(Finder::connect_with(move || Ok(net.client()), "outpost", version).unwrap()));
        self.heard.push(Vec::new());
        self.players.len() - 1
    }

    pub(crate) fn player(&mut self, player: usize) -> &mut Finder {
        self.players[player].as_mut().unwrap()
    }

    /// Queues a new player, or a new party, and returns the leader's index. The other members have the indices after
    /// it.
    pub(crate) fn queue(&mut self, members: usize, size: u32) -> usize {
        let leader = if members == 1 { self.add_player() } else { self.party(members) };
        self.player(leader).queue("brawl", size);
        self.run(0.5);
        leader
    }

    pub(crate) fn party(&mut self, members: usize) -> usize {
        let leader = self.add_player();
        self.player(leader).create_party();
        self.run(0.5);
        let code = self.player(leader).party().unwrap().code().to_lowercase();
        for _ in 1..members {
            let friend = self.add_player();
            self.player(friend).join_party(format!(" {code}\n"));
            self.run(0.5);
        }
        leader
    }

    pub(crate) fn seats(&self, player: usize) -> Vec<Assignment> {
        let seat =
            |event: &FinderEvent| if let FinderEvent::Matched(seat) = event { Some(*seat.clone()) } else { None };
        self.heard[player].iter().filter_map(seat).collect()
    }

    pub(crate) fn matched(&self) -> Vec<usize> {
        (0..self.players.len()).filter(|&player| !self.seats(player).is_empty()).collect()
    }

    /// Makes a player take its seat. The server is found by its name, which must be its index in `servers`.
    pub(crate) fn join(&mut self, player: usize, seat: &Assignment) {
        let game_server = &mut self.servers[seat.server().status.name.parse::<usize>().unwrap()];
        let options = ClientOptions::new().name(player.to_string());
        game_server.clients.push(game_server.net.client_invited(seat.invite(), options).unwrap());
    }

    pub(crate) fn page(&mut self, filter: Filter) -> Result<Page, MatchmakerError> {
        let player = self.add_player();
        let reply = self.player(player).browse(filter);
        self.run(0.5);
        reply.try_take().unwrap().unwrap()
    }

    pub(crate) fn names(&mut self, filter: Filter) -> Vec<String> {
        self.page(filter).unwrap().listings.into_iter().map(|listing| listing.status.name).collect()
    }

    pub(crate) fn run(&mut self, seconds: f64) {
        let frames = (seconds / FRAME.as_secs_f64()).round() as u32;
        for _ in 0..frames {
            self.step();
        }
    }

    fn step(&mut self) {
        self.net.advance(FRAME);
        if let Some((server, matchmaker)) = &mut self.matchmaker {
            server.poll();
            matchmaker.update(server);
            server.flush();
        }
        for game_server in &mut self.servers {
            game_server.net.advance(FRAME);
            if game_server.is_hung {
                continue;
            }
            game_server.server.poll();
            if let Some(lister) = &mut game_server.lister {
                game_server.events.extend(lister.update(&mut game_server.server));
            }
            game_server.server.flush();
            let status = game_server.server.status();
            assert!(status.max_players.is_none_or(|max| status.players + status.held_seats <= max));
            for client in &mut game_server.clients {
                client.poll();
                client.flush();
            }
        }
        for (player, heard) in self.players.iter_mut().zip(&mut self.heard) {
            if let Some(finder) = player {
                heard.extend(finder.update());
            }
        }
    }
}
