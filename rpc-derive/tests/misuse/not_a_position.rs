use farcall::prelude::*;

#[derive(Remote, Default)]
struct Ship {
    #[remote(position)]
    center: String,
}

fn main() {}
