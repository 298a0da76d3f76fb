//! Child processes, which talk in lines of JSON and never outlive their parent.

use std::{
    env,
    io::{self, BufRead, BufReader, Write},
    path::Path,
    process::{self, ChildStdout, Command, Stdio},
    sync::mpsc::{self, Receiver},
    thread,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::job::Job;

/// How long a child may live. Every loop runs in a child, so this bounds them all.
const LIFETIME: Duration = Duration::from_secs(120);
const FLAG: &str = "--child";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Role {
    /// Plays the clients, and gives the figures.
    Measure,
    Serve,
    /// Floods the server with this invite.
    Flood(String),
    /// Times this case of `limits` once.
    Grow(String),
    /// Calls the server with this invite for this long, and gives the number of calls.
    Call(String, Duration),
}

pub struct Child {
    process: process::Child,
    output: BufReader<ChildStdout>,
}

impl Child {
    pub fn start(program: &Path, role: Role, job: &Job) -> Result<Self> {
        Self::start_as(Command::new(program), role, job)
    }

    /// Starts a child with a command that ends in the name of the program.
    pub fn start_as(mut command: Command, role: Role, job: &Job) -> Result<Self> {
        let mut process = command
            .args([FLAG, &serde_json::to_string(&(role, job))?])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .with_context(|| format!("cannot start {}", command.get_program().display()))?;
        let output = BufReader::new(process.stdout.take().context("no pipe")?);
        Ok(Self { process, output })
    }

    /// Starts the job's server, and gives what a client needs to reach it.
    pub fn server<T: DeserializeOwned>(job: &Job) -> Result<(Self, T)> {
        let mut child = Self::start(&env::current_exe()?, Role::Serve, job)?;
        let address = child.hear()?;
        Ok((child, address))
    }

    pub fn tell(&mut self, message: impl Serialize) -> Result<()> {
        write_line(self.process.stdin.as_mut().context("no pipe")?, message)
    }

    pub fn hear<T: DeserializeOwned>(&mut self) -> Result<T> {
        let mut line = String::new();
        ensure!(self.output.read_line(&mut line)? > 0, "a child process ended with no answer");
        Ok(serde_json::from_str(&line)?)
    }

    /// Lets the child end by itself, and waits for that.
    pub fn finish(mut self) -> Result<()> {
        ensure!(self.process.wait()?.success(), "a child process failed");
        Ok(())
    }

    pub fn id(&self) -> u32 {
        self.process.id()
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

pub struct Parent(Receiver<String>);

impl Parent {
    /// If this process is a child, returns what it was started for, and makes it end when its parent does.
    pub fn of_this_process() -> Result<Option<(Self, Role, Job)>> {
        let arguments: Vec<_> = env::args().collect();
        let (role, job) = match &arguments[..] {
            [_, flag, orders] if flag == FLAG => serde_json::from_str(orders)?,
            _ => return Ok(None),
        };
        let max = getrlimit(Resource::Nofile).maximum;
        setrlimit(Resource::Nofile, Rlimit { current: max, maximum: max })?;
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || {
            for line in io::stdin().lines().map_while(Result::ok) {
                _ = sender.send(line);
            }
            process::exit(0);
        });
        thread::spawn(|| {
            thread::sleep(LIFETIME);
            eprintln!("a child process ran for more than {LIFETIME:?}");
            process::exit(1);
        });
        Ok(Some((Self(lines), role, job)))
    }

    pub fn tell(&self, message: impl Serialize) -> Result<()> {
        write_line(&mut io::stdout(), message)
    }

    pub fn try_hear<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        Ok(self.0.try_recv().ok().map(|line| serde_json::from_str(&line)).transpose()?)
    }
}

fn write_line(to: &mut impl Write, message: impl Serialize) -> Result<()> {
    Ok(writeln!(to, "{}", serde_json::to_string(&message)?)?)
}
