use farcall::prelude::*;

#[derive(Remote, Default)]
struct Ship;

trait Armed {
    fn fire(&self);
}

#[farcall::methods]
impl Armed for Ship {
    #[rpc(to = all)]
    fn fire(&self) {}
}

fn main() {}
