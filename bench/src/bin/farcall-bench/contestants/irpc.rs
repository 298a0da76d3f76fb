//! irpc without spans: a stream for each call with a reply, and one long stream for `oneway`.

use anyhow::{Context, Result};
use farcall_bench::{
    calls::{self, BATCH},
    job::{Figures, Job},
    process::{Child, Parent},
    world::{Move, Tally, World},
};
use irpc::{
    Client,
    channel::{mpsc, oneshot},
    rpc::read_request,
    rpc_requests,
};
use serde::{Deserialize, Serialize};

use super::net;

net::quic_endpoints!(noq, streams: 4_096u32);

/// Opens a stream of calls, which may be empty. Its reply is the tally once all have run.
#[derive(Debug, Serialize, Deserialize)]
struct Stream;

#[rpc_requests(message = Message, no_spans)]
#[derive(Debug, Serialize, Deserialize)]
enum Game {
    #[rpc(tx = oneshot::Sender<f32>)]
    SetPosition(SetPosition),
    #[rpc(rx = mpsc::Receiver<Move>, tx = oneshot::Sender<Tally>)]
    Stream(Stream),
}

#[derive(Debug, Serialize, Deserialize)]
struct SetPosition(Move);

pub fn serve(parent: &Parent, job: &Job) -> Result<()> {
    net::runtime()?.block_on(async {
        let (endpoint, contact) = bind()?;
        parent.tell(contact)?;
        let connection = endpoint.accept().await.context("closed")?.await?;
        let mut world = World::new(job.size);
        // Requests run where they are read, with no actor in between.
        while let Some(message) = read_request::<Game>(&connection).await? {
            match message {
                Message::SetPosition(call) => call.tx.send(world.apply(call.inner.0)).await?,
                Message::Stream(mut stream) => {
                    while let Some(next) = stream.rx.recv().await? {
                        world.apply(next);
                    }
                    stream.tx.send(world.tally()).await?;
                }
            }
        }
        Ok(())
    })
}

pub fn call(job: &Job) -> Result<Figures> {
    let runtime = net::runtime()?;
    let (_server, contact) = Child::server(job)?;
    let client = Client::<Game>::boxed(runtime.block_on(async { dial(&endpoint(None)?, &contact).await })?);
    calls::measure(job, job.size, |moves, replies| {
        runtime.block_on(async {
            if let Some(in_flight) = replies.in_flight {
                net::pipeline(moves.map(|next| client.rpc(SetPosition(next))), in_flight, replies).await?;
            }
            let (stream, tally) = client.client_streaming(Stream, BATCH).await?;
            for next in moves {
                stream.send(next).await?;
            }
            drop(stream);
            Ok(tally.await?)
        })
    })
}
