use farcall::prelude::*;

#[derive(Remote, Default)]
struct Ship;

#[farcall::methods]
impl Ship {
    #[rpc(to = all, rate = 5)]
    fn fire(&self) {}

    #[rpc(to = all, allow_if = Self::is_alive)]
    fn die(&self) {}
}

fn _play(server: &mut Server, ship: Id<Ship>) {
    server.at(ship).fire();
}

fn main() {}
