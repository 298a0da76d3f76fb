use farcall::prelude::*;

#[derive(Remote, Default)]
struct Hold<T>(T);

#[farcall::methods]
impl<T> Hold<T> {
    #[rpc(to = all)]
    fn empty(&self) {}
}

fn main() {}
