//! The tasks that move a page's lanes and datagrams between the browser and the shared buffers.

use farcall_core::internal::link::{LANES, Lane};
use js_sys::Uint8Array;
use wasm_bindgen::JsCast;
use wasm_bindgen_futures::{JsFuture, spawn_local};

use super::{
    js::{self, Readable, Reader, WebTransport, Writable},
    platform::now,
    shared::{Shared, State},
};
use crate::lanes::{MAIN_LANE, StreamEnd, Violation};

/// How much of one lane may wait for the game's `poll`. Beyond that, the browser's flow control holds the server back.
const MAX_BUFFERED_BYTES: usize = 2 << 20;
const MAX_WRITE_BYTES: usize = 64 << 10;

/// Starts the tasks. Each ends when the session does.
pub(super) fn start(session: &WebTransport, shared: &Shared) {
    spawn(accept_lanes(session.incoming_streams().reader(), shared.clone()));
    spawn(open_lanes(session.clone(), shared.clone()));
    spawn(read_datagrams(session.datagrams().readable().reader(), shared.clone()));
    spawn(write_datagrams(session.clone(), shared.clone()));
}

fn spawn(task: impl Future<Output = Option<()>> + 'static) {
    spawn_local(async { _ = task.await });
}

async fn accept_lanes(streams: Reader, shared: Shared) -> Option<()> {
    loop {
        let stream: Readable = streams.next().await.ok()??;
        shared.update(|state| {
            state.readers += 1;
            state.is_broken |= state.readers > LANES;
        });
        let shared = shared.clone();
        spawn_local(async move {
            let outcome = read_lane(stream.reader(), &shared).await;
            shared.update(|state| {
                state.readers -= 1;
                state.is_broken |= outcome.is_err();
            });
        });
    }
}

async fn read_lane(stream: Reader, shared: &Shared) -> Result<(), Violation> {
    let mut lane = None;
    let end = loop {
        let chunk = match stream.next::<Uint8Array>().await {
            Ok(Some(chunk)) => chunk.to_vec(),
            Ok(None) => break StreamEnd::Finished,
            Err(_) => break StreamEnd::Reset,
        };
        let (number, bytes) = match (lane, chunk.as_slice()) {
            (Some(number), bytes) => (number, bytes),
            (None, [prefix, bytes @ ..]) => (shared.lock().incoming.handle_prefix(*prefix)?, bytes),
            (None, []) => continue,
        };
        lane = Some(number);
        if shared.lock().closing.is_none() {
            shared.deliver(bytes.len(), |buffer| buffer.push(number, bytes));
        }
        let has_room =
            |state: &State| state.closing.is_some() || state.recv_buffer.buffered(number) < MAX_BUFFERED_BYTES;
        if shared.wait_until(has_room).await.is_none() {
            break StreamEnd::Interrupted;
        }
    };
    shared.lock().incoming.handle_end(lane, end)
}

async fn open_lanes(session: WebTransport, shared: Shared) -> Option<()> {
    loop {
        let without_writer = |state: &mut State| state.send_buffer.next_lane(|lane| state.writers & (1 << lane) == 0);
        let (lane, priority) = shared.wait_for(without_writer).await?;
        shared.lock().writers |= 1 << lane;
        spawn(write_lane(session.clone(), lane, priority, shared.clone()));
    }
}

/// Writes a lane, and finishes it in the closing order of `lanes.rs`.
async fn write_lane(session: WebTransport, lane: Lane, priority: i8, shared: Shared) -> Option<()> {
    let opening = session.create_stream(&js::object(&[("sendOrder", priority.into())]));
    let writer = JsFuture::from(opening).await.ok()?.unchecked_into::<Writable>().writer();
    let next_chunk = |state: &mut State| {
        let chunk = state.send_buffer.peek(lane, MAX_WRITE_BYTES);
        let may_finish = lane != MAIN_LANE || (state.writers == 1 && state.send_buffer.queued_bytes() == 0);
        (chunk.is_some() || (state.closing.is_some() && may_finish)).then_some(chunk)
    };
    while let Some(chunk) = shared.wait_for(next_chunk).await? {
        writer.send(&chunk).await.ok()?;
        let mut state = shared.lock();
        state.send_buffer.consume(lane, chunk.len());
        state.stats.bytes_sent += chunk.len() as u64;
    }
    JsFuture::from(writer.finish()).await.ok()?;
    shared.update(|state| state.writers &= !(1 << lane));
    Some(())
}

async fn read_datagrams(datagrams: Reader, shared: Shared) -> Option<()> {
    loop {
        let datagram = datagrams.next::<Uint8Array>().await.ok()??.to_vec();
        shared.deliver(datagram.len(), |buffer| buffer.push_datagram(datagram.into(), now()));
    }
}

async fn write_datagrams(session: WebTransport, shared: Shared) -> Option<()> {
    // Safari has only the newer `createWritable`, and the other browsers have only `writable`.
    let writer = session.datagrams().writable().or_else(|| session.datagrams().create_writable().ok())?.writer();
    loop {
        let datagram = shared.wait_for(|state| state.send_buffer.pop_datagram(now())).await?;
        shared.lock().stats.bytes_sent += datagram.len() as u64;
        writer.send(&datagram).await.ok()?;
    }
}
