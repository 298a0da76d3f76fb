//! The remote methods of lobbies, and the checks on who may call them.

use farcall::prelude::*;

use super::{
    Listing, Lobby, LobbyError, LobbyOptions, code, listing,
    options::check_name,
    seating::{self, edit},
    service::State,
};

/// The singleton that clients call to use lobbies: `client.at(Lobbies::ID)`. Once a client is in a lobby, its calls
/// apply to that lobby.
#[derive(Remote, Default, Debug)]
#[remote(singleton, name = "lobby.Lobbies")]
#[non_exhaustive]
pub struct Lobbies {}

#[farcall::methods]
impl Lobbies {
    /// Creates a lobby, with the caller as its host.
    #[rpc(to = server, from = anyone, rate = 5)]
    pub fn create(&self, cx: &mut ServerCx<Self>, options: LobbyOptions) -> Result<Id<Lobby>, LobbyError> {
        let caller = cx.caller();
        let lobbies = cx.iter::<Lobby>().count();
        seating::check_free(cx, caller)?;
        let service = &cx.state::<State>().service;
        if lobbies >= service.max_lobbies {
            return Err(LobbyError::TooManyLobbies);
        }
        options.check_size(service.max_seats)?;
        let id = seating::create(cx, options)?;
        seating::seat(cx, id, caller, None).inspect_err(|_| _ = seating::close(cx, id))?;
        Ok(id)
    }

    /// Returns up to 50 public lobbies that have not started, oldest first. For the next page, pass the id of the last
    /// one as `after`.
    #[rpc(to = server, from = anyone, rate = 10)]
    pub fn list(&self, cx: &mut ServerCx<Self>, after: Option<Id<Lobby>>) -> Vec<Listing> {
        listing::page(cx, after)
    }

    /// Joins a public lobby.
    #[rpc(to = server, from = anyone, rate = 10)]
    pub fn join(&self, cx: &mut ServerCx<Self>, lobby: Id<Lobby>) -> Result<Id<Lobby>, LobbyError> {
        // Ids can be guessed, so a private lobby gives the same error as one that does not exist.
        let caller = cx.caller();
        cx.get(lobby)
            .filter(|lobby| !lobby.private || lobby.returned.contains(&caller))
            .ok_or(LobbyError::NoSuchLobby)?;
        admit(cx, lobby)
    }

    /// Joins a public or private lobby by its code. Case, spaces and dashes in the code do not matter.
    #[rpc(to = server, from = anyone, rate = 10)]
    pub fn join_by_code(&self, cx: &mut ServerCx<Self>, code: String) -> Result<Id<Lobby>, LobbyError> {
        let address_group = code::address_group(cx, cx.caller());
        let now = cx.server_time();
        if !cx.state::<State>().wrong_guesses.allows(&address_group, now) {
            return Err(LobbyError::TooManyGuesses);
        }
        let Some(id) = seating::with_code(cx, &code::normalize(&code)) else {
            cx.state::<State>().wrong_guesses.spend(address_group, now);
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

    /// Adds another player on this machine, and returns the number of that player's seat.
    #[rpc(to = server, from = anyone, rate = 10)]
    pub fn add_player(&self, cx: &mut ServerCx<Self>, name: String) -> Result<u8, LobbyError> {
        let caller = cx.caller();
        let id = joined_lobby(cx)?;
        edit(cx, id)?.add(caller, check_name(&name)?, None)
    }

    /// Frees one of this machine's seats. If it is the machine's last seat, the machine leaves the lobby.
    #[rpc(to = server, from = anyone)]
    pub fn remove_player(&self, cx: &mut ServerCx<Self>, seat: u8) -> Result<(), LobbyError> {
        let caller = cx.caller();
        let id = joined_lobby(cx)?;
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
        let caller = cx.caller();
        let id = waiting_lobby(cx)?;
        let is_host = hosted_lobby(cx).is_ok();
        let lobby = edit(cx, id)?;
        if lobby.player_in(seat)?.peer != caller && !is_host {
            return Err(LobbyError::NotYourPlayer);
        }
        lobby.set_team(seat, team)
    }

    /// Marks this machine's players as ready. Pass the current [`Lobby::revision`]. The call fails if the lobby has
    /// changed since, so that nobody agrees to a change without seeing it.
    #[rpc(to = server, from = anyone, rate = 10)]
    pub fn ready(&self, cx: &mut ServerCx<Self>, revision: u32) -> Result<(), LobbyError> {
        let caller = cx.caller();
        let id = waiting_lobby(cx)?;
        let lobby = edit(cx, id)?;
        if lobby.revision != revision {
            return Err(LobbyError::Outdated);
        }
        lobby.set_ready(caller, true);
        Ok(())
    }

    /// Marks this machine's players as not ready.
    #[rpc(to = server, from = anyone)]
    pub fn unready(&self, cx: &mut ServerCx<Self>) -> Result<(), LobbyError> {
        let caller = cx.caller();
        let id = waiting_lobby(cx)?;
        edit(cx, id)?.set_ready(caller, false);
        Ok(())
    }

    /// Removes another member. Only the host may call this. The member cannot join this lobby again for as long as it
    /// stays on the server. For a member that crashed, this gives up the seats that are held for it.
    #[rpc(to = server, from = anyone, rate = 10)]
    pub fn remove_member(&self, cx: &mut ServerCx<Self>, member: PeerId) -> Result<(), LobbyError> {
        let id = hosted_lobby(cx)?;
        if edit(cx, id)?.holds_seats_for(member) {
            seating::give_up_seats(cx, id, member);
            return Ok(());
        }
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

    /// Starts the match, if all players are ready. Only the host may call this.
    #[rpc(to = server, from = anyone, rate = 10)]
    pub fn start(&self, cx: &mut ServerCx<Self>) -> Result<(), LobbyError> {
        hosted_lobby(cx)?;
        let id = waiting_lobby(cx)?;
        if !edit(cx, id)?.all_ready() {
            return Err(LobbyError::NotReady);
        }
        seating::start(cx, id).map(drop)
    }

    /// Tells this client that the host has removed it from `lobby`.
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

fn joined_lobby(cx: &ServerCx<Lobbies>) -> Result<Id<Lobby>, LobbyError> {
    seating::of(cx, cx.caller()).ok_or(LobbyError::NotInLobby)
}

fn hosted_lobby(cx: &ServerCx<Lobbies>) -> Result<Id<Lobby>, LobbyError> {
    let id = joined_lobby(cx)?;
    (cx.owner(id) == Some(cx.caller())).then_some(id).ok_or(LobbyError::NotHost)
}

/// Returns the caller's lobby, and brings its revision up to date. Fails if the match has started.
fn waiting_lobby(cx: &mut ServerCx<Lobbies>) -> Result<Id<Lobby>, LobbyError> {
    let id = joined_lobby(cx)?;
    let check_for_change = cx.state::<State>().service.settings.check_for_change;
    check_for_change(cx, id);
    edit(cx, id)?.check_waiting().map(|()| id)
}
