use farcall::prelude::*;

#[derive(Remote, Default)]
struct Ship;

#[farcall::methods]
impl Ship {
    #[rpc(to = all)]
    fn fire(&self) {}
}

fn _play(server: &mut Server, ship: Id<Ship>) {
    server.emit(ship, PeerEvent::Resumed);
}

fn main() {}
