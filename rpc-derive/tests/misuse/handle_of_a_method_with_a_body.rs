use farcall::prelude::*;

#[derive(Remote, Default)]
struct Ship;

#[farcall::methods]
impl Ship {
    #[rpc(to = server, event = Fired)]
    fn fire(&self) {}
}

fn _play(server: &mut Server, ship: Id<Ship>) {
    server.at(ship).fire();
    server.handle::<Fired>(|_, _, _| {});
}

fn main() {}
