//! The hand-written netcode of renet and the floor: a tag, then many calls of 16 bytes each.

use anyhow::{Result, bail};
use bytes::{Buf, BufMut, Bytes};
use farcall_bench::{
    calls::{BATCH, Moves, Replies},
    world::{Move, Position, Tally, World},
};

use crate::workloads::fanout::ROOM;

const TELL: u8 = 0;
const ASK: u8 = 1;
const TALLY: u8 = 2;
const MOVE_BYTES: usize = 16;

fn pack(moves: impl Iterator<Item = Move>, out: &mut Vec<u8>) {
    for Move { object, to } in moves {
        out.put_u32_le(object);
        for value in to {
            out.put_f32_le(value);
        }
    }
}

pub fn unpack(bytes: &[u8]) -> impl Iterator<Item = Move> {
    bytes.chunks_exact(MOVE_BYTES).map(|mut it| Move { object: it.get_u32_le(), to: [(); 3].map(|()| it.get_f32_le()) })
}

/// Runs a message, and gives its reply, if it has one.
pub fn handle(world: &mut World, message: &[u8]) -> Result<Option<Vec<u8>>> {
    Ok(match message {
        [TELL, moves @ ..] => {
            for next in unpack(moves) {
                world.apply(next);
            }
            None
        }
        [ASK, moves @ ..] => Some(unpack(moves).flat_map(|next| world.apply(next).to_le_bytes()).collect()),
        [TALLY] => Some(serde_json::to_vec(&world.tally())?),
        _ => bail!("an unknown message"),
    })
}

/// A client's reliable, ordered messages.
pub trait Pipe {
    const CALLS_PER_MESSAGE: usize;
    async fn send(&mut self, message: Vec<u8>) -> Result<()>;
    /// Sends what is queued, and waits while too much is in flight.
    async fn flush(&mut self) -> Result<()>;
    async fn receive(&mut self) -> Result<Bytes>;
}

/// Sends up to `max` calls in one flush, and returns how many it sent.
async fn send<P: Pipe>(pipe: &mut P, tag: u8, moves: &mut Moves, max: usize) -> Result<usize> {
    let mut sent = 0;
    while sent < max {
        let count = P::CALLS_PER_MESSAGE.min(max - sent);
        let mut message = Vec::with_capacity(1 + count * MOVE_BYTES);
        message.push(tag);
        pack(moves.take(count), &mut message);
        if message.len() == 1 {
            break;
        }
        sent += message.len() / MOVE_BYTES;
        pipe.send(message).await?;
    }
    pipe.flush().await?;
    Ok(sent)
}

pub async fn run(pipe: &mut impl Pipe, moves: &mut Moves, replies: &mut Replies) -> Result<Tally> {
    if let Some(in_flight) = replies.in_flight {
        let mut waiting = send(pipe, ASK, moves, in_flight).await?;
        while waiting > 0 {
            for mut answer in pipe.receive().await?.chunks_exact(4) {
                replies.record(answer.get_f32_le());
                waiting -= 1;
            }
            waiting += send(pipe, ASK, moves, in_flight - waiting).await?;
        }
    } else {
        while send(pipe, TELL, moves, BATCH).await? > 0 {}
    }
    pipe.send(vec![TALLY]).await?;
    pipe.flush().await?;
    Ok(serde_json::from_slice(&pipe.receive().await?)?)
}

/// What a client sends in `fanout`.
pub fn position(to: Position) -> Bytes {
    let mut out = Vec::with_capacity(MOVE_BYTES);
    pack([Move { object: 0, to }].into_iter(), &mut out);
    out.into()
}

/// A server's tick in `fanout`. A room's snapshot is encoded once for all who are in it.
pub fn relay<C>(
    network: &mut C,
    positions: &mut [Position],
    receive: impl Fn(&mut C, usize) -> Option<Bytes>,
    send: impl Fn(&mut C, usize, Bytes),
) {
    for (client, at) in positions.iter_mut().enumerate() {
        while let Some(message) = receive(network, client) {
            for next in unpack(&message) {
                *at = next.to;
            }
        }
    }
    for (first, room) in (0..).step_by(ROOM).zip(positions.chunks(ROOM)) {
        let mut snapshot = Vec::with_capacity(ROOM * MOVE_BYTES);
        pack((first as u32..).zip(room).map(|(object, &to)| Move { object, to }), &mut snapshot);
        let snapshot = Bytes::from(snapshot);
        for client in first..first + room.len() {
            send(network, client, snapshot.clone());
        }
    }
}
