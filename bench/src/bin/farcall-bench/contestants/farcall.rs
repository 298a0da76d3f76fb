//! farcall, through its public API.

use std::{collections::VecDeque, thread, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use farcall::{AsyncHandle, ClientSide, ConnectionState, Limits, Spawn, prelude::*};
use farcall_bench::{
    calls::{self, Moves, Replies},
    drive::{self, Audit, NAP},
    job::{Figures, Job},
    process::{Child, Parent},
    world::{Move, Position, Tally, answer},
};

use crate::workloads::fanout::{Player, ROOM, Tick};

#[derive(Remote, Default)]
pub struct Body {
    number: u32,
    /// The other contestants send no position back to the caller, so this field does not either.
    #[remote(server_only)]
    at: Position,
    #[remote(skip)]
    tally: Tally,
}

#[farcall::methods]
impl Body {
    #[rpc(to = server, from = anyone)]
    pub fn set_position(&mut self, x: f32, y: f32, z: f32) {
        self.at = [x, y, z];
        self.tally.record(self.number, self.at);
    }

    #[rpc(to = server, from = anyone)]
    pub fn set_position_and_reply(&mut self, x: f32, y: f32, z: f32) -> f32 {
        self.set_position(x, y, z);
        answer(self.at)
    }
}

const AUDIT: Audit = Audit(|world| Tally::total(world.iter::<Body>().map(|(_, body)| body.tally)));

pub fn server(limits: Limits, objects: usize) -> Result<Server> {
    let mut server = drive::bind(limits, AUDIT)?;
    for number in 0..objects as u32 {
        server.spawn(Body { number, ..Body::default() });
    }
    Ok(server)
}

/// A client's objects, by number.
pub struct Bodies(Vec<Id<Body>>);

impl Bodies {
    pub fn of(client: &Client) -> Self {
        let mut bodies: Vec<_> = client.iter::<Body>().map(|(id, body)| (body.number, id)).collect();
        bodies.sort_by_key(|(number, _)| *number);
        Self(bodies.into_iter().map(|(_, id)| id).collect())
    }

    #[inline]
    pub fn tell(&self, client: &mut Client, Move { object, to: [x, y, z] }: Move) {
        client.at(self.0[object as usize]).set_position(x, y, z);
    }

    #[inline]
    pub fn ask(&self, client: &mut Client, Move { object, to: [x, y, z] }: Move) -> Reply<f32> {
        client.at(self.0[object as usize]).set_position_and_reply(x, y, z)
    }

    #[inline]
    pub fn ask_through(&self, client: &AsyncHandle<ClientSide>, Move { object, to: [x, y, z] }: Move) -> Reply<f32> {
        client.at(self.0[object as usize]).set_position_and_reply(x, y, z)
    }

    pub fn run(&self, client: &mut Client, moves: &mut Moves, replies: &mut Replies) -> Result<Tally> {
        let Some(in_flight) = replies.in_flight else {
            return drive::oneway(client, moves, |client, next| self.tell(client, next));
        };
        let mut waiting = VecDeque::with_capacity(in_flight);
        loop {
            // Each flush sends half of the window, so the server works on one half while the client makes the other.
            let before = waiting.len();
            let room = (in_flight - waiting.len()).min(in_flight.div_ceil(2));
            waiting.extend(moves.take(room).map(|next| self.ask(client, next)));
            if waiting.is_empty() {
                return drive::tally(client);
            }
            client.flush();
            if waiting.len() == in_flight || waiting.len() == before {
                client.wait(NAP);
            }
            client.poll();
            while let Some(answer) = waiting.front().and_then(Reply::try_take) {
                replies.record(answer?);
                waiting.pop_front();
            }
        }
    }
}

pub fn serve(parent: &Parent, job: &Job) -> Result<()> {
    let server = server(drive::raised_limits(), job.size)?;
    parent.tell(server.invite())?;
    drive::serve(server)
}

pub fn call(job: &Job) -> Result<Figures> {
    let (_server, invite) = Child::server::<String>(job)?;
    let mut client = drive::join(&invite)?;
    let bodies = Bodies::of(&client);
    // `objects` calls every object. `busy_objects` always calls the same thousand, however many others there are.
    let called = if job.workload == "busy_objects" { 1_000 } else { job.size };
    calls::measure(job, called, |moves, replies| bodies.run(&mut client, moves, replies))
}

/// A client with no socket that has the whole world.
pub fn local_client(server: &mut Server) -> Result<Client> {
    let mut client = server.local_client();
    while !step(&mut client)? {
        server.poll();
        server.flush();
    }
    Ok(client)
}

/// Polls and flushes, and says whether the client is in.
pub fn step(client: &mut Client) -> Result<bool> {
    client.poll();
    client.flush();
    match client.connection() {
        ConnectionState::Closed(reason) => bail!("a client was dropped: {reason}"),
        state => Ok(state == ConnectionState::Connected),
    }
}

/// Connects a crowd, with a few handshakes under way at a time.
pub fn connect_all(invite: &str, count: usize) -> Result<Vec<Client>> {
    const AT_ONCE: usize = 64;
    let mut clients = Vec::<Client>::new();
    let mut joining = Vec::new();
    let mut turn = 0;
    while clients.len() < count {
        while joining.len() < AT_ONCE.min(count - clients.len()) {
            joining.push(farcall::connect(invite)?);
        }
        for mut client in std::mem::take(&mut joining) {
            if step(&mut client)? { &mut clients } else { &mut joining }.push(client);
        }
        // The clients that have already joined take turns to be polled.
        for _ in 0..AT_ONCE.min(clients.len()) {
            turn = (turn + 1) % clients.len();
            step(&mut clients[turn])?;
        }
        thread::sleep(Duration::from_millis(2));
    }
    Ok(clients)
}

#[derive(Remote, Default)]
struct Avatar {
    #[remote(latest)]
    at: Position,
}

#[farcall::methods]
impl Avatar {
    #[rpc(to = server, latest)]
    fn set_position(&mut self, x: f32, y: f32, z: f32) {
        self.at = [x, y, z];
    }
}

#[derive(Remote, Default)]
struct QuantizedAvatar {
    #[remote(latest, precision = 0.01)]
    at: Position,
}

#[farcall::methods]
impl QuantizedAvatar {
    #[rpc(to = server, latest)]
    fn set_position(&mut self, x: f32, y: f32, z: f32) {
        self.at = [x, y, z];
    }
}

pub fn fanout_server(parent: &Parent, clients: usize, is_quantized: bool) -> Result<Tick> {
    let mut server = server(drive::raised_limits(), 0)?;
    let rooms: Vec<_> = (0..clients.div_ceil(ROOM)).map(|_| server.new_room()).collect();
    let mut seats = rooms.into_iter().flat_map(|room| [room; ROOM]);
    server.on_any::<PeerEvent>(move |world, heard| {
        if let PeerEvent::Joined { .. } = heard.event
            && let Some(room) = seats.next()
        {
            world.enter_room(heard.target, room);
            if is_quantized {
                world.spawn_with(Spawn::new(QuantizedAvatar::default()).owner(heard.target).room(room));
            } else {
                world.spawn_with(Spawn::new(Avatar::default()).owner(heard.target).room(room));
            }
        }
    });
    parent.tell(server.invite())?;
    Ok(Box::new(move || {
        server.poll();
        server.flush();
        Ok(())
    }))
}

impl Player for Client {
    fn tick(&mut self, [x, y, z]: Position, mut see: impl FnMut(Position)) -> Result<()> {
        self.poll();
        ensure!(self.connection() == ConnectionState::Connected, "a client is {:?}", self.connection());
        for (_, avatar) in self.iter::<Avatar>() {
            see(avatar.at);
        }
        for (_, avatar) in self.iter::<QuantizedAvatar>() {
            see(avatar.at);
        }
        match (self.mine::<Avatar>(), self.mine::<QuantizedAvatar>()) {
            (Some(mine), _) => self.at(mine).set_position(x, y, z),
            (None, mine) => self.at(mine.context("a client has no avatar")?).set_position(x, y, z),
        }
        self.flush();
        Ok(())
    }
}
