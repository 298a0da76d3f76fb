//! renet over renet_netcode in secure mode, with calls packed by hand.

use std::{
    net::{SocketAddr, UdpSocket},
    thread,
    time::{Duration, Instant},
};

use anyhow::Result;
use bytes::Bytes;
use farcall_bench::{
    calls,
    job::{Figures, Job},
    process::{Child, Parent},
    world::{Position, World},
};
use renet::{ChannelConfig, ConnectionConfig, RenetClient, RenetServer, SendType};
use renet_netcode::{
    ClientAuthentication, ConnectToken, NetcodeClientTransport, NetcodeServerTransport, ServerAuthentication,
    ServerConfig, generate_random_bytes,
};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::{
    net,
    packed::{self, Pipe},
};
use crate::{
    clock,
    workloads::fanout::{Player, Tick},
};

pub const CHANNEL: u8 = 0;
const PROTOCOL: u64 = 1;
const MEMORY: usize = 8 << 20;
/// The limit on unacknowledged bytes. renet has no flow control, and each flush walks over all of those bytes.
const WINDOW: usize = 256 << 10;
pub const RELIABLE: SendType = SendType::ReliableOrdered { resend_time: Duration::from_millis(100) };

/// The server's address and private key.
type Contact = (SocketAddr, [u8; 32]);

/// Configures only the one channel that is used, with no limit on a tick's bytes.
fn config(send_type: SendType) -> ConnectionConfig {
    let channels = vec![ChannelConfig { channel_id: CHANNEL, max_memory_usage_bytes: MEMORY, send_type }];
    ConnectionConfig {
        available_bytes_per_tick: MEMORY as u64,
        server_channels_config: channels.clone(),
        client_channels_config: channels,
    }
}

/// Sleeps until a packet comes, or 10 ms have passed. Says whether one came.
fn wait(socket: &UdpSocket) -> Result<bool> {
    Ok(poll(&mut [PollFd::new(socket, PollFlags::IN)], Some(&Timespec { tv_sec: 0, tv_nsec: 10_000_000 }))? > 0)
}

fn lap(last: &mut Instant) -> Duration {
    let before = std::mem::replace(last, Instant::now());
    *last - before
}

pub struct Host {
    pub server: RenetServer,
    transport: NetcodeServerTransport,
    socket: UdpSocket,
    updated: Instant,
}

impl Host {
    fn new(parent: &Parent, max_clients: usize, send_type: SendType) -> Result<Self> {
        let socket = net::udp_socket()?;
        let address = socket.local_addr()?;
        let (host, contact) = Self::on(socket, address, max_clients, send_type)?;
        parent.tell(contact)?;
        Ok(host)
    }

    /// Starts a server on `socket`, which clients reach at `address`.
    pub fn on(
        socket: UdpSocket,
        address: SocketAddr,
        max_clients: usize,
        send_type: SendType,
    ) -> Result<(Self, Contact)> {
        let private_key = generate_random_bytes();
        let settings = ServerConfig {
            current_time: clock::now(),
            max_clients,
            protocol_id: PROTOCOL,
            public_addresses: vec![address],
            authentication: ServerAuthentication::Secure { private_key },
        };
        let transport = NetcodeServerTransport::new(settings, socket.try_clone()?)?;
        let server = RenetServer::new(config(send_type));
        Ok((Self { server, transport, socket, updated: Instant::now() }, (address, private_key)))
    }

    pub fn transmit(&mut self) {
        self.transport.send_packets(&mut self.server);
    }

    pub fn update(&mut self) -> Result<()> {
        let passed = lap(&mut self.updated);
        self.server.update(passed);
        Ok(self.transport.update(passed, &mut self.server)?)
    }
}

pub struct Guest {
    pub client: RenetClient,
    transport: NetcodeClientTransport,
    socket: UdpSocket,
    updated: Instant,
}

impl Guest {
    pub fn new((address, key): Contact, id: u64, send_type: SendType) -> Result<Self> {
        let socket = net::udp_socket()?;
        let now = clock::now();
        let connect_token = ConnectToken::generate(now, PROTOCOL, 300, id, 15, vec![address], None, &key)?;
        let transport =
            NetcodeClientTransport::new(now, ClientAuthentication::Secure { connect_token }, socket.try_clone()?)?;
        Ok(Self { client: RenetClient::new(config(send_type)), transport, socket, updated: Instant::now() })
    }

    pub fn update(&mut self) -> Result<()> {
        let passed = lap(&mut self.updated);
        self.client.update(passed);
        Ok(self.transport.update(passed, &mut self.client)?)
    }

    pub fn transmit(&mut self) -> Result<()> {
        Ok(self.transport.send_packets(&mut self.client)?)
    }

    /// Waits for a packet. It sends only after a silence, because renet would acknowledge acknowledgements without end.
    fn await_packet(&mut self) -> Result<()> {
        if !wait(&self.socket)? {
            self.transmit()?;
        }
        self.update()
    }
}

/// Starts the job's server and connects to it.
pub fn connect_all(job: &Job, clients: usize, send_type: SendType) -> Result<(Child, Vec<Guest>)> {
    let (server, contact) = Child::server(job)?;
    let guests = (0..clients as u64).map(|id| Guest::new(contact, id, send_type.clone()));
    let mut guests = guests.collect::<Result<Vec<_>>>()?;
    while !guests.iter().all(|guest| guest.client.is_connected()) {
        guests.iter_mut().try_for_each(Guest::update)?;
        thread::sleep(Duration::from_millis(5));
    }
    Ok((server, guests))
}

impl Pipe for Guest {
    /// A longer message would be sliced.
    const CALLS_PER_MESSAGE: usize = 74;

    async fn send(&mut self, message: Vec<u8>) -> Result<()> {
        self.client.send_message(CHANNEL, message);
        Ok(())
    }

    async fn flush(&mut self) -> Result<()> {
        self.transmit()?;
        while MEMORY - self.client.channel_available_memory(CHANNEL) > WINDOW {
            self.await_packet()?;
        }
        Ok(())
    }

    async fn receive(&mut self) -> Result<Bytes> {
        loop {
            match self.client.receive_message(CHANNEL) {
                Some(message) => return Ok(message),
                None => self.await_packet()?,
            }
        }
    }
}

pub fn serve(parent: &Parent, job: &Job) -> Result<()> {
    let mut host = Host::new(parent, 1, RELIABLE)?;
    let mut world = World::new(job.size);
    loop {
        let mut should_send = !wait(&host.socket)?;
        host.update()?;
        while let Some(message) = host.server.receive_message(0, CHANNEL) {
            should_send = true;
            if let Some(reply) = packed::handle(&mut world, &message)? {
                host.server.send_message(0, CHANNEL, reply);
            }
        }
        if should_send {
            host.transmit();
        }
    }
}

pub fn call(job: &Job) -> Result<Figures> {
    let runtime = net::runtime()?;
    let (_server, mut guests) = connect_all(job, 1, RELIABLE)?;
    // Nothing here yields: the runtime only lets renet share the floor's code.
    calls::measure(job, job.size, |moves, replies| runtime.block_on(packed::run(&mut guests[0], moves, replies)))
}

pub fn fanout_server(parent: &Parent, clients: usize) -> Result<Tick> {
    let mut host = Host::new(parent, clients, SendType::Unreliable)?;
    let mut positions = vec![[0.0; 3]; clients];
    Ok(Box::new(move || {
        host.update()?;
        packed::relay(
            &mut host.server,
            &mut positions,
            |server, client| server.receive_message(client as u64, CHANNEL),
            |server, client, snapshot| server.send_message(client as u64, CHANNEL, snapshot),
        );
        host.transmit();
        Ok(())
    }))
}

impl Player for Guest {
    fn tick(&mut self, to: Position, mut see: impl FnMut(Position)) -> Result<()> {
        self.update()?;
        while let Some(snapshot) = self.client.receive_message(CHANNEL) {
            for next in packed::unpack(&snapshot) {
                see(next.to);
            }
        }
        self.client.send_message(CHANNEL, packed::position(to));
        self.transmit()
    }
}
