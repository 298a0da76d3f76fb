use farcall::prelude::*;

#[derive(Remote, Default)]
struct Ship;

#[farcall::methods]
impl Ship {
    #[rpc(to = server, event = Fired)]
    fn fire(&self, _power: u32, _cx: &mut ServerCx<Self>) {}
}

fn _play(client: &mut Client, ship: Id<Ship>) {
    client.at(ship).fire(1);
    client.emit(ship, Fired { power: 1 });
}

fn main() {}
