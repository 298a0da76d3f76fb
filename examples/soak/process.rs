//! The server's process, and the lines of JSON that control it.

use std::{
    collections::BTreeMap,
    env,
    io::{self, BufRead, BufReader, Write},
    net::SocketAddr,
    process::{self, Child, ChildStdin, Command, Stdio},
    sync::mpsc::{self, Receiver},
    thread,
};

use farcall::LeaveReason;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{game::Picture, tally::Tally};

pub(crate) const SERVER_ROLE: &str = "--be-the-server";

#[derive(Serialize, Deserialize)]
pub(crate) enum Order {
    /// Stop changing the world and making calls.
    Rest,
    Describe,
    /// Exit once the tables are as they were at the start.
    Finish,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Report {
    Listening { address: SocketAddr, invite: String },
    Resumed(u32),
    Left(u32, LeaveReason, Tally),
    World(Picture, BTreeMap<u32, Tally>),
}

pub(crate) struct ServerProcess {
    pub(crate) child: Child,
    orders: ChildStdin,
    pub(crate) reports: Receiver<Report>,
}

impl ServerProcess {
    pub(crate) fn start(seed: u64) -> io::Result<Self> {
        let mut command = Command::new(env::current_exe()?);
        command.args([SERVER_ROLE, &seed.to_string()]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn()?;
        let (orders, output) = child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        Ok(Self { child, orders, reports: read_lines(output, || {}) })
    }

    pub(crate) fn order(&mut self, order: Order) -> io::Result<()> {
        writeln!(self.orders, "{}", serde_json::to_string(&order)?)
    }
}

impl Drop for ServerProcess {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Reads the parent's orders. The pipe closes however the parent ends, so the server never outlives the parent.
pub(crate) fn orders() -> Receiver<Order> {
    read_lines(io::stdin(), || process::exit(1))
}

pub(crate) fn report(report: &Report) {
    println!("{}", serde_json::to_string(report).expect("reports are plain data"));
}

fn read_lines<T: DeserializeOwned + Send + 'static>(pipe: impl io::Read + Send + 'static, at_end: fn()) -> Receiver<T> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut lines = BufReader::new(pipe).lines().map_while(|line| serde_json::from_str(&line.ok()?).ok());
        let _ = lines.try_for_each(|line| sender.send(line));
        at_end();
    });
    receiver
}
