//! A server with one lobby, announced on the LAN, and the host's own player.

use farcall::{Banned, ClientOptions, Escaped, ServerOptions, ServerSide, World, lan::Announcer, prelude::*};
use farcall_lobby::{
    chat::{self, ChatService, Command, Invocation},
    lobby::{self, Lobby, LobbyOptions, LobbyService, Started},
};

use crate::{FRAME, GAME, Outcome, VERSION, arena, terminal::Terminal};

const SEATS: u8 = 8;

pub(crate) fn run(name: &str) -> Outcome {
    let title = format!("{name}'s game");
    let mut server =
        ServerOptions::new().name(&title).game(GAME, VERSION).max_players(SEATS.into()).bind("0.0.0.0:0")?;
    LobbyService::new().max_lobbies(0).open(&mut server);
    let id = lobby::create(&mut server, LobbyOptions::new("Lobby", SEATS))?;
    open_chat(&mut server, id);
    seat_arrivals(&mut server, id);
    server.on_any::<Started>(move |world, heard| arena::spawn(world, heard.event.room, title.clone()));

    // The first player in a lobby becomes its host. So the server is announced only after our own player has a seat.
    let mut terminal = Terminal::new(ClientOptions::new().name(name).game(GAME, VERSION).connect_locally(&mut server)?);
    while server.owner(id) == Some(PeerId::SERVER) && terminal.update()? {
        server.poll();
        server.flush();
    }
    let mut announcer = Announcer::start(&server)
        .inspect_err(|error| eprintln!("not announced on the local network, so pass the invite on: {error}"))
        .ok();
    println!("hosting; invite: {}", server.invite());

    while terminal.update()? {
        server.poll();
        // A host who is ready while alone is still waiting for guests, so the match does not start yet.
        if server.get(id).is_some_and(|lobby| lobby.room().is_none() && lobby.players().len() > 1 && lobby.all_ready())
        {
            lobby::start(&mut server, id)?;
        }
        if let Some(announcer) = &mut announcer {
            announcer.update(&server);
        }
        server.flush();
        server.wait(FRAME);
    }
    // The server closes before the host's player leaves. Otherwise a guest would briefly become the lobby's host.
    drop(server);
    Ok(())
}

fn seat_arrivals(server: &mut Server, id: Id<Lobby>) {
    server.on_any::<PeerEvent>(move |world, heard| match &heard.event {
        PeerEvent::Joined { name, .. } => match lobby::seat(world, id, heard.target, None) {
            Ok(_) => chat::notify_lobby(world, id, format!("{} joined", Escaped(name))),
            Err(refusal) => _ = world.kick(heard.target, refusal),
        },
        PeerEvent::Left { name, reason, .. } => {
            chat::notify_lobby(world, id, format!("{} is gone ({reason})", Escaped(name)));
        }
        _ => {}
    });
}

fn open_chat(server: &mut Server, id: Id<Lobby>) {
    let kick = Command::new("kick", "removes the player NAME, who may come back", |world, used| {
        let peer = guest(world, used)?;
        world.kick(peer, "the host removed you");
        Ok(String::new())
    });
    let ban = Command::new("ban", "keeps the player NAME out, by name and by address", |world, used| {
        // The address is banned too, because a player can easily change a name.
        let address = world.stats(guest(world, used)?).and_then(|stats| stats.address);
        for who in
            address.map(|address| Banned::Address(address.ip())).into_iter().chain([Banned::Name(used.args.into())])
        {
            world.ban(who, None, "the host banned you").map_err(|error| error.to_string())?;
        }
        Ok(String::new())
    });
    let start = Command::new("start", "starts the match, ready or not", move |world, _| {
        lobby::start(world, id).map(|_| String::new()).map_err(|refusal| refusal.to_string())
    });
    let is_host = move |world: &World<ServerSide>, peer| world.owner(id) == Some(peer);
    ChatService::new()
        .command(kick.allow_if(is_host))
        .command(ban.allow_if(is_host))
        .command(start.allow_if(is_host))
        .open(server);
}

/// Returns the player whom a command names.
fn guest(world: &World<ServerSide>, used: Invocation<'_>) -> Result<PeerId, String> {
    match world.peer_named(used.args) {
        Some(peer) if peer == used.caller => Err("you cannot remove yourself; /quit closes the lobby".into()),
        Some(peer) => Ok(peer),
        None if used.args.is_empty() => Err("put a player's name after the command".into()),
        None => Err(format!("nobody here is called {}", Escaped(used.args))),
    }
}
