//! `awaited` and `tasks`: the calls of `roundtrip` and of `pipelined`, made by tokio tasks through an `AsyncHandle`.

use std::{cell::RefCell, mem, rc::Rc, time::Instant};

use anyhow::Result;
use farcall_bench::{
    calls::{self, Moves, Replies},
    drive::{self, Control},
    job::{Figures, Job},
    process::Child,
    world::Move,
};
use tokio::{
    runtime::Runtime,
    task::{JoinSet, LocalSet},
};

use crate::contestants::{farcall::Bodies, net};

/// Starts as many tasks as calls may be in flight. Each makes one call after the other.
pub fn call_from_tasks<F: Future<Output = Result<f32>> + 'static>(
    runtime: &Runtime,
    moves: &mut Moves,
    replies: &mut Replies,
    call: impl Fn(Move) -> F + 'static,
) -> Result<()> {
    let count = replies.in_flight.unwrap_or(1);
    let lent = (mem::replace(moves, Moves::new(1, Instant::now())), mem::replace(replies, Replies::new(None)));
    let shared = Rc::new((RefCell::new(lent), call));
    LocalSet::new().block_on(runtime, async {
        let mut tasks = JoinSet::new();
        for shared in vec![shared.clone(); count] {
            tasks.spawn_local(async move {
                let (lent, call) = &*shared;
                let next = || lent.borrow_mut().0.next();
                while let Some(next) = next() {
                    let answer = call(next).await?;
                    lent.borrow_mut().1.record(answer);
                }
                anyhow::Ok(())
            });
        }
        tasks.join_all().await.into_iter().collect::<Result<()>>()
    })?;
    let lent = &mut *shared.0.borrow_mut();
    mem::swap(moves, &mut lent.0);
    mem::swap(replies, &mut lent.1);
    Ok(())
}

pub fn call(job: &Job) -> Result<Figures> {
    let runtime = net::runtime()?;
    let (_server, invite) = Child::server::<String>(job)?;
    let client = drive::join(&invite)?;
    let bodies = Rc::new(Bodies::of(&client));
    let client = client.into_handle()?;
    calls::measure(job, job.size, |moves, replies| {
        let (bodies, handle) = (bodies.clone(), client.clone());
        call_from_tasks(&runtime, moves, replies, move |next| {
            let reply = bodies.ask_through(&handle, next);
            async { Ok(reply.await?) }
        })?;
        Ok(runtime.block_on(client.at(Control::ID).tally())?)
    })
}
