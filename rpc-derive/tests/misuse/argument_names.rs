use farcall::prelude::*;

#[derive(Remote, Default)]
struct Ship;

#[farcall::methods]
impl Ship {
    #[rpc(to = server)]
    fn fire(&self, (_x, _y): (u8, u8)) {}

    #[rpc(to = server)]
    fn dock(&self, _at: u8, __at: u8) {}
}

fn _play(client: &mut Client, ship: Id<Ship>) {
    client.at(ship).fire((1, 2));
}

fn main() {}
