//! Types and methods of every visibility. The module is public, so that `missing_docs` applies.

use farcall::prelude::*;

use crate::Game;

/// A type that other crates could name.
#[derive(Remote, Default)]
#[remote(singleton)]
pub struct Public;

#[farcall::methods(events = PublicEvent)]
impl Public {
    /// Its event and its proxy must be documented too.
    #[rpc(to = server, event = Doubled)]
    pub fn double(&self, number: u32) -> u32 {
        number * 2
    }
}

#[test]
fn a_public_type_compiles_where_docs_are_required() {
    assert_eq!(Game::new(Public).ask(|client, id| client.emit(id, Doubled { number: 2 })), 4);
}

#[derive(Remote, Default)]
struct Private;

#[farcall::methods(events = PrivateEvent)]
impl Private {
    #[rpc(to = server, event = Mirrored)]
    pub fn mirror(&self, other: Id<Self>) -> Id<Self> {
        other
    }
}

#[test]
fn a_private_type_may_have_a_public_method_with_an_event() {
    let mut game = Game::new(Private);
    assert_eq!(game.ask(|client, id| client.emit(id, Mirrored { other: id })), game.id);
}

mod types {
    #[derive(farcall::Remote, Default)]
    pub(crate) struct Imported;

    #[derive(farcall::Remote, Default)]
    pub(super) struct ByPath;
}

mod imported {
    use super::types::Imported;

    #[farcall::methods]
    impl Imported {
        #[rpc(to = server, event = Asked)]
        pub fn ask(&self) -> u32 {
            1
        }
    }
}

mod by_path {
    #[farcall::methods]
    impl super::types::ByPath {
        #[rpc(to = server, event = Asked)]
        pub(super) fn ask(&self) -> u32 {
            2
        }
    }
}

#[test]
fn the_block_may_stand_in_another_module() {
    assert_eq!(Game::new(types::Imported).ask(|client, id| client.emit(id, imported::Asked)), 1);
    assert_eq!(Game::new(types::ByPath).ask(|client, id| client.emit(id, by_path::Asked)), 2);
}

#[derive(Remote, Default)]
struct LongName;

type Alias = LongName;

#[farcall::methods]
impl Alias {
    #[rpc(to = server, event = Aliased)]
    fn ask(&self) -> u32 {
        3
    }
}

#[test]
fn the_block_may_name_an_alias() {
    assert_eq!(Game::new(LongName).ask(|client, id| client.emit(id, Aliased)), 3);
}
