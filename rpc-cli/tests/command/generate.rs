//! Tests of `generate typescript`. The TypeScript client's own tests compile the files that these keep current.

use std::{env, fs};

use serde_json::{Value, json};

use crate::rig::{RunResult, TestServer, run};

const VERSION_1: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/command/samples/schema-v1.json");

fn generate(dump: impl AsRef<[u8]>) -> RunResult {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, dump).unwrap();
    run(&["generate", "typescript", file.path().to_str().unwrap()])
}

#[track_caller]
fn assert_current(name: &str, code: &str) {
    let path = format!("{}/../clients/typescript/test/generated/{name}.ts", env!("CARGO_MANIFEST_DIR"));
    if env::var_os("UPDATE_GENERATED").is_some() {
        fs::write(&path, code).unwrap();
    }
    let kept = fs::read_to_string(&path).unwrap().replace("\r\n", "\n");
    assert!(kept == code, "{name}.ts is out of date; run this test with UPDATE_GENERATED=1");
}

fn method(name: &str, args: &[Value], more: &Value) -> Value {
    let mut method = json!({
        "name": name, "args": args, "returns": null, "event": null, "to": "all", "from": "anyone",
        "delivery": "reliable", "channel": null, "rate": null, "guarded": false, "allow_non_finite": false,
    });
    method.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    method
}

/// Returns what serves as a field, as an argument and as a member of a struct.
fn item(name: &str, type_name: &str, shape: &Value) -> Value {
    json!({ "name": name, "type": type_name, "shape": shape, "holders": "everyone", "latest": false })
}

#[test]
fn a_server_and_its_dump_give_the_same_types() {
    let server = TestServer::start();
    let live = server.run("generate typescript", &[]).exits(0).out;
    assert_eq!(generate(server.run("schema dump", &[]).exits(0).out).exits(0).out, live);
    assert_eq!(server.run("generate typescript", &["--json"]).json()["source"], live.replace(" \n", "\n"));
    assert_current("game", &live);
}

#[test]
fn a_dump_of_version_1_gives_what_its_type_names_tell() {
    let result = run(&["generate", "typescript", VERSION_1]).exits(0);
    assert_current("version-1", &result.prints("farcall.Id<\"Rock\">").prints(": unknown").out);
}

#[test]
fn a_file_that_is_no_dump_is_refused() {
    assert_eq!(generate("{}").exits(4).says("not a schema dump").out, "");
    run(&["generate", "typescript", "no-such-dump.json"]).exits(4).says("cannot read no-such-dump.json");
}

#[test]
fn names_and_comments_stay_text() {
    let doc = "*/ export const escaped = 1; /*\n// @ts-nocheck\u{2028}\u{1b}[2J\r/ **/\n@ts-expect-error *";
    let names = [
        "",
        "1st",
        "a.b",
        "a_b",
        "a_b",
        "\"; escaped: \"",
        "back\\",
        "line\nbreak\u{2029}",
        "größe",
        "class",
        "this",
        "new",
        "then",
        "__proto__",
        "constructor",
        "Game",
        "Promise",
        "farcall",
        "string",
    ];
    let named = |name: &&str| item(name, "Unknown", &json!({ "named": name }));
    let items: Vec<Value> = names.iter().map(named).collect();
    let methods = names.map(|name| method(name, &[], &json!({ "event": "Same" })));
    let mut types: Vec<Value> =
        names.iter().map(|name| json!({ "name": name, "singleton": false, "fields": [], "methods": [] })).collect();
    let id = item("id", "Id<back\\>", &json!("id"));
    types.push(json!({ "name": "Methods", "singleton": true, "fields": [id], "methods": methods }));
    let all = method("all", &items, &json!({}));
    let answered = json!({ "to": "peer", "from": "server", "returns": "u32", "returns_shape": "u32" });
    let ask = method("ask", &[item("question", "String", &json!("string"))], &answered);
    types.push(json!({ "name": "Items", "doc": doc, "singleton": true, "fields": items, "methods": [all, ask] }));
    let definition = |name: &&str| {
        let variants = json!([{ "name": name }, { "name": name, "shape": { "named": name } }]);
        ((*name).to_owned(), json!({ "enum": variants }))
    };
    let shapes: Value = names.iter().map(definition).collect::<serde_json::Map<_, _>>().into();

    let code = generate(json!({ "farcall_schema": 2, "types": types, "shapes": shapes }).to_string()).exits(0).out;
    assert!(code.is_ascii(), "{code}");
    assert_eq!(code.matches("*/").count(), code.matches("/**").count());
    assert_eq!(code.matches('@').count(), code.matches("\\@").count());
    assert_current("odd-names", &code);
}

#[test]
fn shapes_that_nest_or_refer_to_themselves_give_little_code() {
    let arrays = (0..40).fold(json!("f32"), |shape, _| json!({ "array": [shape, 16] }));
    let fields = [
        item("arrays", &"[".repeat(100_000), &arrays),
        item("long", "[f32; 4000000000]", &json!({ "array": ["f32", 4_000_000_000_u32] })),
        item("cycle", "Cycle", &json!({ "named": "Cycle" })),
        item("result", "Result<Result<é, é>, é>", &json!({ "named": "Result" })),
    ];
    let result = json!({ "named": "Result" });
    let shapes = json!({
        "Cycle": { "named": "Cycle" },
        "Result": { "enum": [{ "name": "Ok", "shape": result }, { "name": "Err", "shape": result }] },
    });
    for version in [1, 2] {
        let types = json!([{ "name": "Deep", "singleton": false, "fields": fields, "methods": [] }]);
        let dump = json!({ "farcall_schema": version, "types": types, "shapes": shapes });
        let code = generate(dump.to_string()).exits(0).prints("cycle: unknown;").prints("long: readonly number[];").out;
        assert!(code.len() < 2_000, "{code}");
    }
}

#[test]
fn results_that_are_written_in_place_do_not_multiply() {
    let result = json!({ "named": "R" });
    let size = |fields: Vec<Value>, content: Value| {
        let types = json!([{ "name": "Deep", "singleton": false, "fields": fields, "methods": [] }]);
        let shapes = json!({ "R": { "enum": [{ "name": "Ok", "shape": content }] } });
        generate(json!({ "farcall_schema": 2, "types": types, "shapes": shapes }).to_string()).exits(0).out.len()
    };
    let name = (0..5).fold("u8".to_owned(), |inner, _| format!("Result<[{inner}; 16], u8>"));
    assert!(size(vec![item("nested", &name, &result)], json!({ "array": [result, 16] })) < 2_000);
    let many = (0..1_000).map(|number| item(&format!("f{number}"), "Result<u8, u8>", &result)).collect();
    assert!(size(many, json!({ "tuple": vec!["f32"; 5_000] })) < 2 << 20);
}
