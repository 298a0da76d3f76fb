use farcall::prelude::*;

#[derive(Remote, Default)]
#[remote(singelton)]
#[remote(latest)]
#[remote(name = "a b")]
#[remote(importance = -1)]
struct Ship;

#[derive(Remote, Default)]
#[remote(name = Rock)]
struct Rock;

fn _play(server: &mut Server) {
    server.spawn(Ship);
}

fn main() {}
