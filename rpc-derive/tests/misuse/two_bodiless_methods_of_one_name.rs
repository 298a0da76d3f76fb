use farcall::prelude::*;

#[derive(Remote, Default)]
struct Door;

#[derive(Remote, Default)]
struct Chest;

#[farcall::methods]
impl Door {
    #[rpc(to = server)]
    fn open(&self);
}

#[farcall::methods]
impl Chest {
    #[rpc(to = server)]
    fn open(&self);
}

fn main() {}
