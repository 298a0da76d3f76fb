use farcall::prelude::*;

struct Fired;

#[derive(Remote, Default)]
struct Ship;

#[farcall::methods]
impl Ship {
    #[rpc(to = all)]
    fn fire(&self) {}
}

fn _play(server: &mut Server, ship: Id<Ship>) {
    server.at(ship).fire();
    let _ = server.inbox::<Fired>();
}

fn main() {}
