use farcall::prelude::*;

#[derive(Remote, Default)]
struct Ship;

#[farcall::methods]
impl Ship {
    #[rpc(to = server)]
    fn fire(&self, _cx: &mut Cx<Self>) {}

    #[rpc(to = all)]
    fn die(&self, _cx: &mut ServerCx<Self>) {}

    #[rpc(to = peer)]
    fn warn(&self, _cx: ClientCx<Self>) {}
}

fn _play(client: &mut Client, ship: Id<Ship>) {
    client.at(ship).fire();
}

fn main() {}
