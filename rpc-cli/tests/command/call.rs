//! Tests of `call`.

use serde_json::{Value, json};

use crate::{game::UNSAFE_TEXT, rig::TestServer};

fn reply(server: &TestServer, args: &[&str]) -> String {
    server.run("call", args).exits(0).out.trim_end().into()
}

fn rocks(server: &TestServer, key: &str) -> [String; 2] {
    let rocks = server.run("objects", &["Rock", "--json"]).json();
    [0, 1].map(|index| rocks[index][key].as_str().unwrap().into())
}

#[test]
fn arguments_go_by_position_or_by_name_and_optional_ones_may_be_left_out() {
    let server = TestServer::start();
    assert_eq!(reply(&server, &["Museum", "echo", "hi there", "-5"]), r#"["hi there",-5,null]"#);
    assert_eq!(reply(&server, &["Museum", "echo", "42", "0", "-0.1", "--json"]), r#"["42",0,-0.1]"#);
    assert_eq!(reply(&server, &["Museum", "echo", "extra=3", "7", "text=a=b"]), r#"["a=b",7,3.0]"#);
    assert_eq!(reply(&server, &["Museum", "Museum.echo", r#""a\tb""#, "1", "null"]), r#"["a\tb",1,null]"#);
    assert_eq!(reply(&server, &["Museum", "kind", "Miner"]), r#""Miner""#);
    assert_eq!(reply(&server, &["Museum", "kind", r#"{"Turret": {"range": 0.3}}"#]), r#"{"Turret":{"range":0.3}}"#);
    assert_eq!(reply(&server, &["Museum", "wave", "0.1"]), "done");
}

#[test]
fn values_that_json_lacks_go_there_and_back() {
    let server = TestServer::start();
    let big = u128::MAX.to_string();
    let low = i128::MIN.to_string();
    let back = reply(&server, &["Museum", "odd", r#"{"7": [1, 255]}"#, &big, &low, "float=-inf"]);
    assert_eq!(back, format!(r#"[{{"7":[1,255]}},{big},{low},"-inf"]"#));
    assert_eq!(server.run("call", &["Museum", "large"]).json(), json!(vec![7; 1_000_000]));
}

#[test]
fn a_type_means_the_callers_own_object_among_others() {
    let server = TestServer::start();
    server.run("call", &["Ship", "dig", "5"]).exits(0).prints(r#"{"Ok":"Rock#"#);
    let ships = server.run("objects", &["Ship", "--json"]).json();
    let not_mine = ships[0]["label"].as_str().unwrap();
    server.run("call", &[not_mine, "dig", "5"]).exits(1).says("`Ship.dig` failed: only the object's owner");
}

#[test]
fn ids_work_as_printed_in_text_and_in_json() {
    let server = TestServer::start();
    let [light, heavy] = rocks(&server, "label");
    let [whole, _] = rocks(&server, "id");
    assert_eq!(reply(&server, &["Museum", "weigh", &format!(r#"["{light}", "{whole}", {whole}]"#), &heavy]), "50");
    let dug = server.run("call", &["Ship", "dig", "7", "--json"]).json();
    assert_eq!(reply(&server, &["Museum", "weigh", &json!([dug["Ok"]]).to_string()]), "7");
    assert_eq!(reply(&server, &[dug["Ok"].as_str().unwrap(), "smash"]), "done");
    assert_eq!(reply(&server, &[heavy.trim_start_matches("Rock"), "smash"]), "done");
    assert_eq!(reply(&server, &["Health", "smash"]), "done");
    assert_eq!(server.run("objects", &["Rock", "--json"]).json(), json!([]));
    assert_eq!(reply(&server, &["Museum", "name_of", "me", "--name", "Ada"]), r#""Ada""#);
}

#[test]
fn an_err_is_printed_and_has_an_exit_code_of_its_own() {
    let result = TestServer::start().run("call", &["Ship", "dig", "51", "--json"]).exits(5);
    assert_eq!(serde_json::from_str::<Value>(&result.out).unwrap(), json!({"Err": UNSAFE_TEXT}));
    assert_eq!(serde_json::from_str::<Value>(&result.err).unwrap()["code"], 5);
}

#[test]
fn a_wrong_target_gets_a_suggestion() {
    let server = TestServer::start();
    let [rock, _] = rocks(&server, "label");
    server.run("call", &["Shpi", "dig"]).exits(2).says("did you mean `Ship`?");
    server.run("call", &["Rock", "smash"]).exits(2).says("any of 2 objects").says(&rock);
    server.run("call", &["Rock#999", "smash"]).exits(2).says("no object `Rock#999`");
    server.run("call", &[&rock.replace("Rock", "Ship"), "dig"]).exits(2).says("has no `Ship` part");
}

#[test]
fn a_wrong_method_or_argument_shows_the_signature() {
    let server = TestServer::start();
    for (args, why) in [
        (&["ecko"][..], "did you mean `echo`?"),
        (&["echo", "a"], "`number` is missing"),
        (&["echo", "a", "nubmer=1"], "did you mean `number`?"),
        (&["echo", "a", "1.5"], "`number`: expected a whole number"),
        (&["echo", "a", "[1"], "`number`: it is not JSON"),
        (&["echo", "a", "1", "2", "3"], "too many"),
        (&["echo", "text=a", "text=b"], "given twice"),
    ] {
        let result = server.run("call", &[&["Museum"], args].concat()).exits(2).says(why);
        result.says("Museum.echo(text: String, number: i32, extra: Option<f32>) -> (String, i32, Option<f32>)");
    }
    server.run("call", &["Museum", "kind", "Minor"]).exits(2).says("`Miner`").says("Museum.kind(kind: Kind)");
    server.run("call", &["Ship", "jump", r#"["NaN", 0]"#]).exits(1).says("allow_non_finite");
    server.run("call", &["Beacon", "flash", "1", "a"]).exits(1).says("may not be called from that side");
}
