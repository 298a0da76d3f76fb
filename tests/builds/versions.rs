//! Two builds of one game talk, whichever of them serves.

use std::process::Command;

use crate::fixture::{dev, play, play_on};

/// What was printed after `label: `.
fn lines<'a>(printed: &'a str, label: &str) -> Vec<&'a str> {
    printed.lines().filter_map(|line| line.strip_prefix(label)?.strip_prefix(": ")).collect()
}

#[track_caller]
fn line<'a>(printed: &'a str, label: &str) -> &'a str {
    lines(printed, label).first().unwrap_or_else(|| panic!("no `{label}` in:\n{printed}"))
}

#[track_caller]
fn assert_failed(printed: &str, label: &str, words: &[&str]) {
    let line = line(printed, label);
    assert!(line.starts_with("failed"), "{line}");
    assert!(words.iter().all(|word| line.contains(word)), "{line}");
}

#[track_caller]
fn assert_only_what_does_not_fit_failed(printed: &str) {
    assert_eq!(line(printed, "first repair"), "105");
    assert_failed(printed, "load", &["Ship.load", "u32", "String"]);
    assert_failed(printed, "steer", &["Ship.steer", "x: i32, y: i32", "y: i32, x: i32"]);
    assert_failed(printed, "required argument", &["Ship.paint", "coats: u32"]);
    assert_failed(printed, "other result", &["Ship.weigh", "-> u32", "-> u64"]);
    // Every other method would have changed the hull, had it run.
    assert_eq!(line(printed, "last repair"), "110");
    assert_eq!(line(printed, "fields"), "110 Dawn");
    assert_eq!(line(printed, "broadcasts"), "[5, 5]");
    assert_eq!(line(printed, "changed field"), "0 crates");
    for side in ["the client reports", "the server reports"] {
        let named = ["Crate", "Ship.load", "Ship.paint", "Ship.ping", "Ship.steer", "Ship.weigh"];
        assert_eq!(lines(printed, side), named, "{printed}");
    }
}

#[track_caller]
fn assert_renames_and_optional_arguments_worked(printed: &str) {
    assert_eq!(line(printed, "renamed method"), "12", "it takes the id of a renamed type");
    assert_eq!(line(printed, "renamed type and field"), "[6]");
    assert_eq!(line(printed, "renamed singleton"), "3");
    assert_eq!(line(printed, "optional argument"), "ahoy");
    assert_eq!(line(printed, "optional argument heard"), "[\"ahoy\"], and the field is ahoy");
}

#[test]
fn an_old_client_plays_on_a_new_server() {
    let printed = play(&dev("new"), &dev("old"));
    assert_only_what_does_not_fit_failed(&printed);
    assert_renames_and_optional_arguments_worked(&printed);
    assert!(line(&printed, "faults").contains("Ship.alarm"), "{printed}");
}

#[test]
fn a_new_client_plays_on_an_old_server() {
    let printed = play(&dev("old"), &dev("new"));
    assert_only_what_does_not_fit_failed(&printed);
    assert_renames_and_optional_arguments_worked(&printed);
    assert_failed(&printed, "abandon", &["the server's build has no `Ship.abandon`"]);
    assert_eq!(line(&printed, "added"), "armour 0, asteroids 0, volumes [None]");
}

#[test]
fn every_method_works_between_two_processes_of_one_build() {
    let printed = play(&dev("new"), &dev("new"));
    assert!(!printed.contains("failed"), "{printed}");
    assert!(!printed.contains("reports"), "{printed}");
    assert_eq!(line(&printed, "added"), "armour 7, asteroids 1, volumes [Some(11)]");
    assert_eq!((line(&printed, "optional argument"), line(&printed, "changed field")), ("ahoy at 11", "1 crates"));
}

#[test]
fn a_server_may_demand_its_own_build() {
    for (server, other) in [("old", "new"), ("new", "old")] {
        let against = |client| play_on(Command::new(dev(server)).env("EXACT", ""), &dev(client));
        assert_failed(&against(other), "joining", &["only its own build"]);
        assert_eq!(line(&against(server), "first repair"), "105");
    }
}
