//! Tests of what `schema diff` says about the structs and enums in two dumps.

use std::fs;

use serde_json::{Value, json};

use crate::rig::{RunResult, run};

/// A dump of version 2. Later releases must still read it, so never regenerate it.
///
/// `Cargo` travels only to clients, `Order` only to the server, and `Spot` both ways. `Secret` stays on the server.
const SAMPLE: &str = include_str!("samples/schema-v2.json");

fn sample() -> Value {
    serde_json::from_str(SAMPLE).unwrap()
}

fn diff(old: &Value, new: &Value, args: &[&str]) -> RunResult {
    let files = [old, new].map(|dump| {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, dump.to_string()).unwrap();
        file
    });
    let [old, new] = files.each_ref().map(|file| file.path().to_str().unwrap());
    run(&[&["schema", "diff", old, new], args].concat())
}

/// Edits the sample, and checks the level, the item and the broken sides of each change. Returns the text output.
#[track_caller]
fn expect(changes: &[&str], edit: impl FnOnce(&mut Value)) -> RunResult {
    let mut new = sample();
    edit(&mut new);
    let code = changes.iter().any(|change| change.starts_with("break")).into();
    let report: Value = serde_json::from_str(&diff(&sample(), &new, &["--json"]).exits(code).out).unwrap();
    let describe = |it: &Value| format!("{} {} {}", it["level"], it["item"], it["breaks"]).replace('"', "");
    assert_eq!(report["changes"].as_array().unwrap().iter().map(describe).collect::<Vec<_>>(), changes);
    diff(&sample(), &new, &[])
}

/// Returns the members of a struct, or the variants of an enum.
fn parts<'a>(dump: &'a mut Value, name: &str) -> &'a mut Vec<Value> {
    dump["shapes"][name].as_object_mut().unwrap().values_mut().next().unwrap().as_array_mut().unwrap()
}

#[test]
fn order_and_rust_names_do_not_matter() {
    expect(&[], |dump| ["Spot", "Order"].into_iter().for_each(|name| parts(dump, name).reverse()));
    let renamed = || serde_json::from_str(&SAMPLE.replace(r#""Spot""#, r#""Place""#)).unwrap();
    expect(&[], |dump| *dump = renamed());
    expect(&["break Place.x [old_clients,new_clients]"], |dump| {
        *dump = renamed();
        parts(dump, "Place")[0]["shape"] = json!("bool");
    })
    .prints("the member `Place.x` changed from `f32` to `bool`");
}

#[test]
fn a_renamed_member_breaks_whoever_cannot_read_the_other_name() {
    expect(&["break Cargo.weight [old_clients,new_clients]"], |dump| parts(dump, "Cargo")[0]["name"] = json!("weight"))
        .prints("`Cargo.mass` was renamed to `Cargo.weight`, without a serde alias");
    expect(&["break Cargo.weight [old_clients]"], |dump| {
        parts(dump, "Cargo")[0] = json!({"name": "weight", "aliases": ["mass"], "shape": "u16"});
    })
    .prints("old builds cannot read the new name");
    expect(&["break Order.Go.goal [new_clients]"], |dump| {
        let goal = json!({"name": "goal", "aliases": ["to"], "shape": {"named": "Spot"}});
        parts(dump, "Order")[1]["shape"]["struct"][0] = goal;
    })
    .prints("Breaks new clients on an old server:\n");
    expect(&["compatible Cargo.keeper []", "compatible Cargo.extra []"], |dump| {
        parts(dump, "Cargo")[2] = json!({"name": "keeper", "aliases": ["owner"], "shape": {"option": "peer"}});
        parts(dump, "Cargo").push(json!({"name": "extra", "shape": {"option": "u8"}}));
    });
    expect(&["note Cargo.owner []"], |dump| parts(dump, "Cargo")[2]["aliases"] = json!([]));
}

#[test]
fn a_member_that_one_build_lacks_needs_a_default_unless_it_is_optional() {
    let member = json!({"name": "z", "shape": "f32"});
    expect(&["break Cargo.z [new_clients]"], |dump| parts(dump, "Cargo").push(member.clone()))
        .prints("needs `#[serde(default)]` in the new build, which the schema cannot see");
    expect(&["break Spot.z [old_clients,new_clients]"], |dump| parts(dump, "Spot").push(member.clone()));
    expect(&["note Secret.z []"], |dump| parts(dump, "Secret").push(member.clone()));
    expect(&["break Cargo.mass [old_clients]"], |dump| _ = parts(dump, "Cargo").remove(0));
    expect(&["compatible Cargo.owner []"], |dump| _ = parts(dump, "Cargo").pop());
}

#[test]
fn a_variant_breaks_the_side_that_receives_it_without_knowing_it() {
    expect(&["break Order.Stop [old_clients]"], |dump| _ = parts(dump, "Order").remove(0));
    expect(&["break Order.Dig [new_clients]"], |dump| parts(dump, "Order").push(json!({"name": "Dig"})));
    expect(&["break Receipt.Late [old_clients]"], |dump| parts(dump, "Receipt").push(json!({"name": "Late"})));
    expect(&["break Order.Stop [old_clients,new_clients]"], |dump| parts(dump, "Order")[0]["shape"] = json!("u8"));
}

#[test]
fn a_changed_shape_breaks_the_side_whose_type_is_narrower() {
    for (shape, change) in [
        (json!("u32"), "break Cargo.mass [old_clients]"),
        (json!("u8"), "break Cargo.mass [new_clients]"),
        (json!("i16"), "break Cargo.mass [old_clients,new_clients]"),
        (json!({"option": "u16"}), "break Cargo.mass [old_clients]"),
        (json!("any"), "note Cargo.mass []"),
    ] {
        expect(&[change], |dump| parts(dump, "Cargo")[0]["shape"] = shape);
    }
}

#[test]
fn a_change_behind_an_alias_is_found_and_a_new_rust_type_is_reported_once() {
    let longer = json!({"array": ["f32", 3]});
    expect(&["break Ship.center [old_clients,new_clients]"], |dump| {
        dump["types"][0]["fields"][0]["shape"] = longer.clone();
    })
    .prints("the field `Ship.center` changed from `[f32; 2]` to `[f32; 3]`");
    expect(&["break Ship.center [old_clients,new_clients]"], |dump| {
        dump["types"][0]["fields"][0]["shape"] = longer.clone();
        dump["types"][0]["fields"][0]["type"] = json!("[f32; 3]");
    });
    expect(&["compatible Ship.center []"], |dump| dump["types"][0]["fields"][0]["precision"] = json!(0.5))
        .prints("changed `precision`: 0.01 -> 0.5");
}

#[test]
fn shapes_are_not_compared_with_a_dump_of_version_1() {
    let mut first = sample();
    first["farcall_schema"] = json!(1);
    first.as_object_mut().unwrap().remove("shapes");
    first["types"][0]["fields"][0] = json!({"name": "center", "type": "Center", "holders": "everyone", "latest": true});
    for (old, new) in [(&first, &sample()), (&sample(), &first)] {
        let out = diff(old, new, &[]).exits(0).out;
        assert_eq!(out, "Notes:\n  one dump is of version 1, so structs and enums were not compared\n");
    }
}

/// Returns the sample with `count` more structs. Each holds the next one twice, and the last holds the first.
fn with_cycle(count: usize) -> Value {
    let mut dump = sample();
    parts(&mut dump, "Cargo")[0]["shape"] = json!({"named": "S0"});
    for index in 0..count {
        let next = json!({"named": format!("S{}", (index + 1) % count)});
        dump["shapes"][format!("S{index}")] =
            json!({"struct": [{"name": "a", "shape": next}, {"name": "b", "shape": next}]});
    }
    dump
}

#[test]
fn cyclic_and_huge_shapes_end() {
    let old = with_cycle(20_000);
    let mut new = old.clone();
    parts(&mut new, "S19999").push(json!({"name": "\u{1b}", "shape": {"array": ["u8", 1_u64 << 60]}}));
    diff(&old, &new, &[]).exits(1).prints(r"`S19999.\u{1b}` was added").says("1 breaking change");
    diff(&with_cycle(1_000), &with_cycle(1_001), &[]).exits(4).says("cannot compare the dumps");

    for definition in [json!({"named": "Spot"}), json!({"named": "Nothing"}), json!({"option": {"named": "Spot"}})] {
        let mut odd = sample();
        odd["shapes"]["Spot"] = definition;
        assert_eq!(diff(&odd, &odd, &[]).exits(0).out, "no changes\n");
        diff(&sample(), &odd, &[]).exits(0).prints("the schema cannot see all of it");
    }
}

#[test]
fn a_value_that_neither_dump_describes_is_named_but_is_no_change() {
    let mut dump = sample();
    parts(&mut dump, "Spot")[0]["shape"] = json!("any");
    let result = diff(&dump, &dump, &[]).exits(0).prints("no changes");
    assert!(result.err.contains("cannot see all of `Spot.x`"), "{}", result.err);
}
