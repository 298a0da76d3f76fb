use farcall::prelude::*;

#[derive(Remote, Default)]
struct Ship;

#[farcall::methods]
impl Ship {
    #[rpc(to = server, unrelaible, event = Fired)]
    fn fire(&self) {}
}

fn _play(client: &mut Client, ship: Id<Ship>) {
    client.at(ship).fire();
    client.emit(ship, Fired);
}

fn main() {}
