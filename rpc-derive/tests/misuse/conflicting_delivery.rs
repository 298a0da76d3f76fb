use farcall::prelude::*;

#[derive(Remote, Default)]
struct Ship;

#[farcall::methods]
impl Ship {
    #[rpc(to = server, unreliable, latest)]
    fn fire(&self) {}

    #[rpc(to = server, priority = high)]
    fn dock(&self) {}
}

fn _play(client: &mut Client, ship: Id<Ship>) {
    client.at(ship).fire();
}

fn main() {}
