//! The generated code depends on no name in scope, and collides with none of the user's.

use farcall::prelude::*;

use crate::Game;

#[no_implicit_prelude]
mod bare {
    use ::farcall as renamed;

    #[derive(renamed::Remote, ::core::default::Default)]
    #[remote(crate = renamed, singleton)]
    pub(super) struct Beacon {
        #[remote(position, latest)]
        pub(super) at: [f32; 2],
    }

    #[renamed::methods(crate = renamed, events = BeaconEvent)]
    impl Beacon {
        #[rpc(to = all, from = anyone, event = Placed, allow_if = Self::is_free, rate = 5)]
        pub(super) fn place(&mut self, at: [f32; 2]) {
            self.at = at;
        }

        #[rpc(to = peer, channel = "pings")]
        pub(super) fn ping(&self) -> u32;

        fn is_free(&self, _: &renamed::ServerCx<Self>) -> bool {
            true
        }
    }
}

#[test]
fn the_macros_need_no_prelude_and_take_a_renamed_crate() {
    let mut game = Game::new(bare::Beacon::default());
    game.client.at(bare::Beacon::ID).place([1.0, 2.0]);
    assert_eq!(game.copy().at, [1.0, 2.0]);
}

#[derive(Remote, Default)]
struct Awkward {
    r#type: u32,
    index: u32,
}

#[farcall::methods]
impl Awkward {
    #[rpc(to = server, event = Summed)]
    #[allow(clippy::too_many_arguments)]
    fn sum(&self, out: u32, cx: u32, rules: u32, _unused: u32, bytes: u32, answer: u32, arg0: u32) -> [u32; 6] {
        [out, cx, rules, bytes, answer, arg0]
    }

    #[rpc(to = all, from = owner, event = Matched)]
    fn r#match(&mut self, r#type: u32, _in: u32, mut index: u32) {
        index += 1;
        (self.r#type, self.index) = (r#type, index);
    }

    #[rpc(to = server)]
    fn id(&self) -> u32 {
        1
    }

    #[rpc(to = server)]
    fn at(&self) -> u32 {
        2
    }

    #[rpc(to = server)]
    fn call(&self) -> u32 {
        3
    }

    #[rpc(to = server)]
    fn position(&self) -> u32 {
        4
    }
}

#[test]
fn arguments_may_be_named_like_the_generated_variables() {
    let mut game = Game::new(Awkward::default());
    assert_eq!(game.ask(|client, id| client.at(id).sum(1, 2, 3, 0, 4, 5, 6)), [1, 2, 3, 4, 5, 6]);
    let event = Summed { out: 1, cx: 2, rules: 3, unused: 0, bytes: 4, answer: 5, arg0: 6 };
    assert_eq!(game.ask(|client, id| client.emit(id, event)), [1, 2, 3, 4, 5, 6]);
}

#[test]
fn methods_may_be_named_like_the_frameworks() {
    let mut game = Game::new(Awkward::default());
    assert_eq!(game.ask(|client, id| client.at(id).id()), 1);
    assert_eq!(game.ask(|client, id| client.at(id).at()), 2);
    assert_eq!(game.ask(|client, id| client.at(id).call()), 3);
    assert_eq!(game.ask(|client, id| client.at(id).position()), 4);
}

#[test]
fn raw_identifiers_lose_their_prefix_in_the_schema() {
    let mut game = Game::new(Awkward::default());
    game.client.emit(game.id, Matched { r#type: 7, r#in: 0, index: 1 });
    assert_eq!((game.copy().r#type, game.copy().index), (7, 2));
    let info = farcall::schema().types().iter().find(|info| info.name == "Awkward").unwrap();
    assert_eq!(info.fields[0].name, "type");
    let method = info.methods.iter().find(|method| method.name == "match").unwrap();
    assert_eq!(method.args.iter().map(|arg| &arg.name).collect::<Vec<_>>(), ["type", "in", "index"]);
}

macro_rules! counters {
    ($($vis:vis $name:ident { $field:ident: $ty:ty } $method:ident => $event:ident;)*) => {$(
        #[derive(Remote, Default)]
        $vis struct $name {
            $field: $ty,
        }

        #[farcall::methods]
        impl $name {
            #[rpc(to = server, event = $event)]
            $vis fn $method(&mut self, _cx: &mut ServerCx<Self>, by: $ty) -> $ty {
                self.$field += by;
                self.$field
            }
        }
    )*};
}

counters! {
    Score { points: u32 } gain => Gained;
    pub(crate) Debt { coins: i64 } borrow => Borrowed;
}

#[test]
fn a_type_may_come_from_macro_rules() {
    assert_eq!(Game::new(Score { points: 1 }).ask(|client, id| client.at(id).gain(2)), 3);
    assert_eq!(Game::new(Debt { coins: 1 }).ask(|client, id| client.emit(id, Borrowed { by: -2 })), -1);
}
