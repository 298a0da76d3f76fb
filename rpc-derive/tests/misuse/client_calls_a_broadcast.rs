use farcall::prelude::*;

#[derive(Remote, Default)]
struct Ship;

#[farcall::methods]
impl Ship {
    #[rpc(to = all)]
    fn fire(&self) {}
}

fn _play(client: &mut Client, ship: Id<Ship>) {
    client.at(ship).fire();
}

fn main() {}
