//! A client that meets streams, cancellations, groups and children on the server in `../newer.rs`.

use std::time::Duration;

use farcall::{ConnectionState, Reason, Responder, Result, prelude::*};

use crate::run_until;

#[derive(Remote, Default)]
#[remote(singleton)]
struct Archive {
    #[remote(skip)]
    kept: Vec<Responder<u32>>,
}

#[farcall::methods]
impl Archive {
    #[rpc(to = server, from = anyone)]
    fn read(&self) -> u32;

    #[rpc(to = server, from = anyone)]
    fn size(&self) -> u32;

    #[rpc(to = peer)]
    fn ponder(&mut self) -> Reply<u32> {
        let (responder, reply) = Reply::pending();
        self.kept.push(responder);
        reply
    }
}

#[derive(Remote, Default)]
struct Squad {
    orders: String,
}

#[derive(Remote, Default)]
struct Cart {
    load: u32,
}

pub(crate) fn play(invite: &str) -> Result<()> {
    let client = &mut farcall::connect(invite)?;
    let faults = client.inbox::<Fault>();
    run_until(client, |client| client.ids::<Cart>().len() == 2 && client.connection() == ConnectionState::Connected);
    let incompatible = faults.drain().filter(|heard| matches!(heard.event, Fault::Incompatible(_)));
    let names: Vec<String> = incompatible.map(|heard| heard.event.error().method().into()).collect();
    assert_eq!(names, ["Archive.read", "Squad"]);
    assert_eq!(client.ids::<Squad>().len(), 0);

    let reply = client.at(Archive::ID).read();
    let error = client.block_on(reply).unwrap_err();
    assert!(matches!(error.reason(), Reason::Mismatch(why) if why.contains("ReplyStream<u32>")), "{error}");
    let until = client.local_time() + Duration::from_millis(300);
    while client.local_time() < until {
        let reply = client.at(Archive::ID).size();
        assert_eq!(client.block_on(reply)?, 7);
    }
    assert_eq!(client.iter::<Cart>().map(|(_, cart)| cart.load).sum::<u32>(), 3);
    Ok(())
}
