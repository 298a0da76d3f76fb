use farcall::prelude::*;

#[derive(Remote, Default)]
struct Ship;

#[farcall::methods]
impl Ship {
    #[rpc(to = server)]
    fn fire<T>(&self, _with: T) {}

    #[rpc(to = server)]
    fn dock(&self, _at: impl Into<u32>) {}
}

fn _play(client: &mut Client, ship: Id<Ship>) {
    client.at(ship).fire(1);
    client.at(ship).dock(1_u8);
}

fn main() {}
