use farcall::prelude::*;

#[derive(Remote, Default)]
struct Ship;

#[farcall::methods]
impl Ship {
    #[rpc(to = all, event = Fired)]
    fn fire(&self) {}
}

fn _play(client: &mut Client, ship: Id<Ship>) {
    client.emit(ship, Fired);
}

fn main() {}
