use farcall::prelude::*;

struct Ship;

fn _play(server: &mut Server) {
    server.spawn(Ship);
}

fn main() {}
