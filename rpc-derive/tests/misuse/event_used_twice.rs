use farcall::prelude::*;

#[derive(Remote, Default)]
struct Ship;

#[farcall::methods]
impl Ship {
    #[rpc(to = all, event = Fired)]
    fn fire(&self) {}

    #[rpc(to = all, event = Fired)]
    fn fire_again(&self) {}
}

fn _play(server: &mut Server, ship: Id<Ship>) {
    server.emit(ship, Fired);
}

fn main() {}
