//! A game server that gives each quick match a lobby, and starts it when all its players have come.

use std::collections::HashMap;

use farcall::{Inbox, ServerOptions, prelude::*};
use farcall_lobby::{
    lobby::{self, Lobby, LobbyOptions, LobbyService},
    matchmaker::{Lister, ListerEvent, ListerOptions, MatchId},
};

use crate::{GAME, Outcome, VERSION, arena};

pub(crate) const MODE: &str = "duel";
pub(crate) const MATCH_SIZE: u8 = 2;

pub(crate) struct MatchServer {
    pub(crate) server: Server,
    pub(crate) lister: Lister,
    pub(crate) lobbies: HashMap<MatchId, Id<Lobby>>,
    peers: Inbox<PeerEvent>,
}

impl MatchServer {
    pub(crate) fn start(name: &str, matchmaker: &str) -> Outcome<Self> {
        // The server has room for only one match. Otherwise the matchmaker would fill it before it used the next
        // server.
        let options = ServerOptions::new().name(name).game(GAME, VERSION).max_players(MATCH_SIZE.into());
        let mut server = options.bind("127.0.0.1:0")?;
        LobbyService::new().max_lobbies(0).open(&mut server);
        // This room stands for another match on this server. No player may see into it.
        let elsewhere = server.new_room();
        arena::spawn(&mut server, elsewhere, "another match".into());
        let lister = ListerOptions::new().quick_match(MODE).connect(matchmaker)?;
        Ok(Self { peers: server.inbox(), server, lister, lobbies: HashMap::new() })
    }

    pub(crate) fn update(&mut self) -> Outcome {
        self.server.poll();
        for event in self.lister.update(&mut self.server) {
            match event {
                ListerEvent::Matched(planned) => {
                    let options = LobbyOptions::new(MODE, MATCH_SIZE).private().hostless();
                    self.lobbies.insert(planned.id, lobby::create(&mut self.server, options)?);
                }
                ListerEvent::Refused(refusal) => return Err(refusal.into()),
                _ => {}
            }
        }
        // This runs after the lister's update. The lister reports a match no later than the frame in which its first
        // player joins.
        for heard in self.peers.drain() {
            if let PeerEvent::Joined { .. } = heard.event
                && let Err(refusal) = self.seat(heard.target)
            {
                self.server.kick(heard.target, refusal);
            }
        }
        self.server.flush();
        Ok(())
    }

    fn seat(&mut self, peer: PeerId) -> Outcome {
        if lobby::of(&self.server, peer).is_some() {
            // This player is back after a crash, and has got the old seat.
            return Ok(());
        }
        let match_id = self.lister.placement(&self.server, peer).ok_or("come through the matchmaker")?.match_id;
        let id = *self.lobbies.get(&match_id).ok_or("your match is over")?;
        lobby::seat(&mut self.server, id, peer, None)?;
        if self.server.get(id).is_some_and(|lobby| lobby.players().len() == lobby.seats().into()) {
            let room = lobby::start(&mut self.server, id)?;
            arena::spawn(&mut self.server, room, match_id.to_string());
        }
        Ok(())
    }
}
