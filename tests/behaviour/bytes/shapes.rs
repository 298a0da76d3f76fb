//! The schema sees inside the game's types, and their names stop travelling.

use std::{collections::BTreeMap, net::IpAddr, num::NonZeroU8, ops::Range, time::Duration};

use farcall::{AnyId, ClientOptions, Limit, Reason, ServerOptions, prelude::*};
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::json;

use super::{cost, local_rig};
use crate::{
    raw::{self, Raw, with_length},
    rig::*,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
enum Formula {
    Sum(Box<Formula>, Box<Formula>),
    Scaled {
        by: f32,
        of: Box<Formula>,
    },
    #[serde(alias = "Constant")]
    Number(i16),
    #[default]
    Nothing,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Recipe {
    #[serde(alias = "cook", alias = "maker")]
    head_chef: Option<PeerId>,
    oven: Option<Id<Kitchen>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    steps: Vec<Formula>,
    #[serde(skip)]
    notes: u8,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Flat {
    #[serde(flatten)]
    range: Range<u8>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Loose {
    List(Vec<u8>),
    Recipe(Recipe),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", content = "with")]
enum Adjacent {
    Plain,
    Dish(Recipe),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Nest(Vec<Nest>);

/// Its second item is a struct or a list, as its first item says. Tracing sees only the struct.
#[derive(Clone, Debug, PartialEq)]
enum TwoFaced {
    Range(Range<u8>),
    List(Vec<u16>),
}

impl Serialize for TwoFaced {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Range(range) => (false, range).serialize(serializer),
            Self::List(list) => (true, list).serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for TwoFaced {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;
        impl<'de> de::Visitor<'de> for Visitor {
            type Value = TwoFaced;
            fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.write_str("a pair")
            }
            fn visit_seq<A: de::SeqAccess<'de>>(self, mut items: A) -> Result<TwoFaced, A::Error> {
                let value = match items.next_element()? {
                    Some(true) => items.next_element()?.map(TwoFaced::List),
                    _ => items.next_element()?.map(TwoFaced::Range),
                };
                value.ok_or_else(|| de::Error::custom("too short"))
            }
        }
        deserializer.deserialize_tuple(2, Visitor)
    }
}

#[derive(Remote, Clone, Debug, Default, PartialEq)]
struct Kitchen {
    recipe: Recipe,
    by_formula: BTreeMap<NonZeroU8, (Formula, [Duration; 2])>,
    outcomes: Vec<(Result<u8, String>, Result<AnyId, ()>)>,
    maybe: Option<Option<Formula>>,
    address: Option<(IpAddr, Recipe)>,
    flat: Flat,
    loose: Vec<Loose>,
    adjacent: Vec<Adjacent>,
    nest: Nest,
    two_faced: Vec<TwoFaced>,
}

#[farcall::methods]
impl Kitchen {
    #[rpc(to = server, from = anyone)]
    fn taste(&self, formulas: Vec<Formula>, odd: Vec<TwoFaced>) -> (Vec<Formula>, Vec<TwoFaced>) {
        (formulas, odd)
    }

    #[rpc(to = peer)]
    fn suggest(&self, recipe: Recipe) -> Recipe {
        recipe
    }

    #[rpc(to = all, from = anyone, event = Cooked)]
    fn cook(&mut self, recipe: Recipe) {
        self.recipe = recipe;
    }
}

fn formula() -> Formula {
    Formula::Sum(Formula::Number(-3).into(), Formula::Scaled { by: 0.5, of: Formula::Nothing.into() }.into())
}

fn recipe() -> Recipe {
    Recipe { head_chef: Some(PeerId::SERVER), steps: vec![formula()], ..Recipe::default() }
}

fn two_faced() -> Vec<TwoFaced> {
    vec![TwoFaced::Range(1..2), TwoFaced::List(vec![300, 400])]
}

#[test]
fn the_schema_describes_structs_and_enums_all_the_way_down() {
    let schema = serde_json::to_value(farcall::schema()).unwrap();
    let kitchen = serde_json::to_value(farcall::schema().find_type("Kitchen").unwrap()).unwrap();
    let shape = |name: &str| {
        kitchen["fields"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap()["shape"].clone()
    };
    let formula = json!({ "named": "Formula" });
    assert_eq!(
        schema["shapes"]["Recipe"]["struct"],
        json!([
            { "name": "headChef", "aliases": ["cook", "maker"], "shape": { "option": "peer" } },
            { "name": "oven", "shape": { "option": "id" } },
            { "name": "steps", "shape": { "list": formula } },
        ])
    );
    assert_eq!(
        schema["shapes"]["Formula"]["enum"],
        json!([
            { "name": "Sum", "shape": { "tuple": [formula, formula] } },
            { "name": "Scaled", "shape": { "struct": [{ "name": "by", "shape": "f32" }, { "name": "of", "shape": formula }] } },
            { "name": "Constant", "shape": "i16" },
            { "name": "Number", "shape": "i16" },
            { "name": "Nothing" },
        ])
    );
    assert_eq!(
        shape("by_formula"),
        json!({ "map": ["u8", { "tuple": [formula, { "array": [{ "named": "Duration" }, 2] }] }] })
    );
    assert_eq!(
        shape("outcomes"),
        json!({ "list": { "tuple": [{ "named": "Result<u8, String>" }, { "named": "Result<AnyId, ()>" }] } })
    );
    assert_eq!(shape("flat"), json!(null));
    assert_eq!(shape("loose"), json!({ "list": "any" }));
}

#[test]
fn every_kind_of_type_arrives_whole_in_both_versions_whether_or_not_it_can_be_traced() {
    let mut rig = Rig::new(1);
    rig.join(ClientOptions::new().wire_version_1());
    let id = rig.show(Kitchen::default());
    *rig.server.get_mut(id).unwrap() = Kitchen {
        recipe: Recipe { oven: Some(id), ..Recipe::default() },
        by_formula: [(NonZeroU8::MAX, (formula(), [ms(1), ms(2_000)]))].into(),
        outcomes: vec![(Ok(1), Err(())), (Err("no".into()), Ok(id.any()))],
        maybe: Some(None),
        address: Some(([127, 0, 0, 1].into(), recipe())),
        flat: Flat { range: 1..9 },
        loose: vec![Loose::List(vec![1, 2]), Loose::Recipe(recipe())],
        adjacent: vec![Adjacent::Plain, Adjacent::Dish(recipe())],
        nest: (0..20).fold(Nest::default(), |nest, _| Nest(vec![nest])),
        two_faced: two_faced(),
    };
    rig.run(100);
    for index in 0..2 {
        assert_eq!(rig.clients[index].get(id), rig.server.get(id));
        for odd in [vec![], two_faced()] {
            let reply = rig.clients[index].at(id).taste(vec![formula(), Formula::Nothing], odd.clone());
            assert_eq!(rig.finish(reply), Ok((vec![formula(), Formula::Nothing], odd)));
        }
        let peer = rig.peer(index);
        let reply = rig.server.to(peer).at(id).suggest(recipe());
        assert_eq!(rig.finish(reply), Ok(recipe()));

        let heard = rig.clients[1 - index].inbox::<Cooked>();
        let sent = Recipe { steps: vec![formula(); index + 1], ..recipe() };
        rig.clients[index].at(id).cook(sent.clone());
        rig.run(100);
        assert_eq!(heard.drain().next().unwrap().event.recipe, sent);
        assert_eq!(rig.clients[1 - index].get(id).unwrap().recipe, sent);
    }
}

#[test]
fn no_name_travels_in_a_field_an_argument_or_a_reply() {
    let mut rig = local_rig();
    let id = rig.show(Kitchen::default());
    // The recipe takes 19 bytes, and 60 with its names.
    assert_eq!(cost(&mut rig, |rig| rig.server.get_mut(id).unwrap().recipe = recipe()), 4 + 19);

    let traffic = |rig: &Rig| [rig.clients[0].stats().bytes_sent, rig.clients[0].stats().bytes_received];
    let before = traffic(&rig);
    let reply = rig.clients[0].at(id).taste(vec![Formula::Nothing; 1_000], vec![]);
    rig.finish(reply).unwrap();
    for (after, before) in traffic(&rig).into_iter().zip(before) {
        assert!((1_000..1_050).contains(&(after - before)), "{}", after - before);
    }
}

#[test]
fn a_client_of_version_1_gets_a_table_of_version_1() {
    let mut rig = Rig::new(0);
    let mut raw = Raw::join(&mut rig);
    assert!(raw.has_received("Kitchen"));
    assert!(["struct", "precision", "headChef", "patches"].iter().all(|word| !raw.has_received(word)));
}

#[test]
fn a_build_that_differs_only_inside_its_structs_is_sent_the_table() {
    let (mut listener, _client) = Raw::welcome(&farcall::sim::Net::new(1), ClientOptions::new());
    listener.poll();
    let body = listener.received.iter().position(|&byte| byte < 0x80).unwrap() + 1;
    let mut hello: serde_json::Value = rmp_serde::from_slice(&listener.received[body..]).unwrap();
    for is_same in [true, false] {
        let mut rig = Rig::new(0);
        let mut raw = Raw::dial(&mut rig);
        raw.send(&with_length(&rmp_serde::to_vec_named(&hello).unwrap()));
        rig.run(100);
        assert!(raw.has_received("welcome"));
        assert_eq!(raw.has_received("headChef"), !is_same);
        hello["shapes"] = 1.into();
    }
}

#[test]
fn compact_arguments_that_do_not_fit_or_expand_beyond_the_limit_are_refused() {
    let mut rig = Rig::with(ServerOptions::new().limits(limits(|limits| limits.message_bytes = 1_000)), 0);
    let id = rig.show(Kitchen::default());
    let inbox = rig.server.inbox();
    let mut raw = Raw::dial(&mut rig);
    raw.send(&with_length(&rmp_serde::to_vec_named(&json!({ "shapes": 0 })).unwrap()));
    rig.run(100);
    let many = [&[0x92, 0xdc, 1, 0][..], &[4; 256], &[0x90]].concat();
    let deep = [&[0x92, 0x91][..], &[0x81, 0, 0x92, 4].repeat(100), &[4, 0x90]].concat();
    for args in
        [&[0x92, 0x91, 4, 0x90][..], &[0x92, 0x91, 5, 0x90], &[0x92, 0x91, 0x81, 1, 0x91, 0, 0x90], &deep, &many]
    {
        raw.send(&raw::batch(&raw::call("Kitchen.taste", id, args)));
    }
    rig.run(100);
    let misfit = Reason::BadValue("the value does not fit its shape".into());
    let reasons: Vec<_> = faults(&inbox).into_iter().map(|(_, reason)| reason).collect();
    assert_eq!(reasons, [misfit.clone(), misfit.clone(), misfit, Reason::OverLimit(Limit::MessageBytes)]);
}
