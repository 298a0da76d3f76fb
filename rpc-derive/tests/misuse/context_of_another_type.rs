use farcall::prelude::*;

#[derive(Remote, Default)]
struct Ship;

#[farcall::methods]
impl Ship {
    #[rpc(to = server)]
    fn fire(&self, _cx: &mut ServerCx<u32>) {}
}

fn _play(client: &mut Client, ship: Id<Ship>) {
    client.at(ship).fire();
}

fn main() {}
