//! The same game on farcall and on renet: a server whose objects all change in each tick, and one client.

use std::time::Duration;

use anyhow::{Result, bail};
use farcall::{ConnectionState, prelude::*};
use farcall_bench::drive::{Control, LOOPBACK};
use renet::SendType;

use super::relay::Route;
use crate::{
    clock,
    contestants::renet::{CHANNEL, Guest, Host, RELIABLE},
};

const OBJECTS: usize = 100;
/// With the time and the encoding, a value takes about 100 bytes.
const PADDING: usize = 88;

#[derive(Clone, Copy, PartialEq)]
pub enum Delivery {
    Latest,
    Reliable,
}

pub trait Game {
    /// Runs one frame of the server and of the client. In a tick, each object's value becomes the current time.
    fn frame(&mut self, is_tick: bool) -> Result<()>;

    /// Returns the time at which the server wrote each of the client's values. It is zero for a missing one.
    fn written(&self) -> Vec<Duration>;
}

#[derive(Remote, Default)]
struct Beacon {
    reliable: (u64, String),
    #[remote(latest)]
    latest: (u64, String),
}

#[derive(Remote, Default)]
#[remote(singleton)]
struct Alarm;

#[farcall::methods]
impl Alarm {
    #[rpc(to = server, from = anyone, channel = "urgent", priority = high)]
    fn ring(&self) -> bool {
        true
    }
}

pub struct FarcallGame {
    server: Server,
    client: Client,
    delivery: Delivery,
}

impl FarcallGame {
    pub fn new(delivery: Delivery) -> Result<(Self, Route)> {
        let mut server = farcall::bind(LOOPBACK)?;
        server.spawn_singleton(Control);
        server.spawn_singleton(Alarm);
        for _ in 0..OBJECTS {
            server.spawn(Beacon::default());
        }
        let route = Route::to(server.local_addr())?;
        let client = farcall::connect(route.address()?.to_string())?;
        Ok((Self { server, client, delivery }, route))
    }

    /// Makes a call on the main log, or on a high-priority channel if reliable changes fill the main log.
    pub fn call(&mut self) -> Reply<bool> {
        match self.delivery {
            Delivery::Latest => self.client.at(Control::ID).ping(),
            Delivery::Reliable => self.client.at(Alarm::ID).ring(),
        }
    }
}

impl Game for FarcallGame {
    fn frame(&mut self, is_tick: bool) -> Result<()> {
        self.server.poll();
        if is_tick {
            let now = clock::now().as_micros() as u64;
            for (_, beacon) in self.server.iter_mut::<Beacon>() {
                let field = if self.delivery == Delivery::Latest { &mut beacon.latest } else { &mut beacon.reliable };
                // Every byte changes, so that neither a patch nor a repeat can save any.
                *field = (now, std::iter::repeat_with(fastrand::alphanumeric).take(PADDING).collect());
            }
        }
        self.server.flush();
        self.client.poll();
        self.client.flush();
        if let ConnectionState::Closed(reason) = self.client.connection() {
            bail!("the client was disconnected: {reason}");
        }
        Ok(())
    }

    fn written(&self) -> Vec<Duration> {
        let beacons = self.client.iter::<Beacon>();
        let mut times: Vec<_> = beacons.map(|(_, it)| Duration::from_micros(it.reliable.0.max(it.latest.0))).collect();
        times.resize(OBJECTS, Duration::ZERO);
        times
    }
}

pub struct RenetGame {
    host: Host,
    guest: Guest,
    delivery: Delivery,
    written: Vec<Duration>,
}

impl RenetGame {
    pub fn new(delivery: Delivery) -> Result<(Self, Route)> {
        let send_type = if delivery == Delivery::Latest { SendType::Unreliable } else { RELIABLE };
        let socket = crate::contestants::net::udp_socket()?;
        let route = Route::to(socket.local_addr()?)?;
        let (host, contact) = Host::on(socket, route.address()?, 1, send_type.clone())?;
        let guest = Guest::new(contact, 0, send_type)?;
        Ok((Self { host, guest, delivery, written: vec![Duration::ZERO; OBJECTS] }, route))
    }
}

impl Game for RenetGame {
    fn frame(&mut self, is_tick: bool) -> Result<()> {
        self.host.update()?;
        // While renet's server sends messages, it does not repeat a lost handshake packet, and the guest times out.
        if is_tick && self.guest.client.is_connected() {
            let now = clock::now().as_micros() as u64;
            // A full queue drops the end of a burst, so a fixed order would starve the last objects.
            let first = fastrand::usize(..OBJECTS);
            for object in (first..OBJECTS).chain(0..first) {
                let message = [&now.to_le_bytes()[..], &(object as u32).to_le_bytes(), &[0; PADDING]].concat();
                self.host.server.broadcast_message(CHANNEL, message);
            }
        }
        // Only a reliable channel has anything to send between ticks.
        if is_tick || self.delivery == Delivery::Reliable {
            self.host.transmit();
        }
        self.guest.update()?;
        while let Some(message) = self.guest.client.receive_message(CHANNEL) {
            let time = Duration::from_micros(u64::from_le_bytes(message[..8].try_into()?));
            let written = &mut self.written[u32::from_le_bytes(message[8..12].try_into()?) as usize];
            *written = time.max(*written);
        }
        if self.guest.client.is_connected() {
            self.guest.transmit()?;
        }
        Ok(())
    }

    fn written(&self) -> Vec<Duration> {
        self.written.clone()
    }
}
