use farcall::prelude::*;

#[derive(Remote, Default)]
struct Chunk {
    tiles: Option<[u8; 64]>,
}

#[farcall::methods]
impl Chunk {
    #[rpc(to = server)]
    fn paint(&self, _tiles: [u8; 33]) {}
}

fn main() {}
