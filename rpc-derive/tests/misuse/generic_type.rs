use farcall::prelude::*;

#[derive(Remote, Default)]
struct Hold<T> {
    cargo: T,
}

fn _play(server: &mut Server) {
    server.spawn(Hold { cargo: 1 });
}

fn main() {}
