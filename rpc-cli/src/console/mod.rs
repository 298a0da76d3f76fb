//! `farcall console`.

mod complete;
mod words;

use std::{
    io::{self, IsTerminal},
    path::PathBuf,
    process,
    sync::mpsc,
    thread,
};

use clap::Parser;
use farcall::ConnectionState;
use parking_lot::Mutex;
use rustyline::{CompletionType, Config, Editor, error::ReadlineError, history::FileHistory};

use self::{complete::Completion, words::Words};
use crate::{
    call,
    failure::{Code, Failure, Outcome},
    list, objects,
    output::{self, Output},
    profile,
    session::{Server, Session, TICK},
    stop, watch,
};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    server: Server,
    /// Keep the typed lines in this file [default: .farcall_history in the home folder]
    #[arg(long, value_name = "FILE", env = "FARCALL_HISTORY")]
    history: Option<PathBuf>,
    /// Record all that the console receives to a new file, for `replay` and `profile`
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
}

/// Tab completes, and `help VERB` says more. JSON needs no quotes around it.
#[derive(Parser)]
#[command(name = "", no_binary_name = true, override_usage = "VERB [ARGS]...", subcommand_help_heading = "Verbs")]
struct Line {
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    verb: Verb,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// Print the types, with their fields, methods and rules
    List(list::Args),
    /// Print the objects in sight
    Objects(objects::Args),
    /// Call a method, and print its reply
    Call(call::Args),
    /// Print calls and changes as they happen
    Watch(watch::Args),
    /// Measure which methods and fields cost the most bytes
    Profile(profile::Args),
    /// Leave; so does Ctrl-D
    #[command(alias = "exit")]
    Quit,
}

pub(crate) fn run(args: &Args, output: Output) -> Outcome {
    let session = &Mutex::new(args.server.join_and_record(args.record.as_deref(), output)?);
    thread::scope(|scope| {
        let (_running, ended) = mpsc::channel::<()>();
        scope.spawn(move || {
            while ended.recv_timeout(TICK) == Err(mpsc::RecvTimeoutError::Timeout) {
                keep_alive(&mut session.lock());
            }
        });
        if io::stdin().is_terminal() { run_interactive(session, args, output) } else { run_script(session, output) }
    })
}

/// Polls the client between verbs, so that the server does not drop it while the user is idle.
fn keep_alive(session: &mut Session) {
    session.client.poll();
    session.client.flush();
    // The main thread may be blocked on reading a line, and nothing can wake it. So this thread ends the process.
    if stop::is_requested() {
        session.client.disconnect();
        thread::sleep(5 * TICK);
        process::exit(Code::Failed as i32);
    }
}

/// Runs every line of piped input. If any line fails, the exit code is that of the first failure.
fn run_script(session: &Mutex<Session>, output: Output) -> Outcome {
    stop::catch_signals()?;
    let mut first_failed = None;
    for (line, number) in io::stdin().lines().zip(1..) {
        let line = line.map_err(|error| Failure::file(format_args!("cannot read line {number}: {error}")))?;
        let mut session = session.lock();
        let outcome = run_line(line.trim_start_matches('\u{feff}'), &mut session, output);
        match outcome {
            Ok(Next::Quit) => break,
            Ok(Next::Line) => {}
            Err(failure) if is_disconnected(&session) => return Err(failure),
            Err(failure) => {
                output.failure(&failure);
                first_failed
                    .get_or_insert(Failure::new(failure.code, format_args!("line {number} was the first to fail")));
            }
        }
        if stop::is_requested() {
            stop::clear_request();
            return Err(Failure::new(Code::Failed, format_args!("stopped at line {number}")));
        }
        if output::is_closed() {
            break;
        }
    }
    first_failed.map_or(Ok(()), Err)
}

fn run_interactive(session: &Mutex<Session>, args: &Args, output: Output) -> Outcome {
    let broken = |error| Failure::new(Code::Failed, format_args!("cannot use the terminal: {error}"));
    let config = Config::builder().completion_type(CompletionType::List).auto_add_history(true).build();
    let mut editor = Editor::<_, FileHistory>::with_config(config).map_err(broken)?;
    // The handler is set after the editor is created, because a new editor installs its own SIGINT handler. With that
    // one, Ctrl-C could not stop a verb.
    stop::catch_signals()?;
    editor.set_helper(Some(Completion(session)));
    let mut history = args.history.clone().or_else(|| Some(std::env::home_dir()?.join(".farcall_history")));
    // The error is ignored, because the history file does not exist on the first run.
    if let Some(path) = &history {
        let _ = editor.load_history(path);
    }
    let name = session.lock().client.name().unwrap_or_default().to_owned();
    output.note(format_args!("joined as {name}; Tab completes, `help` lists the verbs, Ctrl-D leaves"));
    while !output::is_closed() {
        let line = match editor.readline("farcall> ") {
            Ok(line) => line,
            Err(ReadlineError::Interrupted) => continue,
            Err(ReadlineError::Eof) => break,
            Err(error) => return Err(broken(error)),
        };
        if let Some(Err(error)) = history.as_ref().map(|path| editor.append_history(path)) {
            output.note(format_args!("the history is not kept: {error}"));
            history = None;
        }
        // Pasted text may hold several lines.
        for line in line.lines() {
            let mut session = session.lock();
            let outcome = run_line(line, &mut session, output);
            stop::clear_request();
            match outcome {
                Ok(Next::Quit) => return Ok(()),
                Ok(Next::Line) => {}
                Err(failure) if is_disconnected(&session) => return Err(failure),
                Err(failure) => output.failure(&failure),
            }
        }
    }
    Ok(())
}

fn is_disconnected(session: &Session) -> bool {
    matches!(session.client.connection(), ConnectionState::Closed(_))
}

enum Next {
    Line,
    Quit,
}

fn run_line(line: &str, session: &mut Session, output: Output) -> Outcome<Next> {
    let Words { words, is_unclosed, .. } = Words::split(line);
    if words.is_empty() || line.trim_start().starts_with('#') {
        return Ok(Next::Line);
    }
    if is_unclosed {
        return Err(Failure::usage("a quote or a bracket is not closed"));
    }
    let line = match Line::try_parse_from(words) {
        Ok(line) => line,
        Err(error) if error.use_stderr() => return Err(usage_failure(&error)),
        Err(help) => {
            for line in help.to_string().lines() {
                output.line(line)?;
            }
            return Ok(Next::Line);
        }
    };
    let output = Output { is_json: output.is_json || line.json };
    if !matches!(line.verb, Verb::Quit) {
        session.wait_until_connected()?;
    }
    match &line.verb {
        Verb::List(args) => list::run(&session.world()?, args, output)?,
        Verb::Objects(args) => objects::run(&session.world()?, args, output)?,
        Verb::Call(args) => call::run(session, args, output)?,
        Verb::Watch(args) => watch::live(session, args, output)?,
        Verb::Profile(args) => profile::live(session, args, output)?,
        Verb::Quit => return Ok(Next::Quit),
    }
    Ok(Next::Line)
}

/// Turns clap's error into a `Failure`. The paragraphs of clap's text are: the error, perhaps a tip, the usage, and a
/// pointer to the help.
fn usage_failure(error: &clap::Error) -> Failure {
    let text = error.to_string();
    let mut paragraphs = text.split("\n\n").map(|text| text.split_whitespace().collect::<Vec<_>>().join(" "));
    let failure = Failure::usage(paragraphs.next().unwrap_or_default().trim_start_matches("error: "));
    let hint = paragraphs.next().filter(|hint| !hint.starts_with("Usage: VERB"));
    failure.hint(hint.as_deref().unwrap_or("`help` lists the verbs"))
}
