//! The chat's options, and how a server opens the chat.

use std::{collections::BTreeMap, time::Duration};

use farcall::{ServerSide, World, prelude::*};

use super::{Chat, Command, command::Commands, delivery::send_unread, history::History};
use crate::{lobby::Lobby, throttle::Throttle};

/// How a server runs its chat.
#[derive(Debug)]
#[must_use = "it does nothing until `open`"]
pub struct ChatService {
    max_length: u16,
    history: usize,
    burst: u32,
    interval: Duration,
    commands: Commands,
}

/// The server's state while the chat is open. It is not a field of `Chat`, because that object is borrowed while a
/// command runs, and a command may send notices.
pub(super) struct State {
    pub(super) max_length: u16,
    pub(super) history: usize,
    pub(super) throttle: Throttle<PeerId>,
    /// The history of each lobby. The key `None` holds the history of the messages to everyone.
    pub(super) histories: BTreeMap<Option<Id<Lobby>>, History>,
}

impl Default for ChatService {
    fn default() -> Self {
        Self { max_length: 500, history: 50, burst: 5, interval: Duration::from_secs(1), commands: Commands::default() }
    }
}

impl ChatService {
    /// Creates a service with the default options. Its only command is `/help`.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the maximum number of characters that a player's message may have. The default is 500.
    pub fn max_length(mut self, characters: u16) -> Self {
        self.max_length = characters;
        self
    }

    /// Sets how many messages are kept for players who join late. The server and each lobby keep this many. The default
    /// is 50.
    pub fn history(mut self, messages: usize) -> Self {
        self.history = messages;
        self
    }

    /// Lets a peer send `burst` messages or commands at once, and then one more in each `interval`. The default is 5 at
    /// once, and then one a second.
    pub fn rate(mut self, burst: u32, interval: Duration) -> Self {
        self.burst = burst;
        self.interval = interval;
        self
    }

    /// Adds a slash command. It replaces any command of the same name.
    pub fn command(mut self, command: Command) -> Self {
        self.commands.add(command);
        self
    }

    /// Spawns [`Chat`], for clients to call. The chat works with or without lobbies.
    ///
    /// # Panics
    /// If this server's chat is open already.
    #[track_caller]
    pub fn open(self, world: &mut World<ServerSide>) {
        assert!(world.try_state::<State>().is_none(), "this server's chat is open already");
        let Self { max_length, history, burst, interval, commands } = self;
        let throttle = Throttle::new(burst, interval);
        world.insert_state(State { max_length, history, throttle, histories: BTreeMap::new() });
        world.spawn_singleton(Chat { commands });
        world.on_any::<PeerEvent>(|world, heard| match heard.event {
            PeerEvent::Joined { .. } => send_unread(world, None),
            PeerEvent::Left { .. } => {
                for history in world.state::<State>().histories.values_mut() {
                    history.remove_reader(heard.target);
                }
            }
            _ => {}
        });
        world.on_any::<Lifecycle<Lobby>>(|world, heard| match heard.event {
            Lifecycle::Changed { .. } => send_unread(world, Some(heard.target)),
            Lifecycle::Gone { .. } => _ = world.state::<State>().histories.remove(&Some(heard.target)),
            _ => {}
        });
    }
}
