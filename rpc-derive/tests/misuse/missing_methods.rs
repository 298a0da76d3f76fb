use farcall::prelude::*;

#[derive(Remote, Default)]
struct Ship;

fn _play(server: &mut Server, ship: Id<Ship>) {
    server.at(ship).fire();
}

fn main() {}
