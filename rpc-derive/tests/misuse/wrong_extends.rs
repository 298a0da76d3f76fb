use farcall::prelude::*;

#[derive(Remote, Default)]
struct Ship;

mod other {}

#[farcall::methods(extends = other)]
impl Ship {
    #[rpc(to = server)]
    fn fire(&self) {}
}

fn main() {}
