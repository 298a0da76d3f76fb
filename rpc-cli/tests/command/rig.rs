//! The test harness: it runs a server on a thread, and the command in a child process.

use std::{
    io::{BufRead, BufReader, Read, Write},
    process::{Child, Command, Stdio},
    sync::mpsc,
    thread::{self, JoinHandle},
    time::Duration,
};

use farcall::{Server, ServerOptions};
use serde_json::Value;

pub(crate) struct TestServer {
    pub(crate) invite: String,
    running: Option<(mpsc::Sender<()>, JoinHandle<()>)>,
}

impl TestServer {
    pub(crate) fn start() -> Self {
        Self::serve(ServerOptions::new().bind("127.0.0.1:0").unwrap())
    }

    pub(crate) fn serve(mut server: Server) -> Self {
        let invite = server.invite();
        let mut tick = crate::game::start(&mut server);
        let (running, ended) = mpsc::channel();
        let thread = thread::spawn(move || {
            while ended.recv_timeout(Duration::from_millis(10)) == Err(mpsc::RecvTimeoutError::Timeout) {
                server.poll();
                tick(&mut server);
                server.flush();
            }
        });
        Self { invite, running: Some((running, thread)) }
    }

    pub(crate) fn command(&self, verb: &str, args: &[&str]) -> Command {
        let mut command = command(&verb.split(' ').collect::<Vec<_>>());
        command.arg(&self.invite).args(args);
        command
    }

    pub(crate) fn run(&self, verb: &str, args: &[&str]) -> RunResult {
        Running::start(&mut self.command(verb, args)).finish()
    }

    pub(crate) fn console(&self, args: &[&str], lines: &str) -> RunResult {
        let mut running = Running::start(&mut self.command("console", args));
        running.type_in(lines);
        running.finish()
    }
}

impl Drop for TestServer {
    fn drop(&mut self) {
        let (running, thread) = self.running.take().unwrap();
        drop(running);
        let _ = thread.join();
    }
}

pub(crate) fn command(args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_farcall"));
    command
        .args(args)
        .env_remove("FARCALL_PASSWORD")
        .env_remove("FARCALL_PLAYER_KEY")
        .env_remove("FARCALL_CREDENTIALS");
    command
}

pub(crate) fn run(args: &[&str]) -> RunResult {
    Running::start(&mut command(args)).finish()
}

/// A running command. Dropping it ends the process, even if the test fails.
pub(crate) struct Running(pub(crate) Child);

impl Running {
    pub(crate) fn start(command: &mut Command) -> Self {
        Self(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap())
    }

    pub(crate) fn type_in(&mut self, lines: &str) {
        self.0.stdin.as_mut().unwrap().write_all(lines.as_bytes()).unwrap();
    }

    /// Reads one line of output. It reads one byte at a time, so that nothing after the line is consumed.
    pub(crate) fn next_line(&mut self) -> String {
        BufReader::with_capacity(1, self.0.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap()
    }

    /// Reads one line of standard error.
    pub(crate) fn next_note(&mut self) -> String {
        BufReader::with_capacity(1, self.0.stderr.as_mut().unwrap()).lines().next().unwrap().unwrap()
    }

    pub(crate) fn await_note(&mut self, text: &str) {
        let mut lines = BufReader::with_capacity(1, self.0.stderr.as_mut().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap().contains(text)), "it never said `{text}`");
    }

    pub(crate) fn finish(mut self) -> RunResult {
        fn read(pipe: Option<impl Read + Send + 'static>) -> mpsc::Receiver<String> {
            let (sender, receiver) = mpsc::channel();
            thread::spawn(move || sender.send(pipe.map_or(Ok(String::new()), std::io::read_to_string).unwrap()));
            receiver
        }
        self.0.stdin = None;
        let pipes = [read(self.0.stdout.take()), read(self.0.stderr.take())];
        let [out, err] = pipes.map(|text| text.recv_timeout(Duration::from_secs(60)).expect("it did not end"));
        let is_raw = |c: char| c != '\n' && (c.is_control() || c == '\u{202e}');
        assert!(!out.contains(is_raw), "a control character in {out:?}");
        assert!(!err.contains(is_raw), "a control character in {err:?}");
        RunResult { code: self.0.wait().unwrap().code(), out, err }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[derive(Debug)]
pub(crate) struct RunResult {
    code: Option<i32>,
    pub(crate) out: String,
    pub(crate) err: String,
}

impl RunResult {
    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self:#?}");
        self
    }

    #[track_caller]
    pub(crate) fn prints(self, text: &str) -> Self {
        assert!(self.out.contains(text), "no `{text}` in:\n{}\n{}", self.out, self.err);
        self
    }

    #[track_caller]
    pub(crate) fn says(self, text: &str) -> Self {
        assert!(self.err.contains(text), "no `{text}` in:\n{}", self.err);
        self
    }

    #[track_caller]
    pub(crate) fn json(self) -> Value {
        serde_json::from_str(&self.exits(0).out).unwrap()
    }

    #[track_caller]
    pub(crate) fn json_lines(self) -> Vec<Value> {
        self.exits(0).out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}
