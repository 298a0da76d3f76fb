//! Turns chat on.

use std::{collections::BTreeMap, time::Duration};

use farcall::{ServerSide, World, prelude::*};

use super::{Chat, Command, command::Commands, delivery::catch_up, history::History};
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

/// What the server keeps while chat is open. It is not in `Chat`, which is lent out while a command runs.
pub(super) struct State {
    pub(super) max_length: u16,
    pub(super) history: usize,
    pub(super) throttle: Throttle<PeerId>,
    /// Each lobby's, and under `None` everyone's.
    pub(super) histories: BTreeMap<Option<Id<Lobby>>, History>,
}

impl Default for ChatService {
    fn default() -> Self {
        Self { max_length: 500, history: 50, burst: 5, interval: Duration::from_secs(1), commands: Commands::default() }
    }
}

impl ChatService {
    /// The defaults, with `/help` as the only command.
    pub fn new() -> Self {
        Self::default()
    }

    /// The most characters in a player's message. The default is 500.
    pub fn max_length(mut self, characters: u16) -> Self {
        self.max_length = characters;
        self
    }

    /// How many messages are kept for late joiners, of the server and of each lobby. The default is 50.
    pub fn history(mut self, messages: usize) -> Self {
        self.history = messages;
        self
    }

    /// Lets a peer send `burst` messages or commands at once, and one more each `interval`.
    /// The default is 5, and one a second.
    pub fn rate(mut self, burst: u32, interval: Duration) -> Self {
        (self.burst, self.interval) = (burst, interval);
        self
    }

    /// Adds a slash command, in place of any of its name.
    pub fn command(mut self, command: Command) -> Self {
        self.commands.add(command);
        self
    }

    /// Spawns [`Chat`], for clients to call. It works with or without lobbies.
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
            PeerEvent::Joined { .. } => catch_up(world, None),
            PeerEvent::Left { .. } => {
                world.state::<State>().histories.values_mut().for_each(|history| history.forget(heard.target));
            }
            _ => {}
        });
        world.on_any::<Lifecycle<Lobby>>(|world, heard| match heard.event {
            Lifecycle::Changed { .. } => catch_up(world, Some(heard.target)),
            Lifecycle::Gone { .. } => _ = world.state::<State>().histories.remove(&Some(heard.target)),
            _ => {}
        });
    }
}
