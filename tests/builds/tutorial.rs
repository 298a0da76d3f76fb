//! The tutorial's program, as the page has it.

use std::{
    io::{BufRead, BufReader, Lines, Write},
    process::{Child, ChildStdout, Command, Stdio},
};

use crate::fixture::dev;

struct Terminal(Child, Lines<BufReader<ChildStdout>>);

impl Terminal {
    fn open(args: &[&str]) -> Self {
        let mut child =
            Command::new(dev("tutorial")).args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        Self(child, lines)
    }

    fn line(&mut self) -> String {
        self.1.next().unwrap().unwrap()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

#[test]
fn two_players_see_each_others_rolls() {
    let mut host = Terminal::open(&[]);
    let invite = host.line();
    let mut players = ["Ada", "Bob"].map(|name| Terminal::open(&[&invite, name]));
    for player in &mut players {
        assert_eq!(player.line(), "press Enter to roll");
    }
    for (turn, name) in ["Ada", "Bob"].into_iter().enumerate() {
        writeln!(players[turn].0.stdin.as_mut().unwrap()).unwrap();
        let [one, other] = players.each_mut().map(Terminal::line);
        assert!(one == other, "{one} / {other}");
        assert!(one.starts_with(&format!("{name} rolled ")), "{one} / {other}");
        assert!(!one.ends_with(" 0"), "{one} / {other}");
    }
}
