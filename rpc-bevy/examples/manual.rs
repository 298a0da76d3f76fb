//! Compiles the Rust in the manual's page on Bevy, as doc tests.

#[cfg(doctest)]
#[doc = include_str!("../../docs/bevy.md")]
mod page {}

#[test]
fn the_manual_shows_the_example_and_that_has_at_most_70_lines() {
    let (_, game) = include_str!("squares.rs").split_once("\n\n").unwrap();
    assert!(include_str!("../../docs/bevy.md").contains(game));
    assert!(game.lines().count() <= 70);
}
