//! `burst`: one large message each way on a new connection, between two loops that sleep from frame to frame.

use std::time::Duration;

use anyhow::{Result, ensure};
use farcall::{Limits, prelude::*};
use farcall_bench::{
    drive,
    job::{Figures, Job, figures},
    process::{Child, Parent},
};

use crate::{
    clock::{self, SIXTY_HZ, Ticker},
    contestants::farcall::server,
};

#[derive(Remote, Default)]
#[remote(singleton)]
struct Depot {
    #[remote(skip)]
    cargo: Vec<u8>,
}

#[farcall::methods]
impl Depot {
    /// Returns the time at which the cargo arrived.
    #[rpc(to = server, from = anyone)]
    fn upload(&mut self, cargo: Vec<u8>) -> Duration {
        self.cargo = cargo;
        clock::now()
    }

    /// Returns the cargo, and the time at which it left.
    #[rpc(to = server, from = anyone)]
    fn download(&mut self) -> (Duration, Vec<u8>) {
        (clock::now(), std::mem::take(&mut self.cargo))
    }
}

/// Runs until the process ends.
pub fn serve_at_sixty_hz(parent: &Parent, mut server: Server) -> Result<()> {
    parent.tell(server.invite())?;
    let mut ticker = Ticker::new(SIXTY_HZ);
    loop {
        server.poll();
        server.flush();
        ticker.sleep();
    }
}

pub fn serve(parent: &Parent, _: &Job) -> Result<()> {
    let mut server = server(Limits::default(), 0)?;
    server.spawn_singleton(Depot::default());
    serve_at_sixty_hz(parent, server)
}

fn finish<T>(client: &mut Client, reply: Reply<T>) -> Result<T> {
    let mut ticker = Ticker::new(SIXTY_HZ);
    loop {
        client.flush();
        ticker.sleep();
        client.poll();
        if let Some(result) = reply.try_take() {
            return Ok(result?);
        }
    }
}

pub fn measure(job: &Job) -> Result<Figures> {
    let (_server, invite) = Child::server::<String>(job)?;
    let mut client = drive::join(&invite)?;
    let cargo: Vec<u8> = (0..job.size).map(|index| (index % 251) as u8).collect();
    let sent = clock::now();
    let reply = client.at(Depot::ID).upload(cargo.clone());
    let up = finish(&mut client, reply)? - sent;
    let reply = client.at(Depot::ID).download();
    let (sent, returned) = finish(&mut client, reply)?;
    let down = clock::now() - sent;
    ensure!(returned == cargo, "the bytes came back changed");
    Ok(figures([("up_ms", clock::millis(up)), ("down_ms", clock::millis(down))]))
}
