//! Tests of `schema dump` and `schema diff`.

use std::fs;

use serde_json::{Value, json};

use crate::rig::{RunResult, Running, TestServer, command, run};

/// A dump that the first release wrote. Later releases must still read it, so never regenerate it.
const SAMPLE: &str = include_str!("samples/schema-v1.json");
const SAMPLE_PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/command/samples/schema-v1.json");

fn diff(new: impl AsRef<[u8]>, args: &[&str]) -> RunResult {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, new).unwrap();
    run(&[&["schema", "diff", SAMPLE_PATH, file.path().to_str().unwrap()], args].concat())
}

fn named<'a>(list: &'a mut Value, name: &str) -> &'a mut Value {
    list.as_array_mut().unwrap().iter_mut().find(|item| item["name"] == name).unwrap()
}

fn with_ship(edit: impl FnOnce(&mut Value)) -> String {
    let mut schema: Value = serde_json::from_str(SAMPLE).unwrap();
    edit(named(&mut schema["types"], "Ship"));
    schema.to_string()
}

/// Edits the sample's `Ship`, and checks the exit code and the changes that `diff` reports. Each change is given as its
/// level, its item and the sides that it breaks.
#[track_caller]
fn expect(code: i32, changes: &[&str], edit: impl FnOnce(&mut Value)) {
    let report: Value = serde_json::from_str(&diff(with_ship(edit), &["--json"]).exits(code).out).unwrap();
    let describe = |it: &Value| format!("{} {} {}", it["level"], it["item"], it["breaks"]).replace('"', "");
    assert_eq!(report["changes"].as_array().unwrap().iter().map(describe).collect::<Vec<_>>(), changes);
    assert_eq!(report["compatible"], code == 0);
}

fn push(list: &mut Value, item: Value) {
    list.as_array_mut().unwrap().push(item);
}

#[test]
fn a_dump_is_what_the_game_would_write() {
    let dump = TestServer::start().run("schema dump", &[]).prints("{\n  \"farcall_schema\": 2,\n").json();
    assert_eq!(dump, serde_json::to_value(farcall::schema()).unwrap());
}

#[test]
fn additions_reordering_and_aliased_renames_are_compatible() {
    expect(0, &[], |ship| ship["doc"] = json!("Other words."));
    expect(0, &["compatible Ship []"], |ship| ship["fields"].as_array_mut().unwrap().reverse());
    expect(0, &["compatible Ship.fuel []"], |ship| {
        push(&mut ship["fields"], json!({"name": "fuel", "type": "u8", "holders": "everyone", "latest": false}));
    });
    expect(0, &["compatible Ship.dig []"], |ship| {
        push(&mut named(&mut ship["methods"], "dig")["args"], json!({"name": "depth", "type": "Option<u8>"}));
    });
    let renamed = SAMPLE.replace("Id<Rock>", "Id<Stone>").replace(r#""Rock","#, r#""Stone", "aliases": ["Rock"],"#);
    diff(renamed, &[]).exits(0).prints("Compatible:\n  the type `Rock` was renamed to `Stone`");
}

#[test]
fn removals_and_tighter_rights_break_old_clients() {
    expect(1, &["break Ship.ore [old_clients]"], |ship| _ = ship["fields"].as_array_mut().unwrap().pop());
    expect(1, &["break Ship [old_clients]", "compatible Boat []"], |ship| ship["name"] = json!("Boat"));
    expect(1, &["break Ship.dig [old_clients]", "compatible Ship.mine []"], |ship| {
        named(&mut ship["methods"], "dig")["name"] = json!("mine");
    });
    expect(1, &["break Ship.dig [old_clients]"], |ship| named(&mut ship["methods"], "dig")["from"] = json!("server"));
}

#[test]
fn all_that_a_connection_objects_to_breaks_both_sides() {
    expect(1, &["break Ship.center [old_clients,new_clients]", "break Ship.ore [old_clients,new_clients]"], |ship| {
        ship["fields"][0]["latest"] = json!(true);
        ship["fields"][1]["type"] = json!("u64");
    });
    expect(1, &["break Ship [old_clients,new_clients]"], |ship| ship["singleton"] = json!(true));
    let longer = with_ship(|ship| push(&mut ship["methods"][0]["args"], json!({"name": "\u{1b}", "type": "u8"})));
    diff(longer, &[]).exits(1).prints("and new clients on an old server:\n  `Ship.dig` is").says("1 breaking change");
}

#[test]
fn other_rule_changes_are_notes() {
    for (rule, value) in [("from", json!("anyone")), ("rate", json!(5)), ("guarded", json!(true))] {
        expect(0, &["note Ship.dig []"], |ship| named(&mut ship["methods"], "dig")[rule] = value);
    }
}

#[test]
fn a_dump_reads_the_same_however_it_was_saved() {
    let windows = format!("\u{feff}{}", SAMPLE.replace('\n', "\r\n"));
    let utf16: Vec<_> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [windows.into_bytes(), utf16, with_ship(|_| {}).into_bytes()] {
        assert_eq!(diff(saved, &[]).exits(0).out, "no changes\n");
    }
}

#[test]
fn an_unreadable_dump_is_not_a_break() {
    diff(r#"{"types": []}"#, &[]).exits(4).says("no \"farcall_schema\" version");
    diff(r#"{"farcall_schema": 3}"#, &[]).exits(4).says("version 3").says("a later release");
    diff(r#"{"farcall_schema": 0}"#, &[]).exits(4).says("from 1 to 2");
    diff(r#"{"farcall_schema": 1}"#, &[]).exits(4).says("missing field `types`");
    diff(&SAMPLE[..100], &[]).exits(4).says("not JSON");
    run(&["schema", "diff", "missing.json", SAMPLE_PATH]).exits(4).says("missing.json");
}

#[test]
fn a_closed_pipe_does_not_hide_a_break() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let (reader, writer) = std::io::pipe().unwrap();
    fs::write(&file, r#"{"farcall_schema": 1, "types": []}"#).unwrap();
    drop(reader);
    let mut diff = command(&["schema", "diff", SAMPLE_PATH, file.path().to_str().unwrap()]);
    Running(diff.stdout(writer.try_clone().unwrap()).stderr(writer).spawn().unwrap()).finish().exits(1);
}
