//! farcall's frame loops, whatever the types of the objects.

use std::{collections::VecDeque, time::Duration};

use anyhow::Result;
use farcall::{ClientOptions, Limits, Objects, ServerOptions, prelude::*};

use crate::{
    calls::{BATCH, Moves},
    world::{Move, Tally},
};

pub const LOOPBACK: &str = "127.0.0.1:0";
/// The longest `wait`.
pub const NAP: Duration = Duration::from_millis(16);

/// Adds up the tallies of the server's objects.
pub struct Audit(pub fn(&Objects) -> Tally);

#[derive(Remote, Default)]
#[remote(singleton)]
pub struct Control;

#[farcall::methods]
impl Control {
    #[rpc(to = server, from = anyone)]
    pub fn ping(&self) -> bool {
        true
    }

    #[rpc(to = server, from = anyone)]
    pub fn tally(&self, cx: &mut ServerCx<Self>) -> Tally {
        let audit = cx.state::<Audit>().0;
        audit(cx)
    }
}

/// Limits that are still checked, but that a client at full speed does not reach.
pub fn raised_rates() -> Limits {
    let mut limits = Limits::default();
    (limits.calls_per_second, limits.bytes_per_second) = (500_000_000, 1 << 33);
    limits
}

/// Returns the raised rate limits, and also allows any number of clients from one address.
pub fn raised_limits() -> Limits {
    let mut limits = raised_rates();
    (limits.messages_per_poll, limits.connections_per_address) = (16_384, limits.connections);
    limits
}

pub fn bind(limits: Limits, audit: Audit) -> Result<Server> {
    let mut server = ServerOptions::new().limits(limits).bind(LOOPBACK)?;
    server.insert_state(audit);
    server.spawn_singleton(Control);
    Ok(server)
}

/// Answers at once, until the process ends.
pub fn serve(mut server: Server) -> ! {
    loop {
        server.poll();
        server.flush();
        server.wait(NAP);
    }
}

pub fn join(invite: &str) -> Result<Client> {
    let mut client = ClientOptions::new().connect(invite)?;
    client.block_until_connected()?;
    Ok(client)
}

pub fn tally(client: &mut Client) -> Result<Tally> {
    let reply = client.at(Control::ID).tally();
    Ok(client.block_on(reply)?)
}

/// Makes every call, a batch a flush. `flush` never blocks, so pings keep the sender from running far ahead.
pub fn oneway(client: &mut Client, moves: &mut Moves, mut call: impl FnMut(&mut Client, Move)) -> Result<Tally> {
    const CALLS_PER_PING: usize = 32 * BATCH;
    const PINGS_AHEAD: usize = 4;
    let mut pings = VecDeque::new();
    for (count, next) in (1..).zip(moves) {
        call(client, next);
        if count % CALLS_PER_PING == 0 {
            pings.push_back(client.at(Control::ID).ping());
        }
        if count % BATCH == 0 {
            client.flush();
            client.poll();
            if pings.len() > PINGS_AHEAD
                && let Some(oldest) = pings.pop_front()
            {
                client.block_on(oldest)?;
            }
        }
    }
    tally(client)
}
