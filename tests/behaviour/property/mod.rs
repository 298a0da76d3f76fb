//! Random play through a bad network, checked against the seven promises of docs/architecture.md.
//!
//! `FARCALL_SEEDS=1000` tries more seeds, and `FARCALL_FIRST_SEED=500` starts at that one.

mod play;
mod secrets;
mod structure;
mod trouble;
mod types;
mod verdict;
mod waiting;

use play::Play;

fn seeds() -> std::ops::Range<u64> {
    let number = |name, default| std::env::var(name).map_or(default, |number| number.parse().unwrap());
    let first = number("FARCALL_FIRST_SEED", 0);
    first..first + number("FARCALL_SEEDS", 24)
}

/// Checks promises 1, 2, 3, 5, 6 and 7, visibility and secrets.
#[test]
fn whatever_happens_the_promises_hold() {
    for seed in seeds() {
        play_and_check(seed, Play::step_with_structure);
    }
}

#[test]
fn a_flood_that_nearly_fills_the_backlog_of_a_player_who_is_cut_off_hurts_nobody() {
    play_and_check(75, Play::step);
}

fn play_and_check(seed: u64, step: fn(&mut Play, bool)) {
    eprintln!("seed {seed}");
    let mut play = Play::new(seed, [0.0, 0.1, 0.2, 0.3][seed as usize % 4], true);
    for _ in 0..1_000 {
        step(&mut play, true);
    }
    play.come_to_rest();
    play.check_worlds();
    play.check_calls();
    play.check_streams_and_cancellations();
    play.check_that_the_tables_empty();
}

/// Checks promise 4.
#[test]
fn a_local_client_has_the_history_of_a_remote_one() {
    for seed in seeds().take(6) {
        let [local, remote] = [true, false].map(|is_local| {
            let mut play = Play::alone(seed, is_local);
            for _ in 0..500 {
                play.step_with_structure(false);
            }
            play.come_to_rest();
            play.check_worlds();
            play.history()
        });
        assert!(local.len() > 20);
        assert_eq!(local, remote, "seed {seed}");
    }
}
