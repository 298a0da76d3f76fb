use farcall::prelude::*;

#[derive(Remote, Default)]
struct Ship;

#[farcall::methods]
impl Ship {
    #[rpc(to = server)]
    fn fire(&self);
}

fn _play(client: &mut Client, ship: Id<Ship>) {
    client.at(ship).fire();
    client.handle::<Fire>(|_, _, _| {});
}

fn main() {}
