//! What clients may ask, and who may ask it.

use farcall::prelude::*;

use super::{
    Listing, Lobby, LobbyError, LobbyOptions, code, listing,
    options::check_name,
    seating::{self, edit},
    service::State,
};

/// What clients call: `client.at(Lobbies::ID)`. Once in a lobby, a client's calls are about that lobby.
#[derive(Remote, Default, Debug)]
#[remote(singleton, name = "lobby.Lobbies")]
#[non_exhaustive]
pub struct Lobbies {}

#[farcall::methods]
impl Lobbies {
    /// Creates a lobby, with the caller as its host.
    #[rpc(to = server, from = anyone, rate = 5)]
    pub fn create(&self, cx: &mut ServerCx<Self>, options: LobbyOptions) -> Result<Id<Lobby>, LobbyError> {
        let (caller, lobbies) = (cx.caller(), cx.iter::<Lobby>().count());
        if seating::of(cx, caller).is_some() {
            return Err(LobbyError::AlreadyInLobby);
        }
        let service = &cx.state::<State>().service;
        if lobbies >= service.max_lobbies {
            return Err(LobbyError::TooManyLobbies);
        }
        options.check_size(service.max_seats)?;
        let id = seating::create(cx, options)?;
        seating::seat(cx, id, caller, None).inspect_err(|_| _ = seating::close(cx, id))?;
        Ok(id)
    }

    /// Up to 50 public lobbies that have not started, oldest first. Pass the last one's id for the next page.
    #[rpc(to = server, from = anyone, rate = 10)]
    pub fn list(&self, cx: &mut ServerCx<Self>, after: Option<Id<Lobby>>) -> Vec<Listing> {
        listing::page(cx, after)
    }

    /// Joins a public lobby.
    #[rpc(to = server, from = anyone, rate = 10)]
    pub fn join(&self, cx: &mut ServerCx<Self>, lobby: Id<Lobby>) -> Result<Id<Lobby>, LobbyError> {
        // Ids can be guessed, so a private lobby answers as one that is not there.
        cx.get(lobby).filter(|lobby| !lobby.private).ok_or(LobbyError::NoSuchLobby)?;
        admit(cx, lobby)
    }

    /// Joins any lobby by its code, whatever its case, spaces and dashes.
    #[rpc(to = server, from = anyone, rate = 10)]
    pub fn join_by_code(&self, cx: &mut ServerCx<Self>, code: String) -> Result<Id<Lobby>, LobbyError> {
        let (guesser, now) = (code::guesser(cx, cx.caller()), cx.server_time());
        if !cx.state::<State>().wrong_guesses.allows(&guesser, now) {
            return Err(LobbyError::TooManyGuesses);
        }
        let Some(id) = seating::with_code(cx, &code::tidy(&code)) else {
            cx.state::<State>().wrong_guesses.spend(guesser, now);
            return Err(LobbyError::NoSuchLobby);
        };
        admit(cx, id)
    }

    /// Leaves the lobby and its match, with all this machine's players.
    #[rpc(to = server, from = anyone)]
    pub fn leave(&self, cx: &mut ServerCx<Self>) -> Result<(), LobbyError> {
        let caller = cx.caller();
        seating::unseat(cx, caller).then_some(()).ok_or(LobbyError::NotInLobby)
    }

    /// Seats a further player on this machine, and gives the seat's number.
    #[rpc(to = server, from = anyone, rate = 10)]
    pub fn add_player(&self, cx: &mut ServerCx<Self>, name: String) -> Result<u8, LobbyError> {
        let (caller, id) = (cx.caller(), joined(cx)?);
        edit(cx, id)?.add(caller, check_name(&name)?, None)
    }

    /// Frees one of this machine's seats. With the last one, the machine leaves.
    #[rpc(to = server, from = anyone)]
    pub fn remove_player(&self, cx: &mut ServerCx<Self>, seat: u8) -> Result<(), LobbyError> {
        let (caller, id) = (cx.caller(), joined(cx)?);
        let lobby = edit(cx, id)?;
        if lobby.player_in(seat)?.peer != caller {
            return Err(LobbyError::NotYourPlayer);
        }
        if lobby.players.iter().all(|player| player.peer != caller || player.seat == seat) {
            return self.leave(cx);
        }
        lobby.players.retain(|player| player.seat != seat);
        Ok(())
    }

    /// Moves a player of this machine to a team, which clears everyone's `ready`. The host may move anyone.
    #[rpc(to = server, from = anyone, rate = 10)]
    pub fn set_team(&self, cx: &mut ServerCx<Self>, seat: u8, team: u8) -> Result<(), LobbyError> {
        let (caller, id, is_host) = (cx.caller(), waiting(cx)?, hosted(cx).is_ok());
        let lobby = edit(cx, id)?;
        if lobby.player_in(seat)?.peer != caller && !is_host {
            return Err(LobbyError::NotYourPlayer);
        }
        lobby.set_team(seat, team)
    }

    /// Makes this machine's players ready. It takes [`Lobby::revision`], so that nobody agrees to a change unseen.
    #[rpc(to = server, from = anyone, rate = 10)]
    pub fn ready(&self, cx: &mut ServerCx<Self>, revision: u32) -> Result<(), LobbyError> {
        let (caller, id) = (cx.caller(), waiting(cx)?);
        let lobby = edit(cx, id)?;
        (lobby.revision == revision).then(|| lobby.set_ready(caller, true)).ok_or(LobbyError::Outdated)
    }

    /// Takes `ready` back.
    #[rpc(to = server, from = anyone)]
    pub fn unready(&self, cx: &mut ServerCx<Self>) -> Result<(), LobbyError> {
        let (caller, id) = (cx.caller(), waiting(cx)?);
        edit(cx, id).map(|lobby| lobby.set_ready(caller, false))
    }

    /// For the host: removes another member, which cannot come back while it stays on the server.
    #[rpc(to = server, from = anyone, rate = 10)]
    pub fn remove_member(&self, cx: &mut ServerCx<Self>, member: PeerId) -> Result<(), LobbyError> {
        let id = hosted(cx)?;
        if member == cx.caller() || !edit(cx, id)?.has(member) {
            return Err(LobbyError::NoSuchPlayer);
        }
        let mut barred = std::mem::take(&mut edit(cx, id)?.barred);
        barred.retain(|&peer| peer != member && cx.has_peer(peer));
        barred.push(member);
        edit(cx, id)?.barred = barred;
        seating::unseat(cx, member);
        cx.to(member).at(Self::ID).removed(id);
        Ok(())
    }

    /// For the host: starts the match, if all are ready.
    #[rpc(to = server, from = anyone, rate = 10)]
    pub fn start(&self, cx: &mut ServerCx<Self>) -> Result<(), LobbyError> {
        hosted(cx)?;
        let id = waiting(cx)?;
        if !edit(cx, id)?.all_ready() {
            return Err(LobbyError::NotReady);
        }
        seating::start(cx, id).map(drop)
    }

    /// The host has removed this client from `lobby`.
    #[rpc(to = peer, event = Removed)]
    pub fn removed(&self, lobby: Id<Lobby>) {
        let _ = lobby;
    }
}

fn admit(cx: &mut ServerCx<Lobbies>, id: Id<Lobby>) -> Result<Id<Lobby>, LobbyError> {
    let caller = cx.caller();
    if edit(cx, id)?.barred.contains(&caller) {
        return Err(LobbyError::Removed);
    }
    seating::seat(cx, id, caller, None).map(|_| id)
}

fn joined(cx: &ServerCx<Lobbies>) -> Result<Id<Lobby>, LobbyError> {
    seating::of(cx, cx.caller()).ok_or(LobbyError::NotInLobby)
}

fn hosted(cx: &ServerCx<Lobbies>) -> Result<Id<Lobby>, LobbyError> {
    let id = joined(cx)?;
    (cx.owner(id) == Some(cx.caller())).then_some(id).ok_or(LobbyError::NotHost)
}

/// The caller's lobby, if it has not started, with its revision up to date.
fn waiting(cx: &mut ServerCx<Lobbies>) -> Result<Id<Lobby>, LobbyError> {
    let (id, review) = (joined(cx)?, cx.state::<State>().service.settings.review);
    review(cx, id);
    edit(cx, id)?.check_waiting().map(|()| id)
}
