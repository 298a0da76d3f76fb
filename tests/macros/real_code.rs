//! What large programs do: several blocks, conditional compilation, `macro_rules`, and foreign types.

use farcall::prelude::*;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Game;

mod galley {
    use farcall::prelude::*;

    #[derive(Remote, Default)]
    pub struct Galley {
        pub oars: u32,
    }

    #[farcall::methods]
    impl Galley {
        #[rpc(to = server)]
        pub fn row(&mut self) -> u32 {
            self.oars += 1;
            self.oars
        }
    }

    #[farcall::methods(extends = self)]
    impl Galley {
        #[rpc(to = server)]
        pub fn oars(&self) -> u32 {
            self.oars
        }
    }

    pub mod weapons {
        use super::Galley;

        #[farcall::methods(extends = super, events = WeaponEvent)]
        impl Galley {
            #[rpc(to = all, from = owner, event = Rammed)]
            pub fn ram(&mut self, oars: u32) {
                self.oars -= oars;
            }
        }
    }
}

#[farcall::methods(extends = galley)]
impl galley::Galley {
    #[rpc(to = server)]
    fn moor(&mut self) -> bool;
}

#[test]
fn a_type_has_blocks_in_several_modules() {
    let mut game = Game::new(galley::Galley { oars: 9 });
    let events = game.client.inbox::<galley::weapons::WeaponEvent>();
    game.server.handle::<Moor>(|_, _, Moor| true);
    assert_eq!(game.ask(|client, id| client.at(id).row()), 10);
    game.client.at(game.id).ram(3);
    assert_eq!(game.ask(|client, id| client.at(id).oars()), 7);
    assert!(game.ask(|client, id| client.at(id).moor()));
    assert_eq!(events.drain().count(), 1);
    assert_eq!(farcall::schema().find_type("Galley").unwrap().methods.len(), 4);
}

#[derive(Remote, Default)]
struct Switchboard {
    #[cfg(not(test))]
    absent: NoSuchType,
    #[cfg_attr(test, remote(server_only))]
    secret: u32,
}

#[farcall::methods]
impl Switchboard {
    #[rpc(to = server, event = Summed)]
    fn sum(
        &self,
        #[cfg(not(test))] gone: NoSuchType,
        #[cfg(test)] kept: u32,
        #[cfg(any())] never: u8,
        last: u32,
    ) -> u32 {
        kept + last
    }

    #[cfg_attr(test, rpc(to = server), doc = "It is remote.")]
    #[cfg_attr(not(test), rpc(to = peer))]
    fn remote(&self, #[cfg(test)] cx: &mut ServerCx<Self>) -> usize {
        cx.peers().len()
    }

    #[cfg_attr(not(test), rpc(to = server))]
    fn local(&self) -> u32 {
        #[cfg(test)]
        return self.secret;
    }

    #[cfg_attr(test, cfg_attr(all(test, not(any())), rpc(to = server)))]
    fn bodiless(&self, #[cfg_attr(test, cfg(not(test)))] gone: NoSuchType, kept: u8) -> u8;
}

#[test]
fn conditions_apply_to_arguments_and_to_the_attribute() {
    let mut game = Game::new(Switchboard { secret: 4 });
    game.server.handle::<Bodiless>(|_, _, Bodiless { kept }| kept);
    assert_eq!(game.ask(|client, id| client.at(id).sum(1, 2)), 3);
    assert_eq!(game.ask(|client, id| client.at(id).remote()), 1);
    assert_eq!(game.ask(|client, id| client.at(id).bodiless(8)), 8);
    assert_eq!(game.copy().local(), 0);
    let methods = &farcall::schema().find_type("Switchboard").unwrap().methods;
    let signatures: Vec<_> = methods.iter().map(ToString::to_string).collect();
    assert_eq!(signatures, ["bodiless(kept: u8) -> u8", "remote() -> usize", "sum(kept: u32, last: u32) -> u32"]);
    assert_eq!(methods[1].doc, "It is remote.");
}

macro_rules! unit {
    (
        $(#[$meta:meta])* $vis:vis $name:ident as $kind:ty, $text:literal, $field:ident: $place:ty [$($key:meta),*];
        to $to:path, from $from:expr, $class:meta, rate $rate:expr, guard $guard:path, event $event:ident;
        fn $method:ident($this:tt, $cx:ident: $context:ty, $arg:pat_param => $arg_type:ty) -> $result:ty $body:block
        $item:item
        $life:lifetime $statement:stmt
    ) => {
        #[derive(Remote, Default)]
        $(#[$meta])*
        #[doc = $text]
        #[remote(name = $text, importance = $rate)]
        $vis struct $name {
            #[remote($($key),*)]
            $field: $place,
        }

        #[farcall::methods]
        impl $kind {
            #[rpc(to = $to, from = $from, $class, rate = $rate, allow_if = $guard, event = $event)]
            $vis fn $method(&mut $this, $cx: $context, $arg: $arg_type) -> $result {
                $statement
                $body
            }

            #[rpc(to = $to)]
            fn label(&self, text: std::borrow::Cow<$life, str>) -> usize {
                text.len()
            }

            $item
        }
    };
}

unit! {
    #[derive(Debug)] pub(crate) Pikeman as Pikeman, "army.Pikeman", at: [f32; 1 + 1] [latest, position, precision = 0.5];
    to server, from anyone, channel = "orders", rate 50, guard Self::is_ready, event Marched;
    fn march(self, cx: &mut ServerCx<Self>, mut steps => Option<u8>) -> Reply<f32> {
        self.at[0] += f32::from(steps.take().unwrap_or(0));
        Reply::ready(self.at[0] + cx.peers().len() as f32)
    }
    #[cfg(test)]
    #[rpc(to = server)]
    fn halt(&self, #[cfg(not(test))] gone: NoSuchType) -> bool { true }
    'static let () = ()
}

impl Pikeman {
    fn is_ready(&self, _: &ServerCx<Self>) -> bool {
        true
    }
}

#[test]
fn macro_rules_may_write_any_piece() {
    let mut game = Game::new(Pikeman::default());
    assert_eq!(game.ask(|client, id| client.emit(id, Marched { steps: Some(2) })), 3.0);
    assert_eq!(game.ask(|client, id| client.at(id).label("four".into())), 4);
    assert!(game.ask(|client, id| client.at(id).halt()));
    let info = farcall::schema().find_type("army.Pikeman").unwrap();
    assert_eq!(info.doc, "army.Pikeman");
    assert_eq!(info.fields[0].precision, Some(0.5));
    assert_eq!(info.methods[2].to_string(), "march(steps: Option<u8>) -> f32");
}

trait Charm: Send + Sync {
    fn power(&self) -> u32;
}

impl Charm for u32 {
    fn power(&self) -> u32 {
        *self
    }
}

impl Serialize for dyn Charm {
    fn serialize<S: Serializer>(&self, format: S) -> Result<S::Ok, S::Error> {
        self.power().serialize(format)
    }
}

impl<'de> Deserialize<'de> for Box<dyn Charm> {
    fn deserialize<D: Deserializer<'de>>(format: D) -> Result<Self, D::Error> {
        Ok(Box::new(u32::deserialize(format)?))
    }
}

/// It stands for a type of another crate, which has no serde.
#[derive(Default, Debug, PartialEq)]
struct Colour(u8, u8);

mod colour {
    use super::*;

    #[derive(Serialize, Deserialize)]
    struct Stored {
        red: u8,
        blue: u8,
    }

    pub(super) fn serialize<S: Serializer>(&Colour(red, blue): &Colour, format: S) -> Result<S::Ok, S::Error> {
        Stored { red, blue }.serialize(format)
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(format: D) -> Result<Colour, D::Error> {
        Stored::deserialize(format).map(|Stored { red, blue }| Colour(red, blue))
    }
}

#[derive(Remote, Serialize)]
struct Amulet {
    #[remote(with = colour)]
    #[serde(skip)]
    #[remote(everyone)]
    colour: Colour,
    #[remote(with = serde_bytes)]
    #[serde(with = "serde_bytes")]
    key: [u8; 64],
    #[serde(skip)]
    #[remote(server_only)]
    token: u32,
}

impl Default for Amulet {
    fn default() -> Self {
        Self { colour: Colour::default(), key: [0; 64], token: 0 }
    }
}

#[farcall::methods(events = AmuletEvent)]
impl Amulet {
    #[rpc(to = all, event = Charmed)]
    fn charm(&self, charm: Box<dyn Charm>, more: Vec<Box<dyn Charm>>) {}
}

#[test]
fn an_event_takes_a_trait_object() {
    let mut game = Game::new(Amulet::default());
    let heard = game.client.inbox::<Charmed>();
    game.server.at(game.id).charm(Box::new(4), vec![Box::new(5)]);
    game.settle();
    let Charmed { charm, more } = heard.drain().next().unwrap().event;
    assert_eq!([charm.power(), more[0].power()], [4, 5]);
}

#[test]
fn a_module_encodes_a_field_whose_type_has_no_serde() {
    let mut game = Game::new(Amulet { colour: Colour(1, 2), key: [7; 64], token: 3 });
    assert_eq!(game.copy().colour, Colour(1, 2));
    game.server.get_mut(game.id).unwrap().colour.1 = 9;
    game.client.get_mut(game.id).unwrap().key[0] = 0;
    let Amulet { colour, key, token } = game.copy();
    assert_eq!((colour, key, *token), (&Colour(1, 9), &[7; 64], 0));
}

macro_rules! doubler {
    ($sum:expr) => {
        #[derive(Remote, Default)]
        struct Doubler;

        #[farcall::methods]
        impl Doubler {
            #[rpc(to = server)]
            fn twice(&self) -> u32 {
                $sum * 2
            }
        }
    };
}

doubler!(1 + 2);

#[test]
fn an_expression_fragment_in_a_body_stays_one_operand() {
    assert_eq!(Doubler.twice(), 6);
}
