//! Slash commands.

use std::{collections::BTreeMap, fmt};

use farcall::{PeerId, Scope, ServerSide, World};

use super::{ChatError, notify};

type Handler = dyn FnMut(&mut Scope<'_, ServerSide>, Invocation<'_>) -> Result<String, String> + Send + Sync;
type Permission = dyn Fn(&World<ServerSide>, PeerId) -> bool + Send + Sync;

/// One use of a command.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Invocation<'a> {
    /// The peer that typed the command.
    pub caller: PeerId,
    /// The text after the command's name, without outer spaces.
    pub args: &'a str,
}

/// A slash command that the game defines.
#[must_use = "it does nothing until `ChatService::command`"]
pub struct Command {
    name: String,
    help: String,
    permission: Box<Permission>,
    body: Box<Handler>,
}

impl Command {
    /// Creates a command that anyone may use. `help` is the command's line in `/help`.
    ///
    /// Only the caller sees what `body` returns. Each line of an `Ok` text is sent as a notice, and an `Err` text is
    /// sent as an error.
    ///
    /// # Panics
    /// If `name` is not one word. The name may be given with or without its slash, and its case does not matter.
    #[track_caller]
    pub fn new(
        name: &str,
        help: impl Into<String>,
        body: impl FnMut(&mut Scope<'_, ServerSide>, Invocation<'_>) -> Result<String, String> + Send + Sync + 'static,
    ) -> Self {
        let name = name.trim_start_matches('/').to_lowercase();
        assert!(!name.is_empty(), "a command's name is one word, not {name:?}");
        assert!(!name.contains(char::is_whitespace), "a command's name is one word, not {name:?}");
        Self { name, help: help.into(), permission: Box::new(|_, _| true), body: Box::new(body) }
    }

    /// Lets only some peers use the command, or see it in `/help`. `permission` is called on each use.
    pub fn allow_if(mut self, permission: impl Fn(&World<ServerSide>, PeerId) -> bool + Send + Sync + 'static) -> Self {
        self.permission = Box::new(permission);
        self
    }
}

impl fmt::Debug for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Command").field("name", &self.name).finish_non_exhaustive()
    }
}

#[derive(Debug, Default)]
pub(super) struct Commands(BTreeMap<String, Command>);

impl Commands {
    pub(super) fn add(&mut self, command: Command) {
        self.0.insert(command.name.clone(), command);
    }

    /// Runs a command. `line` is what the player typed, without the leading slash.
    pub(super) fn run(
        &mut self,
        world: &mut Scope<'_, ServerSide>,
        caller: PeerId,
        line: &str,
    ) -> Result<(), ChatError> {
        let (name, args) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let name = name.to_lowercase();
        let answer = match self.0.get_mut(&name) {
            Some(command) if (command.permission)(world, caller) => {
                (command.body)(world, Invocation { caller, args: args.trim() }).map_err(ChatError::CommandFailed)?
            }
            Some(_) => return Err(ChatError::NotAllowed(name)),
            None if name == "help" => self.help(world, caller),
            None => return Err(ChatError::UnknownCommand(name)),
        };
        for line in answer.lines() {
            notify(world, caller, line);
        }
        Ok(())
    }

    fn help(&self, world: &World<ServerSide>, caller: PeerId) -> String {
        let allowed = self.0.values().filter(|command| (command.permission)(world, caller));
        let lines = allowed.map(|command| format!("/{}: {}\n", command.name, command.help));
        lines.chain(["/help: lists the commands that you may use".into()]).collect()
    }
}
