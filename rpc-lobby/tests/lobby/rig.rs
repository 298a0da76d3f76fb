//! The test harness: a server with lobbies and chat, and its players.

use std::time::Duration;

use farcall::{ClientOptions, Conditions, Inbox, prelude::*, sim::Net};
use farcall_lobby::{
    chat::{ChatService, Received},
    lobby::{Lobbies, Lobby, LobbyOptions, LobbyService},
};

pub(crate) const ADA: usize = 0;
pub(crate) const BOB: usize = 1;
pub(crate) const CY: usize = 2;

#[derive(Remote, Default, Clone, PartialEq)]
pub(crate) struct Rules {
    pub(crate) laps: u8,
}

#[farcall::methods]
impl Rules {
    #[rpc(to = server)]
    pub(crate) fn set_laps(&mut self, laps: u8) {
        self.laps = laps;
    }
}

/// Makes a call as one player, runs the network, and returns the answer.
macro_rules! ask {
    ($rig:ident, $who:expr, $target:ident.$($call:tt)*) => {{
        let reply = $rig.clients[$who].at($target::ID).$($call)*;
        $rig.run();
        reply.try_take().expect("it has ended").expect("it has run")
    }};
}
pub(crate) use ask;

pub(crate) struct Rig {
    pub(crate) net: Net,
    pub(crate) server: Server,
    pub(crate) clients: Vec<Client>,
    inboxes: Vec<Inbox<Received>>,
}

impl Rig {
    pub(crate) fn new() -> Self {
        Self::with(LobbyService::new(), ChatService::new())
    }

    pub(crate) fn with(lobbies: LobbyService, chat: ChatService) -> Self {
        let net = Net::new(1);
        net.set_conditions(Conditions::default().delay(Duration::from_millis(20)));
        let mut server = net.server();
        lobbies.settings::<Rules>().open(&mut server);
        chat.open(&mut server);
        let mut rig = Self { net, server, clients: Vec::new(), inboxes: Vec::new() };
        for name in ["Ada", "Bob", "Cy"] {
            rig.connect(name);
        }
        rig
    }

    pub(crate) fn connect(&mut self, name: &str) -> usize {
        self.add(self.net.client_with(ClientOptions::new().name(name)).unwrap())
    }

    pub(crate) fn add(&mut self, mut client: Client) -> usize {
        self.inboxes.push(client.inbox());
        self.clients.push(client);
        self.run();
        self.clients.len() - 1
    }

    pub(crate) fn run(&mut self) {
        self.net.run(Duration::from_secs(1), &mut self.server, &mut self.clients);
    }

    pub(crate) fn peer(&self, who: usize) -> PeerId {
        self.clients[who].peer_id().unwrap()
    }

    pub(crate) fn lobby(&self, id: Id<Lobby>) -> &Lobby {
        self.server.get(id).unwrap()
    }

    /// Creates a lobby of four seats and two teams, with Ada as its host and Bob as a member.
    pub(crate) fn create_lobby(&mut self) -> Id<Lobby> {
        let id = ask!(self, ADA, Lobbies.create(LobbyOptions::new("Den", 4).teams(2))).unwrap();
        ask!(self, BOB, Lobbies.join(id)).unwrap()
    }

    pub(crate) fn get_ready(&mut self, id: Id<Lobby>) {
        for who in [ADA, BOB] {
            let revision = self.clients[who].get(id).unwrap().revision();
            ask!(self, who, Lobbies.ready(revision)).unwrap();
        }
    }

    /// Returns the chat messages that have reached a player since the last call.
    pub(crate) fn read_chat(&self, who: usize) -> Vec<String> {
        self.inboxes[who].drain().map(|heard| heard.event.message.to_string()).collect()
    }
}
