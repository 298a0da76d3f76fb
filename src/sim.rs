//! A seeded network in virtual time, for testing a game with no socket and no sleep.
//!
//! ```
//! use std::time::Duration;
//! use farcall::{Conditions, prelude::*, sim::Net};
//!
//! #[derive(Remote, Default)]
//! struct Door { open: bool }
//!
//! let net = Net::new(7);
//! net.set_conditions(Conditions::default().delay(Duration::from_millis(80)).loss(0.1));
//! let (mut server, mut client) = (net.server(), net.client());
//! let door = server.spawn(Door { open: true });
//! net.run(Duration::from_secs(3), &mut server, [&mut client]);
//! assert!(client.get(door).unwrap().open);
//! ```

use std::{net::IpAddr, time::Duration};

use farcall_core::{Client, Result, Server};
use farcall_transport::{
    Conditions,
    sim::{Network, parse_ticket},
};

use crate::{ClientOptions, ServerOptions};

/// The time between two frames of [`Net::run`].
const FRAME: Duration = Duration::from_millis(10);

/// One server's address, its clients, and the paths between them. The same seed and steps give the same run.
///
/// Time passes only in [`run`](Self::run), [`advance`](Self::advance) and `wait`. Clones are the same network.
#[derive(Clone, Debug)]
pub struct Net(Network);

impl Net {
    /// A network with no delay and no loss, at time zero.
    pub fn new(seed: u64) -> Self {
        Self(Network::new(seed))
    }

    /// Starts the server. There is one at a time, so a second is the first one restarted.
    ///
    /// # Panics
    /// If the program's remote types contradict each other.
    #[track_caller]
    pub fn server(&self) -> Server {
        self.server_with(ServerOptions::new()).expect("the remote types are sound")
    }

    /// The same, with options. Those about keys and sockets do nothing here.
    pub fn server_with(&self, options: ServerOptions) -> Result<Server> {
        let link = self.0.listen(&options.config.limits);
        options.over(link)
    }

    /// Starts a client, with an IP address of its own.
    ///
    /// # Panics
    /// If the program's remote types contradict each other.
    #[track_caller]
    pub fn client(&self) -> Client {
        self.client_with(ClientOptions::new()).expect("the remote types are sound")
    }

    /// The same, with options. Those about trust and sockets do nothing here.
    pub fn client_with(&self, options: ClientOptions) -> Result<Client> {
        Client::over(Box::new(self.0.dial(&options.config.limits)), options.into_config()?)
    }

    /// The same, from a given address.
    pub fn client_from(&self, ip: IpAddr, options: ClientOptions) -> Result<Client> {
        Client::over(Box::new(self.0.dial_from(ip, &options.config.limits)), options.into_config()?)
    }

    /// The same, with an invite of this network's server: that of a held seat takes the seat.
    pub fn client_invited(&self, invite: &str, mut options: ClientOptions) -> Result<Client> {
        options.config.hello.ticket = parse_ticket(invite);
        self.client_with(options)
    }

    /// Sets the delay, jitter, loss and bandwidth of every client that has none of its own.
    pub fn set_conditions(&self, conditions: Conditions) {
        self.0.set_conditions(conditions);
    }

    /// Sets those of one client, both ways. A loss of 1 cuts it off.
    pub fn set_conditions_for(&self, client: &Client, conditions: Conditions) {
        self.0.set_conditions_for(client.local_addr(), conditions);
    }

    /// Ends a client as a crash does: with no goodbye.
    pub fn crash_client(&self, client: Client) {
        self.0.crash(client.local_addr());
    }

    /// Ends the server as a crash does: with no goodbye.
    pub fn crash_server(&self, server: Server) {
        self.0.crash(server.local_addr());
    }

    /// Lets time pass in frames of 10 ms, in each of which the server and these clients poll and flush.
    pub fn run<'a>(&self, time: Duration, server: &mut Server, clients: impl IntoIterator<Item = &'a mut Client>) {
        let (mut clients, end): (Vec<_>, _) = (clients.into_iter().collect(), self.now() + time);
        clients.iter_mut().for_each(|client| client.flush());
        server.flush();
        while self.now() < end {
            self.advance(FRAME.min(end - self.now()));
            server.poll();
            server.flush();
            for client in &mut clients {
                client.poll();
                client.flush();
            }
        }
    }

    /// Lets time pass while nobody polls.
    pub fn advance(&self, time: Duration) {
        self.0.advance(time);
    }

    /// The time that has passed.
    pub fn now(&self) -> Duration {
        self.0.now()
    }

    #[doc(hidden)]
    pub fn network(&self) -> &Network {
        &self.0
    }
}
