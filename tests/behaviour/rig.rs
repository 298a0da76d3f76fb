//! A server and its clients on a simulated network.

use std::time::Duration;

use farcall::{
    CallError, ClientOptions, Conditions, ConnectionState, Inbox, LeaveReason, Limits, Objects, Reason, ServerOptions,
    prelude::*, sim::Net,
};

use crate::game::Log;

pub(crate) fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

pub(crate) fn lag(millis: u64) -> Conditions {
    Conditions::default().delay(ms(millis))
}

pub(crate) fn limits(change: impl FnOnce(&mut Limits)) -> Limits {
    let mut limits = Limits::default();
    change(&mut limits);
    limits
}

pub(crate) struct Rig {
    pub(crate) clients: Vec<Client>,
    pub(crate) server: Server,
    pub(crate) net: Net,
}

impl Rig {
    pub(crate) fn new(clients: usize) -> Self {
        Self::with(ServerOptions::new(), clients)
    }

    pub(crate) fn with(options: ServerOptions, clients: usize) -> Self {
        let net = Net::new(1);
        let mut rig = Self { server: net.server_with(options).unwrap(), net, clients: Vec::new() };
        rig.server.insert_state(Log::default());
        for _ in 0..clients {
            rig.join(ClientOptions::new());
        }
        rig
    }

    /// Adds a client, and returns its index without running a frame.
    pub(crate) fn dial(&mut self, options: ClientOptions) -> usize {
        let client = self.net.client_with(options).unwrap();
        self.add(client)
    }

    pub(crate) fn add(&mut self, mut client: Client) -> usize {
        client.insert_state(Log::default());
        self.clients.push(client);
        self.clients.len() - 1
    }

    /// Adds a client, and runs until it has joined or is refused.
    pub(crate) fn join(&mut self, options: ClientOptions) -> usize {
        let index = self.dial(options);
        self.until(|rig| {
            !matches!(rig.clients[index].connection(), ConnectionState::Connecting | ConnectionState::Loading)
        });
        index
    }

    pub(crate) fn run(&mut self, millis: u64) {
        self.net.run(ms(millis), &mut self.server, &mut self.clients);
    }

    /// Runs until `test` returns true, and returns the time that this took.
    #[track_caller]
    pub(crate) fn until(&mut self, mut test: impl FnMut(&mut Self) -> bool) -> Duration {
        let start = self.net.now();
        while !test(self) {
            assert!(self.net.now() - start < Duration::from_secs(200), "it never happened");
            self.run(10);
        }
        self.net.now() - start
    }

    #[track_caller]
    pub(crate) fn finish<T>(&mut self, reply: Reply<T>) -> Result<T, CallError> {
        let mut result = None;
        self.until(|_| {
            result = reply.try_take();
            result.is_some()
        });
        result.unwrap()
    }

    #[track_caller]
    pub(crate) fn failure<T: std::fmt::Debug>(&mut self, reply: Reply<T>) -> Reason {
        self.finish(reply).unwrap_err().reason().clone()
    }

    pub(crate) fn peer(&self, client: usize) -> PeerId {
        self.clients[client].peer_id().unwrap()
    }

    /// Spawns an object, and runs until the clients have it.
    pub(crate) fn show<T: Remote>(&mut self, value: T) -> Id<T> {
        let id = self.server.spawn(value);
        self.run(500);
        id
    }
}

/// Returns the lines that methods have logged on a machine, and clears its log.
pub(crate) fn log(world: &mut Objects) -> Vec<String> {
    std::mem::take(&mut world.state::<Log>().0)
}

/// The numbers in the lines that begin with `word`.
pub(crate) fn numbers(lines: &[String], word: &str) -> Vec<u32> {
    lines.iter().filter_map(|line| line.strip_prefix(word)?.trim().parse().ok()).collect()
}

pub(crate) fn faults(inbox: &Inbox<Fault>) -> Vec<(String, Reason)> {
    inbox.drain().map(|heard| (heard.event.error().method().to_owned(), heard.event.error().reason().clone())).collect()
}

pub(crate) fn leaves(inbox: &Inbox<PeerEvent>) -> Vec<LeaveReason> {
    inbox
        .drain()
        .filter_map(|heard| if let PeerEvent::Left { reason, .. } = heard.event { Some(reason) } else { None })
        .collect()
}

#[track_caller]
pub(crate) fn closed(client: &Client) -> LeaveReason {
    let ConnectionState::Closed(reason) = client.connection() else { panic!("it is {:?}", client.connection()) };
    reason
}
