use farcall::prelude::*;

#[derive(Remote, Default)]
struct Ship;

#[farcall::methods]
impl Ship {
    #[rpc(to = server)]
    async fn fire(&self) {}

    #[rpc(to = server)]
    unsafe fn dock(&self) {}
}

fn _play(client: &mut Client, ship: Id<Ship>) {
    client.at(ship).fire();
}

fn main() {}
