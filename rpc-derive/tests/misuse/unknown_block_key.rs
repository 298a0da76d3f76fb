use farcall::prelude::*;

#[derive(Remote, Default)]
struct Ship;

#[farcall::methods(event = ShipEvent)]
impl Ship {
    #[rpc(to = all, event = Fired)]
    fn fire(&self) {}
}

fn _play(server: &mut Server, ship: Id<Ship>) {
    server.at(ship).fire();
}

fn main() {}
