use farcall::{ReplyStream, prelude::*};

#[derive(Remote, Default)]
struct Ship {
    #[remote(skip, with = nothing)]
    sprite: u32,
}

#[farcall::methods]
impl Ship {
    #[rpc(to = server, predict)]
    fn scan(&self) -> ReplyStream<u32> {
        ReplyStream::pending().1
    }
}

fn main() {}
