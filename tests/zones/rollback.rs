//! An older build keeps the members that a newer build saved inside structs. The newer build's members begin with `x`.

use std::collections::{BTreeMap, HashMap, HashSet};

use farcall::prelude::*;
use farcall_cluster::InZone;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{game::Hero, rig::*, saves::*};

on_both!(unknown_members_stay_with_an_object_wherever_it_goes);

/// Declares a durable type with the one field `value`.
macro_rules! holder {
    ($name:ident: $value:ty) => {
        #[derive(Remote, Default)]
        #[remote(durable)]
        struct $name {
            value: $value,
        }
    };
}

/// Loads a save, changes the object, and returns the field `value` as it was committed.
fn after<T: Remote + Default>(value: &Value, change: impl FnOnce(&mut T)) -> Value {
    edit(&mut world_with::<T>(&json!({ "value": value })), change)["value"].take()
}

#[derive(Serialize, Deserialize, Default, Clone)]
struct Skill {
    level: u32,
}

#[derive(Serialize, Deserialize, Default, Clone, PartialEq, Eq, Hash)]
struct Item {
    name: String,
    count: u32,
}

fn item(name: &str, count: u32) -> Item {
    Item { name: name.into(), count }
}

/// An item as the newer build saved it.
fn marked(name: &str, count: u32, mark: u32) -> Value {
    json!({"name": name, "count": count, "x": mark})
}

fn marks(list: &Value) -> Vec<Option<u64>> {
    list.as_array().unwrap().iter().map(|element| element["x"].as_u64()).collect()
}

holder!(Bag: Vec<Item>);

fn unknown_members_stay_with_an_object_wherever_it_goes(mut rig: Rig) {
    rig.start("north").spawn(Bag::default());
    rig.zones.clear();
    overwrite::<Bag>(&rig, &json!({"value": [marked("axe", 1, 7)]}));
    let bag = rig.start("north").ids::<Bag>().next().unwrap();
    rig.start("south");
    rig.meet();
    let give_to = |rig: &mut Rig, zone, client: usize| {
        let peer = rig.clients[client].peer_id().unwrap();
        assert!(rig.zone(zone).set_owner(bag, peer));
        rig.zone(zone).get_mut(bag).unwrap().value.insert(0, item(zone, 1));
        peer
    };

    let (ada, _) = rig.join("ada", "north");
    let peer = give_to(&mut rig, "north", ada);
    let moved = rig.zone("north").hand_off(peer, "south");
    rig.outcome(moved).unwrap().unwrap();
    rig.until_in(ada, "south");
    let (bob, _) = rig.join("bob", "south");
    give_to(&mut rig, "south", bob);
    rig.clients.clear();
    rig.until(|rig| (rig.zone("south").ids::<Hero>().len() == 0).then_some(()));
    rig.join("bob", "south");
    rig.zone("south").get_mut(bag).unwrap().value[2].count = 2;
    for hero in rig.zone("south").ids::<Hero>() {
        rig.zone("south").despawn(hero);
    }
    rig.zones.clear();

    rig.sql().run("DELETE FROM farcall_objects WHERE holder = 'account:ada'");
    assert_eq!(stored(&rig)["value"], json!([item("south", 1), item("north", 1), marked("axe", 2, 7)]));
}

#[derive(Serialize, Deserialize, Default)]
struct Wrapped(Skill);

#[derive(Serialize, Deserialize)]
enum Spell {
    Fire { level: u32 },
    Ice { level: u32 },
    Learned(Skill),
    Pair(u32, Skill),
}

#[derive(Serialize, Deserialize, Default)]
struct Everything {
    optional: Option<Box<Skill>>,
    wrapped: Wrapped,
    tuple: (u32, Skill),
    by_name: HashMap<String, Skill>,
    spells: Vec<Spell>,
    rows: Vec<Vec<Skill>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    title: Option<String>,
}

holder!(Nested: Everything);

fn everything(level: u32) -> Value {
    let skill = |mark: u32| json!({"level": level, "x": mark});
    json!({
        "optional": skill(1),
        "wrapped": skill(2),
        "tuple": [level, skill(3)],
        "by_name": {"a": skill(4), "b": skill(5)},
        "spells": [{"Fire": skill(6)}, {"Learned": skill(7)}, {"Pair": [1, skill(8)]}],
        "rows": [[skill(9)], []],
        "title": "Sir",
        "x": {"deep": [1, {"er": null}]},
    })
}

#[test]
fn members_are_kept_at_any_depth_while_the_known_ones_change() {
    let saved = after(&everything(1), |Nested { value }| {
        value.optional.as_mut().unwrap().level = 2;
        value.wrapped.0.level = 2;
        value.tuple = (2, Skill { level: 2 });
        value.rows[0][0].level = 2;
        for skill in value.by_name.values_mut() {
            skill.level = 2;
        }
        for spell in &mut value.spells {
            let (Spell::Fire { level }
            | Spell::Ice { level }
            | Spell::Learned(Skill { level })
            | Spell::Pair(_, Skill { level })) = spell;
            *level = 2;
        }
    });
    assert_eq!(saved, everything(2));
}

#[test]
fn what_the_game_removed_stays_gone() {
    let mut rig = world_with::<Nested>(&json!({"value": everything(1)}));
    let saved = edit(&mut rig, |Nested { value }| {
        value.optional = None;
        value.title = None;
        value.by_name.remove("a");
        value.spells = vec![Spell::Ice { level: 1 }];
    });
    let mut expected = everything(1);
    expected["optional"] = json!(null);
    expected.as_object_mut().unwrap().remove("title");
    expected["by_name"].as_object_mut().unwrap().remove("a");
    expected["spells"] = json!([{"Ice": {"level": 1}}]);
    assert_eq!(saved["value"], expected);

    let saved = edit(&mut rig, |Nested { value }| {
        value.optional = Some(Box::new(Skill { level: 1 }));
        value.by_name.insert("a".into(), Skill { level: 1 });
    });
    expected["optional"] = json!({"level": 1});
    expected["by_name"]["a"] = json!({"level": 1});
    assert_eq!(saved["value"], expected);
}

#[test]
fn members_follow_their_elements_through_a_list() {
    let list = json!([marked("axe", 1, 1), marked("bow", 1, 2), marked("cap", 1, 3), marked("dart", 1, 4)]);
    let mut rig = world_with::<Bag>(&json!({"value": list}));
    let mut change = |change: fn(&mut Vec<Item>)| marks(&edit(&mut rig, |Bag { value }| change(value))["value"]);

    assert_eq!(change(|bag| bag.reverse()), [Some(4), Some(3), Some(2), Some(1)]);
    assert_eq!(change(|bag| bag.insert(1, item("egg", 1))), [Some(4), None, Some(3), Some(2), Some(1)]);
    assert_eq!(change(|bag| _ = bag.swap_remove(0)), [Some(1), None, Some(3), Some(2)]);
    assert_eq!(change(|bag| bag[3] = item("fan", 1)), [Some(1), None, Some(3), None]);
    let shuffle_and_change = |bag: &mut Vec<Item>| {
        bag.rotate_left(1);
        for item in bag {
            item.count += 1;
        }
    };
    assert_eq!(change(shuffle_and_change), [None, Some(3), None, Some(1)]);
}

#[test]
fn equal_elements_keep_their_members_unless_it_is_unknown_which_one_went() {
    let change = |list: &Value, change: fn(&mut Vec<Item>)| marks(&after(list, |Bag { value }| change(value)));
    let twins = json!([marked("axe", 2, 1), marked("axe", 2, 2)]);
    let apart = json!([marked("axe", 2, 1), marked("bow", 1, 2), marked("axe", 2, 3)]);

    assert_eq!(change(&twins, |bag| bag[0].count = 1), [Some(1), Some(2)]);
    assert_eq!(change(&twins, |bag| bag.push(item("axe", 2))), [Some(1), Some(2), None]);
    assert_eq!(change(&twins, |bag| _ = bag.remove(0)), [None]);
    assert_eq!(change(&json!([twins[0], twins[0]]), |bag| _ = bag.remove(0)), [Some(1)]);
    assert_eq!(change(&apart, |bag| _ = bag.remove(0)), [Some(2), Some(3)]);
}

#[derive(Serialize, Deserialize, Default)]
struct Pet {
    name: String,
    id: u32,
}

holder!(Stable: (Option<Pet>, [Option<Item>; 3]));
holder!(Saddle: Pet);

#[test]
fn an_id_decides_whether_a_struct_is_the_same() {
    let rex = json!({"name": "Rex", "id": 1, "x": 1});
    assert_eq!(after(&rex, |Saddle { value }| value.name = "Max".into())["x"], 1);
    assert_eq!(after(&rex, |Saddle { value }| value.id = 2), json!({"name": "Rex", "id": 2}));

    let saved = after(&json!([rex, [marked("axe", 1, 2), null, marked("axe", 1, 3)]]), |Stable { value }| {
        value.0.as_mut().unwrap().name = "Max".into();
        value.1.swap(0, 1);
    });
    assert_eq!(saved[0]["x"], 1);
    assert_eq!(marks(&saved[1]), [None, Some(2), Some(3)]);
}

holder!(Pile: HashSet<Item>);

#[test]
fn members_follow_their_elements_into_a_set() {
    let list: Value = (0..40).map(|number| marked("axe", number, number)).collect();
    let saved = after(&list, |Pile { value }| value.retain(|item| item.count % 2 == 0));
    assert_eq!(marks(&saved).len(), 20);
    for element in saved.as_array().unwrap() {
        assert_eq!(element["x"], element["count"]);
    }
}

#[derive(Serialize, Deserialize, Default)]
struct Renamed {
    #[serde(alias = "hp")]
    health: u32,
    #[serde(alias = "talent")]
    skill: Skill,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    notes: Vec<u32>,
}

#[derive(Serialize, Deserialize, Default)]
struct Flattened {
    level: u32,
    #[serde(flatten)]
    inner: Renamed,
}

holder!(Aliases: BTreeMap<String, Flattened>);

#[test]
fn a_member_that_this_build_reads_under_another_name_or_leaves_out_is_not_kept() {
    let stored = json!({"level": 1, "hp": 5, "talent": {"level": 1, "x": 1}, "notes": [], "x": 2});
    let saved = after(&json!({"a": stored, "b": stored}), |Aliases { value }| {
        value.get_mut("a").unwrap().inner.health = 6;
    });
    let expected = |health: u32| json!({"level": 1, "health": health, "skill": {"level": 1, "x": 1}, "x": 2});
    assert_eq!(saved, json!({"a": expected(6), "b": expected(5)}));
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "form")]
enum Internal {
    Fire {
        #[serde(alias = "x")]
        heat: u32,
    },
    Ice {
        heat: u32,
    },
    Wind {
        heat: u32,
    },
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "t", content = "c")]
enum Adjacent {
    Ice(Skill),
    Wind(Skill),
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Untagged {
    Long {
        level: u32,
        #[serde(alias = "x")]
        reach: u32,
        heavy: bool,
    },
    Short {
        level: u32,
    },
}

#[derive(Serialize, Deserialize, Default)]
struct Tagged {
    internal: BTreeMap<String, Internal>,
    adjacent: Option<Adjacent>,
    untagged: Option<Untagged>,
}

holder!(Enums: Tagged);

#[test]
fn a_tagged_enum_keeps_its_members_until_its_variant_changes() {
    let stored = json!({
        "internal": {"a": {"form": "Fire", "x": 1}, "b": {"form": "Ice", "heat": 1, "x": 2}},
        "adjacent": {"t": "Ice", "c": {"level": 1, "x": 3}},
        "untagged": {"level": 1, "x": 4},
    });
    let mut rig = world_with::<Enums>(&json!({"value": stored}));

    let saved = edit(&mut rig, |Enums { value }| {
        value.internal.insert("b".into(), Internal::Ice { heat: 2 });
        value.adjacent = Some(Adjacent::Ice(Skill { level: 2 }));
        value.untagged = Some(Untagged::Short { level: 2 });
    });
    let expected = json!({
        "internal": {"a": {"form": "Fire", "heat": 1}, "b": {"form": "Ice", "heat": 2, "x": 2}},
        "adjacent": {"t": "Ice", "c": {"level": 2, "x": 3}},
        "untagged": {"level": 2, "x": 4},
    });
    assert_eq!(saved["value"], expected);

    let saved = edit(&mut rig, |Enums { value }| {
        value.internal.insert("b".into(), Internal::Wind { heat: 2 });
        value.adjacent = Some(Adjacent::Wind(Skill { level: 2 }));
        value.untagged = Some(Untagged::Long { level: 2, reach: 9, heavy: true });
    });
    let expected = json!({
        "internal": {"a": {"form": "Fire", "heat": 1}, "b": {"form": "Wind", "heat": 2}},
        "adjacent": {"t": "Wind", "c": {"level": 2}},
        "untagged": {"level": 2, "reach": 9, "heavy": true},
    });
    assert_eq!(saved["value"], expected);
}

#[derive(Serialize, Deserialize, Default)]
struct Counted {
    #[serde(deserialize_with = "count_reading")]
    level: u32,
}

thread_local!(static READINGS: std::cell::Cell<u32> = const { std::cell::Cell::new(0) });

fn count_reading<'de, D: serde::Deserializer<'de>>(from: D) -> Result<u32, D::Error> {
    READINGS.set(READINGS.get() + 1);
    u32::deserialize(from)
}

holder!(Counts: Vec<Counted>);

#[test]
fn a_long_list_is_decoded_a_fixed_number_of_times() {
    let readings = |list: Value| {
        READINGS.set(0);
        let saved = after(&list, |Counts { value }| value.reverse());
        assert!(saved.as_array().unwrap().iter().eq(list.as_array().unwrap().iter().rev()));
        READINGS.get()
    };
    let plain = readings((0..2_000).map(|level| json!({"level": level})).collect());
    let with_unknown = readings((0..2_000).map(|level| json!({"level": level, "x": level})).collect());
    // A zone may read a save twice: to check it, and to load it.
    assert!(plain <= 2 * 2_000, "{plain}");
    assert!(with_unknown <= 5 * plain, "{with_unknown}");
}

#[derive(Serialize, Deserialize, Default)]
struct Chest {
    level: u32,
    id: u32,
    inside: Vec<Chest>,
}

holder!(Vault: Vec<Chest>);

/// The chests with an id below this come from the newer build.
const FIRST_NEW_ID: u32 = 1_000;

fn change_at_random(chests: &mut Vec<Chest>, random: &mut fastrand::Rng, last_id: &mut u32) {
    let position = random.usize(..=chests.len());
    match random.u8(..4) {
        0 => random.shuffle(chests),
        1 if position < chests.len() => _ = chests.remove(position),
        2 => {
            *last_id += 1;
            chests.insert(position, Chest { id: *last_id, ..Chest::default() });
        }
        _ => {}
    }
    for chest in chests {
        chest.level = random.u32(..3);
        change_at_random(&mut chest.inside, random, last_id);
    }
}

fn check_marks(chests: &Value) {
    for chest in chests.as_array().unwrap() {
        let id = chest["id"].as_u64().unwrap();
        assert_eq!(chest["x"].as_u64(), (id < FIRST_NEW_ID.into()).then_some(id), "{chest}");
        check_marks(&chest["inside"]);
    }
}

#[test]
fn elements_with_an_id_keep_exactly_their_own_members_under_random_changes() {
    let chest = |id: u32, inside: Value| json!({"level": 0, "id": id, "inside": inside, "x": id});
    let row = |outer: u32| (1..10).map(|inner| chest(outer * 10 + inner, json!([]))).collect();
    let chests: Value = (1..10).map(|outer| chest(outer * 10, row(outer))).collect();
    let mut rig = world_with::<Vault>(&json!({"value": chests}));
    let mut random = fastrand::Rng::with_seed(1);
    let mut last_id = FIRST_NEW_ID;
    for _ in 0..10 {
        let saved = edit(&mut rig, |Vault { value }| {
            change_at_random(value, &mut random, &mut last_id);
            change_at_random(value, &mut random, &mut last_id);
        });
        check_marks(&saved["value"]);
    }
}
