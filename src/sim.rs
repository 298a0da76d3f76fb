//! A simulated network with a seed and a virtual clock, for testing a game without sockets or sleeping.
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
//! let mut server = net.server();
//! let mut client = net.client();
//! let door = server.spawn(Door { open: true });
//! net.run(Duration::from_secs(3), &mut server, [&mut client]);
//! assert!(client.get(door).unwrap().open);
//! ```

use std::{net::IpAddr, time::Duration};

use farcall_core::{Client, Result, Server, internal::link::plain_invite_ticket};
use farcall_transport::{Conditions, sim::Network};

use crate::{ClientOptions, ServerOptions};

/// The time between two frames of [`Net::run`].
const FRAME: Duration = Duration::from_millis(10);

/// A simulated network with one server and any number of clients. The same seed and the same steps give the same run.
///
/// Time passes only in [`run`](Self::run), in [`advance`](Self::advance), and in the `wait` of a server or client. All
/// clones refer to the same network.
#[derive(Clone, Debug)]
pub struct Net(Network);

impl Net {
    /// Creates a network with no delay and no loss, at time zero.
    pub fn new(seed: u64) -> Self {
        Self(Network::new(seed))
    }

    /// Starts the server. Only one server runs at a time, so calling this again acts as a restart of the server.
    ///
    /// # Panics
    /// If the program's remote types contradict each other.
    #[track_caller]
    pub fn server(&self) -> Server {
        self.server_with(ServerOptions::new()).expect("the remote types are sound")
    }

    /// Like [`server`](Self::server), with options. The options about keys and sockets have no effect here.
    pub fn server_with(&self, options: ServerOptions) -> Result<Server> {
        let link = self.0.listen(&options.config.limits);
        Server::over(link.context(), vec![Box::new(link)], options.config)
    }

    /// Starts a client, with an IP address of its own.
    ///
    /// # Panics
    /// If the program's remote types contradict each other.
    #[track_caller]
    pub fn client(&self) -> Client {
        self.client_with(ClientOptions::new()).expect("the remote types are sound")
    }

    /// Like [`client`](Self::client), with options. The options about trust and sockets have no effect here.
    pub fn client_with(&self, options: ClientOptions) -> Result<Client> {
        let link = self.0.dial(&options.config.limits);
        Client::over(link.context(), Box::new(link), options.into_config()?)
    }

    /// Like [`client_with`](Self::client_with), but the client has the IP address `ip`.
    pub fn client_from(&self, ip: IpAddr, options: ClientOptions) -> Result<Client> {
        let link = self.0.dial_from(ip, &options.config.limits);
        Client::over(link.context(), Box::new(link), options.into_config()?)
    }

    /// Like [`client_with`](Self::client_with), with an invite from this network's server. If it is the invite of a
    /// held seat, the client takes that seat.
    pub fn client_invited(&self, invite: &str, mut options: ClientOptions) -> Result<Client> {
        options.config.hello.ticket = plain_invite_ticket(invite);
        self.client_with(options)
    }

    /// Sets the delay, jitter, loss and bandwidth of every client that has none of its own.
    pub fn set_conditions(&self, conditions: Conditions) {
        self.0.set_conditions(conditions);
    }

    /// Sets the conditions of one client, in both directions. A loss of 1 cuts the client off.
    pub fn set_conditions_for(&self, client: &Client, conditions: Conditions) {
        self.0.set_conditions_for(client.local_addr(), conditions);
    }

    /// Simulates a crash of the client. It stops without telling the server.
    pub fn crash_client(&self, client: Client) {
        self.0.crash(client.local_addr());
    }

    /// Simulates a crash of the server. It stops without telling its clients.
    pub fn crash_server(&self, server: Server) {
        self.0.crash(server.local_addr());
    }

    /// Advances time in frames of 10 ms. In each frame, the server and these clients poll and flush.
    pub fn run<'a>(&self, time: Duration, server: &mut Server, clients: impl IntoIterator<Item = &'a mut Client>) {
        let mut clients: Vec<_> = clients.into_iter().collect();
        let end = self.now() + time;
        for client in &mut clients {
            client.flush();
        }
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

    /// Advances time without polling the server or any client.
    pub fn advance(&self, time: Duration) {
        self.0.advance(time);
    }

    /// Returns the virtual time since the network was created.
    pub fn now(&self) -> Duration {
        self.0.now()
    }

    #[doc(hidden)]
    pub fn network(&self) -> &Network {
        &self.0
    }
}
