//! The types that these tests play with.

use farcall::prelude::*;
use farcall_cluster::{HandOffError, InZone};

#[derive(Remote, Default, Debug, PartialEq)]
#[remote(durable, alias = "Knight")]
pub(crate) struct Hero {
    #[remote(alias = "coins")]
    pub(crate) bag: Vec<u32>,
    #[remote(server_only)]
    pub(crate) secret: u32,
    #[remote(skip)]
    pub(crate) sprite: u32,
}

#[farcall::methods]
impl Hero {
    #[rpc(to = server)]
    pub(crate) fn travel(&self, cx: &mut ServerCx<Self>, to: String) -> Reply<Result<(), HandOffError>> {
        cx.hand_off(cx.caller(), &to)
    }

    #[rpc(to = server)]
    pub(crate) fn give(&mut self, cx: &mut ServerCx<Self>, to: Id<Hero>) -> Reply<usize> {
        cx.get_mut(to).unwrap().bag.append(&mut self.bag);
        cx.committed_with(self.bag.len())
    }

    #[rpc(to = server)]
    pub(crate) fn count(&self) -> usize {
        self.bag.len()
    }

    #[rpc(to = peer)]
    pub(crate) fn ask(&self, question: u32) -> u32 {
        question + 1
    }
}

#[derive(Remote, Default, Debug, PartialEq)]
#[remote(durable)]
pub(crate) struct Loot {
    pub(crate) item: u32,
    pub(crate) found_by: Option<Id<Hero>>,
}

pub(crate) fn loot(item: u32) -> Loot {
    Loot { item, found_by: None }
}

/// It is saved only as a part of something durable.
#[derive(Remote, Default, Debug, PartialEq)]
pub(crate) struct Glow(pub(crate) u8);

#[derive(Remote, Default)]
#[remote(durable)]
pub(crate) struct Cursed(pub(crate) Unwritable);

#[derive(Default, serde::Deserialize)]
pub(crate) struct Unwritable;

impl serde::Serialize for Unwritable {
    fn serialize<S: serde::Serializer>(&self, _: S) -> Result<S::Ok, S::Error> {
        Err(serde::ser::Error::custom("it refuses"))
    }
}

#[derive(Remote, Default)]
#[remote(singleton, durable)]
pub(crate) struct Board {
    pub(crate) notes: Vec<u32>,
}

#[farcall::methods]
impl Board {
    #[rpc(to = server, from = server)]
    pub(crate) fn pin(&mut self, note: u32) {
        self.notes.push(note);
    }

    #[rpc(to = server, from = server)]
    pub(crate) fn whose(&self, cx: &mut ServerCx<Self>, padding: Vec<u8>) -> (String, usize) {
        (cx.zone_name().into(), padding.len() + *cx.state::<usize>())
    }

    #[rpc(to = server, from = server)]
    pub(crate) fn ponder(&self, cx: &mut ServerCx<Self>) -> Reply<u32> {
        let (responder, reply) = Reply::pending();
        cx.insert_state(responder);
        reply
    }
}
