use farcall::prelude::*;

#[derive(Default)]
struct Ship;

#[farcall::methods]
impl Ship {
    #[rpc(to = all, event = Fired)]
    pub fn fire(&self) {}
}

fn _play(server: &mut Server, ship: Id<Ship>) {
    server.at(ship).fire();
}

fn main() {}
