use farcall::prelude::*;

#[derive(Remote, Default)]
struct Ship;

#[farcall::methods]
impl Ship {
    #[rpc(to = all)]
    fn fire(&self) -> u32 {
        1
    }
}

fn _play(server: &mut Server, ship: Id<Ship>) {
    let _ = server.at(ship).fire();
}

fn main() {}
