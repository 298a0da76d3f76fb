//! The kinds of struct, field and argument that a remote type may have.

use std::sync::Arc;

use farcall::prelude::*;
use serde::{Deserialize, Serialize};

use crate::Game;

#[test]
fn a_tuple_struct_replicates_around_a_skipped_field() {
    #[derive(Remote, Default)]
    struct Pair(u32, #[remote(skip)] u32, String);

    let mut game = Game::new(Pair(1, 2, "three".into()));
    let Pair(first, skipped, last) = game.copy();
    assert_eq!((*first, *skipped, last.as_str()), (1, 0, "three"));
}

#[test]
fn a_unit_struct_inside_a_function_has_methods_and_events() {
    #[derive(Remote, Default)]
    struct Echo;

    #[farcall::methods]
    impl Echo {
        #[rpc(to = server, event = Shouted)]
        pub fn shout(&self, text: String) -> String {
            text
        }
    }

    assert_eq!(Game::new(Echo).ask(|client, id| client.emit(id, Shouted { text: "ho".into() })), "ho");
}

#[test]
fn what_cfg_removes_is_not_registered() {
    #[derive(Remote, Default)]
    struct Gated {
        #[cfg(not(test))]
        absent: Missing,
        #[cfg(test)]
        present: u32,
    }

    #[farcall::methods(events = GatedEvent)]
    impl Gated {
        #[cfg(not(test))]
        #[rpc(to = all, event = Vanished)]
        fn vanish(&self, what: Missing) {}

        #[cfg(not(test))]
        #[rpc(to = server, event = Read)]
        fn read(&self) -> Missing {}

        #[cfg(test)]
        #[rpc(to = server, event = Read)]
        fn read(&self) -> u32 {
            self.present
        }
    }

    assert_eq!(Game::new(Gated { present: 4 }).ask(|client, id| client.at(id).read()), 4);
    let info = farcall::schema().types().iter().find(|info| info.name == "Gated").unwrap();
    assert_eq!((info.fields.len(), info.methods.len()), (1, 1));
}

#[test]
fn self_may_stand_in_fields_arguments_and_results() {
    #[derive(Remote, Default)]
    struct Link {
        next: Option<Id<Self>>,
    }

    #[farcall::methods]
    impl Link {
        #[rpc(to = server, event = Chained)]
        fn chain(&mut self, next: Id<Self>) -> Vec<Id<Self>> {
            self.next = Some(next);
            vec![next]
        }
    }

    let mut game = Game::new(Link::default());
    assert_eq!(game.ask(|client, id| client.at(id).chain(id)), [game.id]);
    assert_eq!(Some(game.id), game.copy().next);
}

#[test]
fn an_argument_needs_only_serde() {
    #[derive(Serialize, Deserialize)]
    struct Coin(u32);

    #[derive(Remote, Default)]
    struct Slot;

    #[farcall::methods(events = SlotEvent)]
    impl Slot {
        #[rpc(to = server, event = Inserted)]
        fn insert(&self, coin: Coin) -> Coin {
            Coin(coin.0 * 2)
        }
    }

    assert_eq!(Game::new(Slot).ask(|client, id| client.emit(id, Inserted { coin: Coin(2) })).0, 4);
}

#[test]
fn a_type_with_drop_is_dropped_when_it_despawns() {
    #[derive(Remote, Default)]
    struct Torch {
        label: String,
        #[remote(skip)]
        burnt_out: Arc<std::sync::OnceLock<String>>,
    }

    impl Drop for Torch {
        fn drop(&mut self) {
            self.burnt_out.set(self.label.clone()).unwrap();
        }
    }

    let burnt_out = Arc::default();
    let mut game = Game::new(Torch { label: "lit".into(), burnt_out: Arc::clone(&burnt_out) });
    assert_eq!(game.copy().label, "lit");
    assert_eq!(burnt_out.get(), None);
    game.server.despawn(game.id);
    game.settle();
    assert_eq!(burnt_out.get().unwrap(), "lit");
}
