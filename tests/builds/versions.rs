//! Two builds of one game talk, whichever of them serves.

use crate::fixture::{dev, play};

/// What the client printed after `label: `.
#[track_caller]
fn line<'a>(printed: &'a str, label: &str) -> &'a str {
    let found = printed.lines().find_map(|line| line.strip_prefix(label)?.strip_prefix(": "));
    found.unwrap_or_else(|| panic!("no `{label}` in:\n{printed}"))
}

#[track_caller]
fn assert_failed(printed: &str, label: &str, words: &[&str]) {
    let line = line(printed, label);
    assert!(line.starts_with("failed") && words.iter().all(|word| line.contains(word)), "{line}");
}

#[track_caller]
fn assert_only_the_changed_methods_failed(printed: &str) {
    assert_eq!(line(printed, "first repair"), "105");
    assert_failed(printed, "load", &["Ship.load", "u32", "String"]);
    assert_failed(printed, "steer", &["Ship.steer", "x: i32, y: i32", "y: i32, x: i32"]);
    // Every other method would have changed the hull, had it run.
    assert_eq!(line(printed, "last repair"), "110");
    assert_eq!(line(printed, "fields"), "110 Dawn");
    assert_eq!(line(printed, "broadcasts"), "[5, 5]");
}

#[test]
fn an_old_client_plays_on_a_new_server() {
    let printed = play(&dev("new"), &dev("old"));
    assert_only_the_changed_methods_failed(&printed);
    assert!(line(&printed, "faults").contains("Ship.alarm"), "{printed}");
}

#[test]
fn a_new_client_plays_on_an_old_server() {
    let printed = play(&dev("old"), &dev("new"));
    assert_only_the_changed_methods_failed(&printed);
    assert_failed(&printed, "abandon", &["the server's build has no `Ship.abandon`"]);
    assert_eq!(line(&printed, "added"), "armour 0, asteroids 0");
}

#[test]
fn every_method_works_between_two_processes_of_one_build() {
    let printed = play(&dev("new"), &dev("new"));
    assert!(!printed.contains("failed"), "{printed}");
    assert_eq!(line(&printed, "added"), "armour 7, asteroids 1");
}
