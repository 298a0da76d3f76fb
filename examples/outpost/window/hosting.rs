//! The server of a player who hosts. It has its own thread, so that a stalled window stalls nobody else.

use std::{
    sync::{
        Arc, OnceLock,
        mpsc::{self, Receiver, Sender, TryRecvError},
    },
    thread::{self, JoinHandle},
};

use farcall::{ClientOptions, Escaped, ServerOptions, lan::Announcer, prelude::*};
use farcall_lobby::{
    chat,
    lobby::{self, LobbyOptions, LobbyService},
    matchmaker::{Lister, ListerEvent, ListerOptions},
};

use crate::{
    GAME, Outcome, VERSION,
    host::Host,
    rules::{self, Game},
};

const SEATS: u8 = 8;

/// The running server. Dropping this value closes it.
pub(super) struct Hosting {
    pub(super) invite: String,
    /// It is set when the matchmaker has answered.
    pub(super) code: Arc<OnceLock<String>>,
    running: Option<(Sender<()>, JoinHandle<()>)>,
}

impl Hosting {
    /// Starts the server, and also returns the client of the host's own player.
    pub(super) fn start(name: &str, has_lan: bool, matchmaker: Option<&str>) -> Outcome<(Self, Client)> {
        let lister = matchmaker.map(|invite| ListerOptions::new().connect(invite)).transpose();
        let lister = lister.map_err(|error| format!("the matchmaker: {error}"))?;
        let mut options = ServerOptions::new().name(format!("{name}'s game")).max_players(SEATS.into());
        if let Some(matchmaker) = matchmaker {
            options = options.matchmaker(matchmaker);
        }
        let mut host = Host::bind(options, "0.0.0.0:0")?;
        open_lobby(&mut host.server)?;
        let client = ClientOptions::new().name(name).game(GAME, VERSION).connect_locally(&mut host.server)?;

        let invite = host.server.invite();
        let (stop, stopped) = mpsc::channel();
        let code = Arc::new(OnceLock::new());
        let shown = code.clone();
        let thread = thread::spawn(move || serve(host, has_lan, lister, &shown, &stopped));
        Ok((Self { invite, code, running: Some((stop, thread)) }, client))
    }
}

impl Drop for Hosting {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            thread.join().ok();
        }
    }
}

/// Opens the lobby. The lobby itself is never started, because a started lobby seats no late joiner. Its host starts
/// the `Game` instead.
fn open_lobby(server: &mut Server) -> Outcome {
    LobbyService::new().max_lobbies(0).open(server);
    let id = lobby::create(server, LobbyOptions::new("Outpost", SEATS))?;
    server.on_any::<PeerEvent>(move |world, heard| {
        if let PeerEvent::Joined { .. } = heard.event {
            match lobby::seat(world, id, heard.target, None) {
                Ok(_) if world.owner(id) == Some(heard.target) => _ = world.set_owner(Game::ID, heard.target),
                Ok(_) => {}
                Err(refusal) => _ = world.kick(heard.target, refusal),
            }
        }
    });
    Ok(())
}

fn serve(
    mut host: Host,
    has_lan: bool,
    mut lister: Option<Lister>,
    shown_code: &OnceLock<String>,
    stopped: &Receiver<()>,
) {
    let is_wanted = || stopped.try_recv() == Err(TryRecvError::Empty);
    // The first player in a lobby becomes its host. So the server is announced only after our own player has joined.
    while is_wanted() && host.server.peers().len() == 0 {
        host.next_tick(rules::tick);
    }
    let mut announcer = has_lan.then(|| Announcer::start(&host.server)).and_then(|started| {
        started.inspect_err(|error| tell_host(&mut host.server, &format!("not shown on the LAN: {error}"))).ok()
    });
    let mut last_news = String::new();
    while is_wanted() {
        host.next_tick(rules::tick);
        if let Some(announcer) = &mut announcer {
            announcer.update(&host.server);
        }
        if let Some(Ok(code)) = host.server.join_code().filter(|_| shown_code.get().is_none()) {
            tell_host(&mut host.server, &format!("friends join with the code {}", shown_code.get_or_init(|| code)));
        }
        for event in lister.as_mut().map(|lister| lister.update(&mut host.server)).unwrap_or_default() {
            let news = match event {
                ListerEvent::Listed => "listed on the matchmaker".into(),
                ListerEvent::Refused(refusal) => format!("the matchmaker refused: {refusal}"),
                ListerEvent::Disconnected(reason) => format!("not listed on the matchmaker: {reason}"),
                _ => continue,
            };
            // The lister retries again and again, and fails in the same way each time. So only a change is printed.
            if news != last_news {
                tell_host(&mut host.server, &news);
                last_news = news;
            }
        }
    }
}

fn tell_host(server: &mut Server, news: &str) {
    if let Some(host) = server.owner(Game::ID) {
        chat::notify(server, host, Escaped(news));
    }
}
