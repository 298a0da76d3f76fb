//! Cards whose secrets are cleared and which are then shown or given away, in every order that a game might use.

use farcall::{Side, Spawn, World, prelude::*};

use super::types::check;

/// Each field names the one client that may read it, or nobody once it is cleared.
#[derive(Remote, Default)]
pub(super) struct Card {
    note: Option<PeerId>,
    #[remote(owner_only)]
    pin: Option<PeerId>,
    #[remote(latest)]
    hint: Option<PeerId>,
    #[remote(group_only)]
    plan: Option<PeerId>,
}

#[farcall::methods]
impl Card {
    #[rpc(to = server)]
    fn clear(&mut self) {
        *self = Self::default();
    }

    #[rpc(to = server)]
    fn disclose(&mut self, cx: &mut ServerCx<Self>, to: PeerId, gives: bool) {
        let id = cx.id();
        if let Some(group) = cx.group_of(id) {
            cx.enter_room(to, group);
        }
        if gives {
            cx.set_owner(id, to)
        } else {
            cx.reveal(to, id)
        };
    }

    #[rpc(to = server)]
    fn clear_and_disclose(&mut self, cx: &mut ServerCx<Self>, to: PeerId, gives: bool) {
        self.clear();
        self.disclose(cx, to, gives);
    }

    #[rpc(to = server)]
    fn clear_and_queue(&mut self, cx: &mut ServerCx<Self>, to: PeerId, gives: bool) {
        self.clear();
        let id = cx.id();
        cx.at(id).disclose(to, gives);
    }
}

pub(super) fn deal(server: &mut Server, owner: PeerId) -> Id<Card> {
    let secret = Some(owner);
    let group = server.new_room();
    server.enter_room(owner, group);
    let card = Card { note: secret, pin: secret, hint: secret, plan: secret };
    server.spawn_with(Spawn::new(card).owner(owner).group(group).hidden())
}

/// Clears a card and discloses it, in one of eight ways.
pub(super) fn play(server: &mut Server, owner: &mut Client, id: Id<Card>, to: PeerId, way: u8) {
    let gives = way >= 4;
    match way % 4 {
        0 => owner.at(id).clear_and_disclose(to, gives),
        1 => owner.at(id).clear_and_queue(to, gives),
        2 => {
            owner.at(id).clear();
            owner.at(id).disclose(to, gives);
        }
        _ => {
            server.get_mut(id).unwrap().clear();
            server.at(id).disclose(to, gives);
        }
    }
}

/// Makes a client check every value that a card ever has there.
pub(super) fn watch_cards(client: &mut Client) {
    client.on_any::<Lifecycle<Card>>(|world, heard| {
        let me = world.peer_id();
        check_card(world, heard.target, me);
    });
}

fn check_card<S: Side>(world: &mut World<S>, id: Id<Card>, me: Option<PeerId>) {
    let Some(&Card { note, pin, hint, plan }) = world.get(id) else { return };
    let is_fair = [note, pin, hint, plan].iter().all(|reader| reader.is_none() || *reader == me);
    check(world, is_fair, || format!("{me:?} holds the secrets {note:?}, {pin:?}, {hint:?} and {plan:?}"));
}
