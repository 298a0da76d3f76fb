//! Tests of how `list`, `call`, `watch`, `objects` and `replay` use the shapes of a game's own types.

use std::fs;

use serde_json::json;

use crate::{
    depot,
    rig::{Running, run},
};

#[test]
fn list_shows_the_structs_and_enums_that_the_listed_types_reach() {
    let (server, _) = depot::start();
    let depot = (server.run("list", &["Depot"]).exits(0))
        .prints("  crane: [f32; 2]  [latest, precision = 0.01]\n")
        .prints("\n\nstruct Order {\n  #[serde(alias = \"amount\")] count: u8,\n  tilt: i8,\n  steps: Vec<Step>,\n")
        .prints("  loads: Map<Id, Vec<u8>>,\n  note: Option<_>,\n}\n")
        .prints("enum Step {\n  Wait,\n  Go([f32; 2]),\n  Swap(u8, bool),\n  Give { from: Id, to: PeerId },\n}\n");
    assert_eq!(depot.out.matches("struct Order").count(), 1);
    assert!(!depot.out.contains("enum Kind"));
    assert!(!server.run("list", &["Ship"]).exits(0).out.contains("enum"));

    let listed = server.run("list", &["Depot", "--json"]).json();
    assert_eq!(listed[0]["fields"][0]["shape"], json!({"option": {"named": "Order"}}));
    assert!(server.run("schema dump", &[]).json()["shapes"]["Order"]["struct"].is_array());
}

#[test]
fn a_wrong_argument_is_refused_with_its_path_and_the_cause() {
    let (server, _) = depot::start();
    for (order, why) in [
        (r#"{"cuont": 1}"#, "`order`: there is no member `cuont`; did you mean `count`?"),
        (r#"{"steps": ["Wait", "Wiat"]}"#, "`order.steps[1]`: there is no variant `Wiat`; did you mean `Wait`?"),
        (r#"{"steps": [{"Og": [1, 2]}]}"#, "did you mean `Go`?"),
        (r#"{"count": 256}"#, "`order.count`: 256 is out of range for `u8`, which holds 0 to 255"),
        (r#"{"amount": -1}"#, "`order.amount`: -1 is out of range"),
        (r#"{"tilt": 128}"#, "which holds -128 to 127"),
        (r#"{"count": null}"#, "`order.count`: expected a whole number, not `null`"),
        (r#"{"host": 5}"#, "`order.host`: expected a string, not `5`"),
        (r#"{"labels": {"a": "bc"}}"#, "`order.labels[a]`: expected one character"),
        (r#"{"loads": {"Depot": [1, 300]}}"#, "`order.loads[Depot][1]`: 300 is out of range"),
        (r#"{"steps": [{"Go": [1]}]}"#, "`order.steps[0].Go`: expected an array of length 2, not 1"),
        (r#"{"steps": [{"Swap": [1, true, 3]}]}"#, "expected an array of length 2, not 3"),
        (r#"{"steps": [{"Swap": [1, 2]}]}"#, "`order.steps[0].Swap[1]`: expected true or false"),
        (r#"{"steps": [{"Wait": 1}]}"#, "the variant `Wait` has no content"),
        (r#"{"steps": ["Go"]}"#, "the variant `Go([f32; 2])` needs content"),
        (r#"{"steps": [{}]}"#, "expected an object whose only key is a variant"),
        (r#"{"steps": [{"Give": {"from": "Depot#999"}}]}"#, "`order.steps[0].Give.from`: no object `Depot#999`"),
        ("[1]", "`order`: expected a JSON object"),
    ] {
        server.run("call", &["Depot", "echo", order]).exits(2).says(why).says("Depot.echo(order: Order)");
    }
    server.console(&[], "call Depot echo {\"count\": 256}\n").exits(2).says("`order.count`: 256 is out of range");
}

#[test]
fn what_the_server_accepts_gets_through_and_a_missing_member_is_left_to_it() {
    let (server, _) = depot::start();
    let echo = |order: &str| server.run("call", &["Depot", "echo", order]);
    let order = r#"{"amount": 255, "tilt": -128, "host": "::1", "labels": {"7": "é"}, "note": "x"}"#;
    assert_eq!(
        echo(order).json(),
        json!({"count": 255, "tilt": -128, "steps": [], "host": "::1", "labels": {"7": "é"}, "loads": {}, "note": "x"})
    );
    assert_eq!(echo(r#"{"steps": [{"Wait": null}]}"#).json()["steps"], json!(["Wait"]));
    assert_eq!(echo(r#"{"0": 9}"#).json()["count"], 9);
    echo(r#"{"steps": [{"Give": {"to": "me"}}]}"#).exits(1).says("missing field `from`");
    assert_eq!(server.run("call", &["Depot", "words", "42", "42"]).json(), json!(["42", null, 42]));
    assert_eq!(server.run("call", &["Depot", "words", r#""a""#, "b", "null"]).json(), json!(["a", null, "b"]));
}

#[test]
fn ids_inside_a_value_are_labels_in_text_and_stay_bare_numbers_in_json() {
    let (server, depot) = depot::start();
    let order =
        json!({"steps": [{"Give": {"from": format!("Depot#{depot}"), "to": "server"}}], "loads": {"Depot": []}});
    (server.run("call", &["Depot", "echo", &order.to_string()]).exits(0))
        .prints(&format!(r#"{{"Give":{{"from":"Depot#{depot}","to":"server"}}}}"#))
        .prints(&format!(r#""loads":{{"Depot#{depot}":[]}}"#));
    let printed = server.run("call", &["Depot", "echo", &order.to_string(), "--json"]).json();
    assert_eq!(printed["steps"], json!([{"Give": {"from": depot, "to": 0}}]));
    assert_eq!(server.run("call", &["Depot", "echo", &printed.to_string(), "--json"]).json(), printed);

    // A small bare number is not taken for the low half of an id.
    let small = json!({"steps": [{"Give": {"from": 999, "to": 5}}]});
    assert_eq!(server.run("call", &["Depot", "echo", &small.to_string(), "--json"]).json()["steps"], small["steps"]);

    assert_eq!(server.run("call", &["Depot", "words", "a", "b", "Depot"]).json()[1], format!("Depot#{depot}"));
    assert_eq!(server.run("call", &["Depot", "words", "a", "b", "Depot", "--json"]).json()[1], depot);
}

#[test]
fn watch_objects_and_replay_label_the_ids_inside_a_value() {
    let (server, depot) = depot::start();
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("match.farcall");
    let file = file.to_str().unwrap();
    let mut watch =
        Running::start(&mut server.command("watch", &["--method", "place", "--count", "1", "--record", file]));
    watch.await_note("watching");
    server.run("call", &["Depot", "place", r#"{"steps": [{"Give": {"from": "Depot", "to": "me"}}]}"#]).exits(0);

    let labelled = format!(r#"{{"from":"Depot#{depot}","to":"peer#"#);
    watch.finish().exits(0).prints(&labelled);
    run(&["replay", file]).exits(0).prints(&labelled);
    server.run("objects", &["Depot"]).exits(0).prints(&labelled);
    server.run("objects", &["Depot", "--json"]).exits(0).prints(&format!(r#"{{"from":{depot},"#));
}

#[test]
fn cyclic_huge_and_unsafe_shapes_are_listed_and_checked() {
    let (server, _) = depot::start();
    (server.run("list", &["Maze"]).exits(0))
        .prints("struct Room {\n  \\u{1b}[2Jdoors: Vec<Room>,\n  next: Option<Room>,\n")
        .prints("wall: Option<[_; 1152921504606846976]>");
    let walk = |room: &str| server.run("call", &["Maze", "walk", room]);
    walk(r#"{"next": {"next": {"echo": null}}}"#).exits(0).prints(r#""next":{"#);
    walk(r#"{"next": {"wall": [1]}}"#).exits(2).says("`room.next.wall`: expected an array of length 115292");
    walk(r#"{"2Jdoors": []}"#).exits(2).says(r"did you mean `\u{1b}[2Jdoors`?");
    walk(&format!("{}null{}", r#"{"next":"#.repeat(2_000), "}".repeat(2_000))).exits(2).says("recursion limit");
}

fn read_varint(input: &mut &[u8]) -> usize {
    let len = input.iter().position(|byte| byte & 0x80 == 0).unwrap() + 1;
    input.split_off(..len).unwrap().iter().rev().fold(0, |sum, byte| sum << 7 | usize::from(byte & 0x7f))
}

fn write_varint(out: &mut Vec<u8>, mut number: usize) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

/// Returns a recording whose first record, the welcome, has another schema.
fn with_schema(recording: &[u8], schema: &serde_json::Value) -> Vec<u8> {
    let mut rest = &recording[b"farcall recording\0".len()..];
    // These are the file's version, and the record's kind and two times.
    for _ in 0..4 {
        read_varint(&mut rest);
    }
    let mut edited = recording[..recording.len() - rest.len()].to_vec();
    read_varint(&mut rest);
    let mut welcome = rmpv::decode::read_value(&mut rest).unwrap();
    let rmpv::Value::Map(variant) = &mut welcome else { panic!("a welcome is a variant") };
    let rmpv::Value::Map(members) = &mut variant[0].1 else { panic!("a welcome has members") };
    members.iter_mut().find(|(name, _)| name.as_str() == Some("table")).unwrap().1 = to_message_pack(schema);
    let mut body = Vec::new();
    rmpv::encode::write_value(&mut body, &welcome).unwrap();
    write_varint(&mut edited, body.len());
    [&edited, &body, rest].concat()
}

fn to_message_pack(json: &serde_json::Value) -> rmpv::Value {
    use serde_json::Value::{Array, Bool, Null, Number, Object, String};
    match json {
        Null => rmpv::Value::Nil,
        Bool(value) => (*value).into(),
        Number(number) => number.as_u64().map_or_else(|| number.as_f64().unwrap().into(), Into::into),
        String(text) => text.as_str().into(),
        Array(items) => rmpv::Value::Array(items.iter().map(to_message_pack).collect()),
        Object(all) => {
            rmpv::Value::Map(all.iter().map(|(key, it)| (key.as_str().into(), to_message_pack(it))).collect())
        }
    }
}

#[test]
fn values_print_under_shapes_that_no_game_could_have() {
    let (server, _) = depot::start();
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("match.farcall");
    let file = file.to_str().unwrap();
    server.run("watch", &["--count", "1", "--record", file]).exits(0);
    let recording = fs::read(file).unwrap();
    let replay = |definition| {
        let mut schema = serde_json::to_value(farcall::schema()).unwrap();
        let rock = schema["types"].as_array_mut().unwrap().iter_mut().find(|info| info["name"] == "Rock").unwrap();
        rock["fields"][0]["shape"] = if definition == "peer" { json!("peer") } else { json!({"named": "Mass"}) };
        schema["shapes"]["Mass"] = definition;
        fs::write(file, with_schema(&recording, &schema)).unwrap();
        run(&["replay", file, "--objects", "--type", "Rock"]).exits(0)
    };
    // This shows that the edited shape is the one in use.
    replay(json!("peer")).prints(r#"mass="peer#20""#);
    for definition in [
        json!({"named": "Mass"}),
        json!({"named": "Nothing"}),
        json!({"option": {"named": "Mass"}}),
        json!({"array": [{"named": "Mass"}, 1_u64 << 60]}),
    ] {
        replay(definition).prints("mass=20");
    }
}
