//! A program whose types contradict each other is told so at start-up.

use std::process::Command;

use crate::fixture::{dev, output};

#[track_caller]
fn assert_bind_and_connect_fail(program: &str, words: &[&str]) {
    for role in ["bind", "connect"] {
        let error = output(Command::new(dev(program)).arg(role));
        assert!(words.iter().all(|word| error.contains(word)), "{role}: {error}");
    }
}

#[test]
fn two_types_of_one_name_are_both_named() {
    let words = ["`names::sea::Ship` at", "names.rs:5", "`names::space::Ship` at", "names.rs:10", "#[remote(name"];
    assert_bind_and_connect_fail("names", &words);
}

#[test]
fn two_priorities_of_one_channel_are_both_named() {
    assert_bind_and_connect_fail("priorities", &["`Chat.say`", "`Radio.say`", "channel `talk`"]);
}

#[test]
fn an_old_name_cannot_be_used_again() {
    assert_bind_and_connect_fail("aliases", &["the alias `Ship.hull`"]);
}

#[test]
fn a_precision_needs_a_float() {
    assert_bind_and_connect_fail("precision", &["`Ship.cell` is a `[i32; 2]`", "remove its `precision`"]);
}
