use farcall::prelude::*;

#[derive(Remote, Default)]
struct Ship;

fn _play(server: &mut Server) {
    server.spawn_singleton(Ship);
}

fn main() {}
