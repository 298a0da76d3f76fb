//! Runs a server and two bots as processes, and judges them by what they print.

use std::{
    collections::BTreeSet,
    env,
    io::{BufRead, BufReader, Write},
    process::{Child, Command, Stdio},
    sync::mpsc::{self, Receiver, Sender},
    thread,
    time::{Duration, Instant},
};

use farcall::Playback;

use crate::{Outcome, leash, rules, snapshot};

/// This time-out leaves time to clean up, so that the demo ends within 20 s.
const TIMEOUT: Duration = Duration::from_secs(18);
const SERVER: &str = "server";
const EARLY: &str = "early bot";
const LATE: &str = "late bot";

pub(crate) fn run() -> Outcome {
    let started = Instant::now();
    let mut cast = Cast::new();
    let folder = tempfile::tempdir()?;
    let recording = |bot: &str| folder.path().join(bot).display().to_string();
    cast.start(SERVER, &["serve", "127.0.0.1:0"])?;
    let invite = cast.expect(SERVER, "invite", 1)?;
    cast.start(EARLY, &["bot", &invite, &recording(EARLY)])?;
    cast.expect(EARLY, "granted", 1)?;
    cast.start(LATE, &["bot", &invite, &recording(LATE)])?;
    cast.expect(LATE, "late", 1)?;
    for bot in [EARLY, LATE] {
        for (topic, times) in [("refused", 1), ("granted", 1), ("moved", 2), ("retargeted", 1)] {
            cast.expect(bot, topic, times)?;
        }
    }

    cast.tug(SERVER)?;
    for (who, worlds) in [(SERVER, 2), (EARLY, 1), (LATE, 1)] {
        cast.expect(who, "listed", worlds)?;
    }
    let due: BTreeSet<_> = cast.said(SERVER, "part").collect();
    let held: BTreeSet<_> = cast.said(EARLY, "part").chain(cast.said(LATE, "part")).collect();
    for part in due.difference(&held) {
        eprintln!("only the server says: {part}");
    }
    for part in held.difference(&due) {
        eprintln!("only the bot says:    {part}");
    }
    if due != held || due.is_empty() {
        return Err("the worlds differ".into());
    }
    println!("the three worlds are equal: {} parts each, after {:.1?}", due.len() / 2, started.elapsed());

    for bot in [EARLY, LATE] {
        if replay(&recording(bot))? != cast.said(bot, "part").map(String::from).collect() {
            return Err(format!("the {bot}'s recording ends in another world").into());
        }
    }
    println!("both bots' recordings replay to the same worlds");
    Ok(())
}

/// Returns the world as it is at the end of a recording.
fn replay(path: &str) -> Outcome<BTreeSet<String>> {
    let playback = Playback::open(path)?;
    let mut client = playback.client()?;
    while !playback.is_finished() {
        playback.advance(rules::TICK);
        client.poll();
    }
    client.poll();
    let player = client.peer_id().ok_or("the recording has no player")?;
    Ok(snapshot::held(&client).iter().map(|line| snapshot::held_by(player, line)).collect())
}

/// A line that a child printed, or `None` when it has closed its output.
type Line = (&'static str, Option<String>);

/// The child processes, and all that they have printed. Dropping this value ends them.
struct Cast {
    children: Vec<(&'static str, Child)>,
    transcript: Vec<(&'static str, String)>,
    sender: Sender<Line>,
    lines: Receiver<Line>,
    deadline: Instant,
}

impl Cast {
    fn new() -> Self {
        let (sender, lines) = mpsc::channel();
        Self { children: vec![], transcript: vec![], sender, lines, deadline: Instant::now() + TIMEOUT }
    }

    fn start(&mut self, who: &'static str, args: &[&str]) -> Outcome {
        let mut command = Command::new(env::current_exe()?);
        let mut child = command.args(args).arg(leash::FLAG).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let output = child.stdout.take();
        let sender = self.sender.clone();
        self.children.push((who, child));
        let lines = BufReader::new(output.ok_or("a child has no output")?).lines().map_while(Result::ok);
        thread::spawn(move || lines.map(Some).chain([None]).try_for_each(|line| sender.send((who, line))));
        Ok(())
    }

    fn tug(&mut self, who: &str) -> Outcome {
        let child = self.children.iter_mut().find(|(name, _)| *name == who);
        Ok(writeln!(child.and_then(|(_, child)| child.stdin.as_mut()).ok_or("no such child")?)?)
    }

    /// Returns the rest of each line that a child began with `topic: `.
    fn said(&self, who: &str, topic: &str) -> impl Iterator<Item = &str> {
        let lines = self.transcript.iter().filter(move |(name, _)| *name == who);
        lines.filter_map(move |(_, line)| line.strip_prefix(topic)?.strip_prefix(": "))
    }

    /// Waits until a child has printed `times` lines on a topic, and returns the last of them.
    fn expect(&mut self, who: &str, topic: &str, times: usize) -> Outcome<String> {
        loop {
            if let Some(text) = self.said(who, topic).nth(times - 1) {
                return Ok(text.into());
            }
            let left = self.deadline.checked_duration_since(Instant::now());
            let next = left.and_then(|left| self.lines.recv_timeout(left).ok());
            let (name, line) = next.ok_or_else(|| format!("time ran out before the {who} reported `{topic}`"))?;
            let line = line.ok_or_else(|| format!("the {name} stopped early"))?;
            if !line.starts_with("part: ") {
                println!("{name:>9} | {line}");
            }
            if line.starts_with("fault: ") {
                return Err(format!("the {name} met a fault").into());
            }
            self.transcript.push((name, line));
        }
    }
}

impl Drop for Cast {
    fn drop(&mut self) {
        for (_, child) in &mut self.children {
            child.kill().ok();
            child.wait().ok();
        }
    }
}
