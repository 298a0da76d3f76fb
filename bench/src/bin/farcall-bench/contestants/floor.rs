//! The floor, which is the cost of the transport alone: bare quinn, with batched frames on one stream, and datagrams
//! for `fanout`.

use std::{future, sync::mpsc, thread};

use anyhow::{Context, Result};
use bytes::{Bytes, BytesMut};
use farcall_bench::{
    calls::{self, BATCH},
    job::{Figures, Job},
    process::{Child, Parent},
    world::{Position, World},
};
use futures_util::{FutureExt, StreamExt, TryStreamExt, stream};
use quinn::{Connection, RecvStream, SendStream};
use tokio::runtime::Handle;

use super::{
    net,
    packed::{self, Pipe},
};
use crate::workloads::fanout::{Player, Tick};

net::quic_endpoints!(quinn, streams: 1u32);

/// A stream of messages, each with a length prefix.
struct Frames((SendStream, RecvStream));

impl Pipe for Frames {
    const CALLS_PER_MESSAGE: usize = BATCH;

    async fn send(&mut self, message: Vec<u8>) -> Result<()> {
        let length = Bytes::copy_from_slice(&(message.len() as u16).to_le_bytes());
        Ok(self.0.0.write_all_chunks(&mut [length, message.into()]).await?)
    }

    async fn flush(&mut self) -> Result<()> {
        Ok(())
    }

    async fn receive(&mut self) -> Result<Bytes> {
        let mut length = [0; 2];
        self.0.1.read_exact(&mut length).await?;
        let mut message = BytesMut::zeroed(u16::from_le_bytes(length).into());
        self.0.1.read_exact(&mut message).await?;
        Ok(message.freeze())
    }
}

pub fn serve(parent: &Parent, job: &Job) -> Result<()> {
    net::runtime()?.block_on(async {
        let (endpoint, contact) = bind()?;
        parent.tell(contact)?;
        let connection = endpoint.accept().await.context("closed")?.await?;
        let mut frames = Frames(connection.accept_bi().await?);
        let mut world = World::new(job.size);
        while let Ok(message) = frames.receive().await {
            if let Some(reply) = packed::handle(&mut world, &message)? {
                frames.send(reply).await?;
            }
        }
        Ok(())
    })
}

pub fn call(job: &Job) -> Result<Figures> {
    let runtime = net::runtime()?;
    let (_server, contact) = Child::server(job)?;
    let mut frames =
        runtime.block_on(async { anyhow::Ok(Frames(dial(&endpoint(None)?, &contact).await?.open_bi().await?)) })?;
    calls::measure(job, job.size, |moves, replies| runtime.block_on(packed::run(&mut frames, moves, replies)))
}

/// A runtime that does the I/O beside the game's thread.
fn background() -> Result<Handle> {
    let runtime = net::runtime()?;
    let handle = runtime.handle().clone();
    thread::spawn(move || runtime.block_on(future::pending::<()>()));
    Ok(handle)
}

/// Accepts clients in the background. They stay connected while the receiver holds them.
pub fn accept_all(parent: &Parent) -> Result<mpsc::Receiver<Connection>> {
    let runtime = background()?;
    let (sender, accepted) = mpsc::channel();
    let _inside = runtime.enter();
    let (endpoint, contact) = bind()?;
    parent.tell(contact)?;
    runtime.spawn(async move {
        while let Some(incoming) = endpoint.accept().await {
            let sender = sender.clone();
            tokio::spawn(async move { incoming.await.map(|connection| _ = sender.send(connection)) });
        }
    });
    Ok(accepted)
}

/// Starts the job's server and connects to it, from a socket for each client.
pub fn connect_all(job: &Job, clients: usize, when_up: impl FnOnce(&Child)) -> Result<(Child, Vec<Connection>)> {
    let (server, contact) = Child::server(job)?;
    when_up(&server);
    let dials = stream::iter(0..clients).map(|_| async { dial(&endpoint(None)?, &contact).await });
    let connections = background()?.block_on(dials.buffer_unordered(32).try_collect())?;
    Ok((server, connections))
}

fn datagram(connection: &Connection) -> Option<Bytes> {
    connection.read_datagram().now_or_never()?.ok()
}

pub fn fanout_server(parent: &Parent) -> Result<Tick> {
    let accepted = accept_all(parent)?;
    let mut clients = Vec::new();
    let mut positions = Vec::new();
    Ok(Box::new(move || {
        clients.extend(accepted.try_iter());
        positions.resize(clients.len(), Position::default());
        packed::relay(
            &mut clients,
            &mut positions,
            |clients, client| datagram(&clients[client]),
            |clients, client, snapshot| _ = clients[client].send_datagram(snapshot),
        );
        Ok(())
    }))
}

impl Player for Connection {
    fn tick(&mut self, to: Position, mut see: impl FnMut(Position)) -> Result<()> {
        while let Some(snapshot) = datagram(self) {
            for next in packed::unpack(&snapshot) {
                see(next.to);
            }
        }
        Ok(self.send_datagram(packed::position(to))?)
    }
}
