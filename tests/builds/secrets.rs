//! A game of three crates, built in release with LTO.

use std::fs;

use crate::fixture::{play, release};

const SECRET: &str = "the-owl-flies-at-midnight";

#[test]
fn a_type_from_a_second_crate_dispatches_to_its_body_and_to_a_supplied_one() {
    let printed = play(&release("server"), &release("client"));
    assert_eq!(printed.lines().collect::<Vec<_>>(), [r#"Err("wrong password")"#, "attempts: 1", "replicated: Some(1)"]);
}

#[test]
fn a_string_in_the_servers_handler_is_absent_from_the_clients_binary() {
    let holds = |program, text| String::from_utf8_lossy(&fs::read(release(program)).unwrap()).contains::<&str>(text);
    assert!(holds("server", SECRET));
    assert!(holds("client", "open sesame"), "the search finds the client's own strings");
    assert!(!holds("client", SECRET));
}
