//! The generated events, their enum, and methods with no body.

use farcall::prelude::*;

use crate::Game;

#[derive(Remote, Default)]
struct Chest {
    gold: u32,
}

#[farcall::methods(events = ChestEvent)]
impl Chest {
    #[rpc(to = all, event = Filled)]
    fn fill(&mut self, gold: u32) {
        self.gold = gold;
    }

    #[rpc(to = all)]
    fn creak_loudly(&self);

    #[rpc(to = server)]
    fn loot(&mut self, most: u32) -> u32;

    #[rpc(to = server, event = Appraisal)]
    fn appraise(&self) -> Reply<u32>;

    #[rpc(to = peer)]
    fn confirm(&self, question: String) -> bool;
}

#[test]
fn the_enum_hears_every_event_in_order() {
    let mut game = Game::new(Chest::default());
    let inbox = game.client.inbox::<ChestEvent>();
    game.server.at(game.id).fill(1);
    game.server.emit(game.id, CreakLoudly);
    game.server.emit(game.id, Filled { gold: 2 });
    game.settle();
    let heard: Vec<_> = inbox.drain().map(|heard| format!("{:?}", heard.event)).collect();
    assert_eq!(heard, ["Filled { gold: 1 }", "CreakLoudly", "Filled { gold: 2 }"]);
}

#[test]
fn an_event_clones_and_compares_where_its_arguments_do() {
    let event = Filled { gold: 1 };
    assert_eq!(event.clone(), event);
    assert_ne!(event, Filled { gold: 2 });
}

#[test]
fn the_server_supplies_a_body_that_answers_now_or_later() {
    let mut game = Game::new(Chest { gold: 10 });
    game.server.handle::<Loot>(|chest, _, loot| {
        chest.gold -= loot.most;
        loot.most
    });
    game.server.handle::<Appraisal>(|chest, _, _| Reply::ready(chest.gold));
    assert_eq!(game.ask(|client, id| client.at(id).loot(3)), 3);
    assert_eq!(game.ask(|client, id| client.at(id).appraise()), 7);
}

#[test]
fn a_client_supplies_the_body_of_a_peer_method() {
    let mut game = Game::new(Chest::default());
    game.client.handle::<Confirm>(|_, _, confirm| confirm.question == "sure?");
    let reply = game.server.at(game.id).confirm("sure?".into());
    game.settle();
    assert_eq!(reply.try_take(), Some(Ok(true)));
}
