use farcall::prelude::*;

#[derive(Remote, Default)]
struct Ship;

#[farcall::methods]
impl Ship {
    #[rpc(to = all, event = Fired)]
    pub fn fire(&self) {}
}

#[farcall::methods]
impl Ship {
    #[rpc(to = all, event = Docked)]
    pub fn dock(&self) {}
}

fn main() {}
