//! tarpc over TCP with bincode and no encryption. It has no one-way call, so `oneway` awaits replies too.

use std::{cell::RefCell, net::SocketAddr, pin::pin, rc::Rc};

use anyhow::Result;
use farcall_bench::{
    calls::{self, BATCH},
    drive::LOOPBACK,
    job::{Figures, Job},
    process::{Child, Parent},
    world::{Move, Tally, World},
};
use futures_util::StreamExt;
use tarpc::{
    client,
    context::{self, Context},
    serde_transport::Transport,
    server::{self, Channel},
    tokio_serde::formats::Bincode,
};
use tokio::net::{TcpListener, TcpStream};

use super::net;
use crate::workloads::awaited::call_from_tasks;

#[tarpc::service]
trait Game {
    async fn set_position(next: Move) -> f32;
    async fn tally() -> Tally;
}

impl Game for &RefCell<World> {
    async fn set_position(self, _: Context, next: Move) -> f32 {
        self.borrow_mut().apply(next)
    }

    async fn tally(self, _: Context) -> Tally {
        self.borrow().tally()
    }
}

pub fn serve(parent: &Parent, job: &Job) -> Result<()> {
    net::runtime()?.block_on(async {
        let listener = TcpListener::bind(LOOPBACK).await?;
        parent.tell(listener.local_addr()?)?;
        let (stream, _) = listener.accept().await?;
        stream.set_nodelay(true)?;
        let world = RefCell::new(World::new(job.size));
        let config = server::Config { pending_response_buffer: 4 * BATCH };
        let requests = config.channel(Transport::from((stream, Bincode::default()))).execute((&world).serve());
        // Whatever has arrived runs with no task of its own, and its replies share a write.
        let mut batches = pin!(requests.ready_chunks(BATCH));
        while let Some(batch) = batches.next().await {
            for request in batch {
                request.await;
            }
        }
        Ok(())
    })
}

pub fn call(job: &Job) -> Result<Figures> {
    let runtime = net::runtime()?;
    let (_server, address) = Child::server::<SocketAddr>(job)?;
    let client = runtime.block_on(async {
        let stream = TcpStream::connect(address).await?;
        stream.set_nodelay(true)?;
        let mut config = client::Config::default();
        config.pending_request_buffer = 4 * BATCH;
        anyhow::Ok(GameClient::new(config, Transport::from((stream, Bincode::default()))).spawn())
    })?;
    calls::measure(job, job.size, |moves, replies| {
        if job.workload == "tasks" {
            let (context, shared) = (context::current(), Rc::new(client.clone()));
            call_from_tasks(&runtime, moves, replies, move |next| {
                let client = shared.clone();
                async move { Ok(client.set_position(context, next).await?) }
            })?;
        }
        // After the tasks, no call is left to make.
        runtime.block_on(async {
            let context = context::current();
            let calls = moves.map(|next| client.set_position(context, next));
            net::pipeline(calls, replies.in_flight.unwrap_or(BATCH), replies).await?;
            Ok(client.tally(context).await?)
        })
    })
}
